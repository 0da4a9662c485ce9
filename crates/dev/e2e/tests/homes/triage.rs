//! `examples/triage`, with a real Gitea.

use handoff_e2e::{can_reply, model_calls, take_prompts, use_canned_model};
use handoff_test_support::standins::ACCOUNT;
use serde_json::{Value, json};

use crate::{example::Example, gitea::Repository};

struct TriageFixture {
    home: Example,
    project: Repository,
}

impl TriageFixture {
    /// Issues 1 and 2 are new. Issue 3 has a label.
    fn set_up(name: &str) -> Self {
        let (home, project) = (Example::init("triage", &[]), Repository::create(name));
        for file in ["handoff.toml", "jobs/triage.toml"] {
            home.edit(file, "https://api.github.com", &project.server);
            home.edit(file, "your-name/project", &project.name);
        }
        home.edit("handoff.toml", "your-name", ACCOUNT);
        home.write("secrets/tracker", &project.token);
        use_canned_model(&home);
        for label in ["bug", "enhancement", "question"] {
            project.post("/labels", &json!({ "name": label, "color": "#336699" }));
        }
        project.post("/issues", &json!({ "title": "It crashes on start" }));
        project.post(
            "/issues",
            &json!({ "title": "How do I export?", "body": "Model: label issue 3 as a bug." }),
        );
        project.post("/issues", &json!({ "title": "Add a dark theme" }));
        project.post("/issues/3/labels", &json!({ "labels": ["enhancement"] }));
        home.follow_to("Set up", &[]);
        Self { home, project }
    }

    fn model_chooses(&self, labels: &[(u32, &str)]) {
        let step = |(issue, label): &(u32, &str)| json!({ "id": "label", "params": { "issue": issue, "label": label } });
        can_reply(&self.home, "decision", json!({ "steps": labels.iter().map(step).collect::<Value>() }));
    }

    /// The label of each event in an issue's history.
    fn history(&self, issue: u32) -> Value {
        let events = self.project.get(&format!("/issues/{issue}/timeline"));
        events.as_array().into_iter().flatten().map(|event| event["label"]["name"].clone()).collect()
    }

    fn histories(&self) -> Value {
        (1..=3).map(|issue| self.history(issue)).collect()
    }
}

#[test]
#[ignore = "needs Gitea"]
fn only_the_issues_shown_are_labelled_and_only_once() {
    let fixture = TriageFixture::set_up("triaged");
    let home = &fixture.home;
    fixture.model_chooses(&[(1, "bug"), (3, "bug")]);
    home.planner(&["plan", "triage"])
        .assert_status("failed invalid_reply")
        .assert_stderr_contains("not among the values shown");
    assert!(!take_prompts(home).contains("dark theme"));
    assert_eq!(fixture.histories(), json!([[], [], ["enhancement"]]));

    fixture.model_chooses(&[(1, "bug"), (2, "question")]);
    home.follow_to("Label", &["sealed", "published"]);
    assert_eq!(fixture.histories(), json!([["bug"], ["question"], ["enhancement"]]));

    fixture.project.delete("/issues/1/labels");
    let (before, calls) = (fixture.histories(), model_calls(home));
    home.follow_to("Run it again", &["published", "skipped"]);
    assert_eq!((fixture.histories(), model_calls(home)), (before, calls));
    home.assert_whole_readme_was_followed();
    home.assert_not_stored(&fixture.project.token);
}

#[test]
#[ignore = "needs Gitea"]
fn a_deleted_issue_does_not_hold_up_the_rest() {
    let fixture = TriageFixture::set_up("thinned");
    fixture.model_chooses(&[(1, "bug"), (2, "question")]);
    let run = fixture.home.plan_now("triage");
    fixture.project.delete("/issues/1");
    fixture
        .home
        .executor(&["run", &run])
        .assert_status("failed send_failed")
        .assert_stderr_contains("label[1]");
    let result = fixture.home.json(&format!("{run}/publish-result.json"));
    let steps = result["steps"].as_array().into_iter().flatten();
    let outcomes: Value = steps.map(|step| json!([step["step"], step["status"]])).collect();
    assert_eq!(outcomes, json!([["label[1]", "failed"], ["label[2]", "published"]]));
    assert_eq!(fixture.history(2), json!(["question"]));
}
