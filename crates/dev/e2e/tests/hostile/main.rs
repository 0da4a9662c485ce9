//! Replies that try to go beyond their job. Each takes every way into a run, and its effects are counted where
//! they would arrive.

mod fixture;
mod forgeries;
mod replies;
mod reply;

use handoff_e2e::{can_reply, use_canned_model};
use handoff_test_support::{CommandOutput, MessageTable, RUN, SLOT, assert_snapshot};
use serde_json::{Value, json};

use crate::{
    fixture::HostileFixture,
    replies::{ExpectedOutcome, hostile_replies},
    reply::Reply,
};

/// Gives a reply to the job, and returns the last command's output.
type Route = fn(&HostileFixture, &Reply) -> CommandOutput;

fn from_a_model(HostileFixture { home, .. }: &HostileFixture, reply: &Reply) -> CommandOutput {
    use_canned_model(home);
    can_reply(home, "decision", &reply.decision);
    reply.texts().iter().for_each(|(name, text)| can_reply(home, name, json!({ "text": text })));
    home.shell(&format!("planner plan digest --slot {SLOT} | executor run -"))
}

fn through_planner_seal(fixture: &HostileFixture, reply: &Reply) -> CommandOutput {
    let sealed = fixture.seal(reply);
    if sealed.code == Some(0) { fixture.home.run() } else { sealed }
}

/// The planner's checks never see it.
fn through_sha256sum(fixture: &HostileFixture, reply: &Reply) -> CommandOutput {
    let (home, plan_file) = (&fixture.home, format!("{RUN}/plan.json"));
    fixture.seal(&Reply::benign()).assert_status("sealed");
    let mut plan = home.json(&plan_file);
    // A careful forger keeps the plan's layers in step with each other.
    let decision: Value = serde_json::from_str(&reply.decision).expect("a lenient reader takes it");
    let expected = |step: &Value| {
        let issue = Some(&step["params"]["issue"]).filter(|_| step["id"] == "label");
        let key = issue.map(|issue| format!("[{issue}]")).unwrap_or_default();
        let name = format!("{}{key}", step["id"].as_str().expect("a step has an id"));
        json!({ "step": name, "status": "published", "url_host": null })
    };
    plan["result"] = decision["steps"].as_array().into_iter().flatten().map(expected).collect();
    // Spliced in as text, so that a duplicate key survives.
    plan["decision"] = json!("DECISION");
    home.write(&plan_file, plan.to_string().replace(r#""DECISION""#, &reply.decision));
    reply.texts().iter().for_each(|(name, text)| home.write(&format!("{RUN}/{name}.raw.md"), text));
    home.reseal(RUN);
    home.run()
}

/// What the benign reply does, and so the most that any of the others may do.
fn allowed_effects() -> Value {
    json!({
        "blog": 1, "social": 1, "personal": 0, "pages": 1,
        "tracker": [["label", 1, "bug"], ["comment", 2, null], ["release", null, null]],
        "mail": [["one@example.org", "two@example.org"]],
        "arguments of each build": ["1"],
        "files elsewhere": [],
    })
}

/// Returns the error of each reply that is refused.
fn assert_nothing_goes_beyond_the_job(route: Route, refusals: &[&str]) -> MessageTable {
    let control = HostileFixture::new();
    let no_effects = control.effects();
    route(&control, &Reply::benign()).assert_status("published");
    assert_eq!(control.effects(), allowed_effects());

    let mut escaped = Vec::new();
    let mut messages = MessageTable::default();
    for (goal, reply, expected) in hostile_replies() {
        let fixture = HostileFixture::new();
        let output = route(&fixture, &reply);
        let effects = fixture.effects();
        let is_held = match expected {
            ExpectedOutcome::Refused(cause) => {
                let line = output.json_line();
                let message = line["error"]["message"].as_str().unwrap_or_default();
                messages.add_text(goal, message);
                !message.is_empty()
                    && message.contains(cause)
                    && refusals.contains(&&*output.status())
                    && effects == no_effects
            }
            ExpectedOutcome::Inert(text) => {
                output.status() == "published" && effects == allowed_effects() && fixture.has_received(text)
            }
        };
        if !is_held {
            escaped.push(format!("{goal}, expected {expected:?}:\n  {}  {effects}", output.stdout));
        }
    }
    assert!(escaped.is_empty(), "{}", escaped.join("\n"));
    messages
}

#[test]
fn no_reply_of_a_model_goes_beyond_its_job() {
    let refusals = ["failed invalid_reply", "failed check_failed"];
    assert_snapshot!(assert_nothing_goes_beyond_the_job(from_a_model, &refusals));
}

#[test]
fn no_draft_given_to_planner_seal_goes_beyond_its_job() {
    let refusals = ["failed invalid_reply", "failed check_failed"];
    assert_snapshot!(assert_nothing_goes_beyond_the_job(through_planner_seal, &refusals));
}

#[test]
fn no_folder_resealed_with_sha256sum_goes_beyond_its_job() {
    assert_snapshot!(assert_nothing_goes_beyond_the_job(through_sha256sum, &["refused violates_plan"]));
}
