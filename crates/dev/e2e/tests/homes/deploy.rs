//! `examples/deploy`, with real Gitea, git and ssh-keygen.

use serde_json::json;

use crate::{example::Example, gitea::Repository};

struct DeployFixture {
    home: Example,
    project: Repository,
}

impl DeployFixture {
    fn set_up(name: &str) -> Self {
        let project = Repository::create(name);
        let home = Example::init("deploy", &[("REPOSITORY", &project.clone_url()), ("KEY", "approver")]);
        home.edit(
            "jobs/deploy.toml",
            "https://git.example.org/api/v1/repos/your-name/project",
            &project.api(),
        );
        home.edit("deploy.sh", "set -eu\n", "set -eu\necho \"$1\" >>builds\n");
        home.write("builds", "");
        home.shell_stdout("for name in approver stranger; do ssh-keygen -q -t ed25519 -N '' -f $name; done");
        home.shell_stdout("git init --quiet --initial-branch main work");
        let fixture = Self { home, project };
        fixture.push("first");
        fixture.home.follow_to("Set up", &[]);
        fixture
    }

    fn push(&self, page: &str) {
        self.home.write("work/index.html", page);
        self.home.shell_stdout(&format!(
            "cd work; git add .; git commit --quiet --message 'Write the {page} page'; git push --quiet {} main",
            self.project.push_url()
        ));
    }

    fn report_check(&self, state: &str) {
        let commit = self.home.shell_stdout("git -C work rev-parse HEAD");
        self.project.post(&format!("/statuses/{commit}"), &json!({ "context": "tests", "state": state }));
    }

    fn builds(&self) -> usize {
        self.home.read("builds").lines().count()
    }
}

#[test]
#[ignore = "needs Gitea"]
fn a_commit_is_deployed_once_it_is_signed_for_and_green() {
    let fixture = DeployFixture::set_up("deployed");
    let home = &fixture.home;
    home.follow_to("Plan", &[]);
    let run = home.run_folder();
    assert_eq!(home.read(&format!("{run}/transcript.jsonl")), "");
    home.follow("Deploy").assert_status("waiting");
    assert_ne!(home.executor(&["approve", &run, "--key", "stranger"]).code, Some(0));
    home.follow("Deploy").assert_status("waiting");

    home.follow_to("Approve", &["sealed"]);
    home.follow("Deploy").assert_status("deferred condition");
    fixture.report_check("failure");
    home.follow("Deploy").assert_status("deferred condition").assert_stderr_contains("are failure");
    assert_eq!(fixture.builds(), 0);

    fixture.report_check("success");
    home.follow_to("Deploy", &["published"]);
    home.follow_to("Run it again", &["published", "skipped"]);
    assert_eq!((fixture.builds(), home.read("current/index.html")), (1, "first".into()));
    home.assert_whole_readme_was_followed();

    fixture.push("second");
    fixture.report_check("success");
    let shown = home.follow_to("Plan", &[]).stdout;
    assert!(shown.contains("the second page") && !shown.contains("the first page"), "{shown}");
    home.follow_to("Approve", &["sealed"]);
    let killed =
        home.shell(&format!("HANDOFF_CRASH_AT='after send deploy #1' executor run {}", home.run_folder()));
    assert_eq!((killed.stdout.as_str(), fixture.builds()), ("", 2));
    home.follow_to("Deploy", &["published"]);
    assert_eq!((fixture.builds(), home.read("current/index.html")), (2, "second".into()));
}

#[test]
#[ignore = "needs Gitea"]
fn an_approval_does_not_outlast_a_push_made_while_the_checks_ran() {
    let fixture = DeployFixture::set_up("overtaken");
    let home = &fixture.home;
    home.follow_to("Plan", &[]);
    home.follow_to("Approve", &["sealed"]);
    home.follow("Deploy").assert_status("deferred condition");
    fixture.report_check("success");
    fixture.push("second");
    fixture.report_check("success");
    home.follow("Deploy").assert_status("refused stale");

    home.follow_to("Plan", &[]);
    home.follow("Deploy").assert_status("waiting");
    assert_eq!(fixture.builds(), 0);
}
