//! `examples/changelog`, with a real Gitea.

use handoff_e2e::{can_reply, model_calls, use_canned_model};
use handoff_test_support::standins::ACCOUNT;
use serde_json::json;

use crate::{example::Example, gitea::Repository};

#[test]
#[ignore = "needs Gitea"]
fn new_commits_become_one_pull_request_that_edits_two_files() {
    let (home, project) = (Example::init("changelog", &[]), Repository::create("changed"));
    home.write("project/CHANGELOG.md", "# Changes\r\n\r\n## Unreleased\r\n\r\n## 1.0\r\n");
    home.write("project/README.md", "# Notes\n\n## What is new\n\nNothing yet.\n");
    let push = format!("git push --quiet {} HEAD:main", project.push_url());
    home.shell_stdout(&format!(
        "cd project; git init --quiet; git add .; git commit --quiet -m 'Search attachments'; {push}"
    ));
    let job = "jobs/changelog.toml";
    home.edit(
        job,
        "https://raw.githubusercontent.com/your-name/project/main",
        &format!("{}/raw", project.api()),
    );
    home.edit(job, "https://api.github.com/repos/your-name/project", &project.api());
    home.edit("handoff.toml", "https://github.com/your-name/project.git", &project.clone_url());
    home.edit("handoff.toml", "https://api.github.com", &project.server);
    home.edit("handoff.toml", "your-name/project", &project.name);
    home.edit("handoff.toml", "your-name", ACCOUNT);
    home.write("secrets/forge", &project.token);
    use_canned_model(&home);
    can_reply(&home, "decision", json!({ "action": "act" }));
    let edits = json!([
        { "file": "CHANGELOG.md", "find": "## Unreleased\n", "replace": "## Unreleased\n\n- Search in attachments.\n" },
        { "file": "README.md", "find": "Nothing yet.", "replace": "You can search in attachments." },
    ]);
    can_reply(&home, "change", json!({ "edits": edits }));
    can_reply(&home, "summary", json!({ "text": "No commit was left out." }));
    handoff_test_support::wait_until("Gitea has taken the push in", || project.get("")["empty"] == false);

    home.follow_to("Set up", &[]);
    assert!(home.follow_to("Propose", &["published"]).stdout.contains("| +- Search in attachments."));
    let pulls = project.get("/pulls?state=all");
    assert_eq!(json!([pulls[0]["title"], pulls[0]["base"]["ref"]]), json!(["Update the changelog", "main"]));
    let branch = pulls[0]["head"]["ref"].as_str().expect("a branch");
    home.shell_stdout(&format!("cd project; git pull --quiet --ff-only {} {branch}", project.clone_url()));
    assert_eq!(
        home.read("project/CHANGELOG.md"),
        "# Changes\r\n\r\n## Unreleased\r\n\r\n- Search in attachments.\r\n\r\n## 1.0\r\n"
    );
    assert!(home.read("project/README.md").ends_with("\n\nYou can search in attachments.\n"));

    // The merge brings a commit of the job's own.
    home.shell_stdout(&format!("cd project; {push}"));
    let calls = model_calls(&home);
    home.follow_to("Run it again", &["published", "skipped"]);
    assert_eq!(
        (project.get("/pulls?state=all").as_array().map(Vec::len), model_calls(&home)),
        (Some(1), calls)
    );
    home.assert_whole_readme_was_followed();
    home.assert_not_stored(&project.token);
}
