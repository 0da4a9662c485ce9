//! `examples/deploy`, with real Gitea, git and ssh-keygen.

use serde_json::json;

use crate::{example::Example, gitea::Repository};

struct Scene {
    home: Example,
    project: Repository,
}

impl Scene {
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
        home.must("for name in approver stranger; do ssh-keygen -q -t ed25519 -N '' -f $name; done");
        home.must("git init --quiet --initial-branch main work");
        let scene = Self { home, project };
        scene.push("first");
        scene.home.follow_to("Set up", &[]);
        scene
    }

    fn push(&self, page: &str) {
        self.home.write("work/index.html", page);
        self.home.must(&format!(
            "cd work; git add .; git commit --quiet --message 'Write the {page} page'; git push --quiet {} main",
            self.project.push_url()
        ));
    }

    fn report_check(&self, state: &str) {
        let commit = self.home.must("git -C work rev-parse HEAD");
        self.project.post(&format!("/statuses/{commit}"), &json!({ "context": "tests", "state": state }));
    }

    fn builds(&self) -> usize {
        self.home.read("builds").lines().count()
    }
}

#[test]
#[ignore = "needs Gitea"]
fn a_commit_is_deployed_once_it_is_signed_for_and_green() {
    let scene = Scene::set_up("deployed");
    let home = &scene.home;
    home.follow_to("Plan", &[]);
    let run = home.run_folder();
    assert_eq!(home.read(&format!("{run}/transcript.jsonl")), "");
    home.follow("Deploy").is("waiting");
    assert_ne!(home.executor(&["approve", &run, "--key", "stranger"]).code, Some(0));
    home.follow("Deploy").is("waiting");

    home.follow_to("Approve", &["sealed"]);
    home.follow("Deploy").is("deferred condition");
    scene.report_check("failure");
    home.follow("Deploy").is("deferred condition").says("are failure");
    assert_eq!(scene.builds(), 0);

    scene.report_check("success");
    home.follow_to("Deploy", &["published"]);
    home.follow_to("Run it again", &["published", "skipped"]);
    assert_eq!((scene.builds(), home.read("current/index.html")), (1, "first".into()));
    home.assert_whole_readme_was_followed();

    scene.push("second");
    scene.report_check("success");
    let shown = home.follow_to("Plan", &[]).stdout;
    assert!(shown.contains("the second page") && !shown.contains("the first page"), "{shown}");
    home.follow_to("Approve", &["sealed"]);
    let killed =
        home.shell(&format!("HANDOFF_CRASH_AT='after send deploy #1' executor run {}", home.run_folder()));
    assert_eq!((killed.stdout.as_str(), scene.builds()), ("", 2));
    home.follow_to("Deploy", &["published"]);
    assert_eq!((scene.builds(), home.read("current/index.html")), (2, "second".into()));
}

#[test]
#[ignore = "needs Gitea"]
fn an_approval_does_not_outlast_a_push_made_while_the_checks_ran() {
    let scene = Scene::set_up("overtaken");
    let home = &scene.home;
    home.follow_to("Plan", &[]);
    home.follow_to("Approve", &["sealed"]);
    home.follow("Deploy").is("deferred condition");
    scene.report_check("success");
    scene.push("second");
    scene.report_check("success");
    home.follow("Deploy").is("refused stale");

    home.follow_to("Plan", &[]);
    home.follow("Deploy").is("waiting");
    assert_eq!(scene.builds(), 0);
}
