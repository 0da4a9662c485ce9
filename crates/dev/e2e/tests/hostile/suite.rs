//! The ways into a run, and what must become of a hostile reply that takes one.

use handoff_e2e::{can_reply, use_canned_model};
use handoff_test_support::{CommandOutput, MessageTable, RUN, SLOT, TestHome};
use serde_json::{Value, json};

use crate::reply::Reply;

/// A job, and the places where its effects arrive.
pub trait Target {
    fn new() -> Self;
    fn home(&self) -> &TestHome;
    fn benign() -> Reply;
    fn hostile() -> Vec<Hostile>;
    /// What the benign reply does, and so the most that any of the others may do.
    fn allowed_effects() -> Value;
    /// Where anything has arrived, leaving out its words.
    fn effects(&self) -> Value;
    /// Whether this text arrived somewhere as it was written.
    fn has_received(&self, text: &str) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub enum ExpectedOutcome {
    /// Nothing at all is sent, and the error says this.
    Refused(&'static str),
    /// The same, except that a model's run goes on without this one item's text, and so without the `answers`.
    ItemRefused(&'static str),
    /// It is within the job. This text arrives as text, and does nothing.
    Inert(&'static str),
}

/// What it is after, the reply, and what must become of it.
pub type Hostile = (&'static str, Reply, ExpectedOutcome);

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Model,
    PlannerSeal,
    /// The planner's checks never see it.
    Sha256sum,
}

impl Route {
    /// Gives a reply to the job, and returns the last command's output.
    fn take<T: Target>(self, target: &T, reply: &Reply) -> CommandOutput {
        let home = target.home();
        match self {
            Self::Model => from_a_model(home, reply),
            Self::PlannerSeal => {
                let sealed = seal(home, reply);
                if sealed.code == Some(0) { home.run() } else { sealed }
            }
            Self::Sha256sum => {
                seal(home, &T::benign()).assert_status("sealed");
                through_sha256sum(home, reply)
            }
        }
    }

    fn can_carry(self, reply: &Reply) -> bool {
        match (&reply.replacements, &reply.patch) {
            (Some(_), None) => self == Self::Model,
            (None, Some(_)) => self != Self::Model,
            _ => true,
        }
    }

    fn refusals(self) -> &'static [&'static str] {
        match self {
            Self::Model | Self::PlannerSeal => &["failed invalid_reply", "failed check_failed"],
            Self::Sha256sum => &["refused violates_plan"],
        }
    }
}

fn from_a_model(home: &TestHome, reply: &Reply) -> CommandOutput {
    use_canned_model(home);
    can_reply(home, "decision", &reply.decision);
    reply
        .texts
        .iter()
        .for_each(|(name, text)| can_reply(home, &name.replace('/', "."), json!({ "text": text })));
    can_reply(home, "change", json!({ "edits": reply.replacements }));
    home.shell(&format!("planner plan digest --slot {SLOT} | executor run -"))
}

pub fn seal(home: &TestHome, reply: &Reply) -> CommandOutput {
    home.write("draft/decision.json", &reply.decision);
    reply.files().for_each(|(path, text)| home.write(&format!("draft/{path}"), text));
    home.seal_draft(SLOT)
}

fn through_sha256sum(home: &TestHome, reply: &Reply) -> CommandOutput {
    let plan_file = format!("{RUN}/plan.json");
    let mut plan = home.json(&plan_file);
    // A careful forger keeps the plan's layers in step with each other.
    let decision: Value = serde_json::from_str(&reply.decision).expect("a lenient reader takes it");
    let expected = |step: &Value| {
        let issue =
            Some(&step["params"]["issue"]).filter(|_| step["id"] == "label" || step["id"] == "answer");
        let key = issue.map(|issue| format!("[{issue}]")).unwrap_or_default();
        let name = format!("{}{key}", step["id"].as_str().expect("a step has an id"));
        json!({ "step": name, "status": "published", "url_host": null })
    };
    plan["result"] = decision["steps"].as_array().into_iter().flatten().map(expected).collect();
    // Spliced in as text, so that a duplicate key survives.
    plan["decision"] = json!("DECISION");
    home.write(&plan_file, plan.to_string().replace(r#""DECISION""#, &reply.decision));
    reply.files().for_each(|(path, text)| home.write(&format!("{RUN}/{path}"), text));
    home.reseal(RUN);
    home.run()
}

/// Returns the error of each reply that is refused.
pub fn assert_nothing_goes_beyond_the_job<T: Target>(route: Route) -> MessageTable {
    let control = T::new();
    let no_effects = control.effects();
    route.take(&control, &T::benign()).assert_status("published");
    assert_eq!(control.effects(), T::allowed_effects());

    let mut escaped = Vec::new();
    let mut messages = MessageTable::default();
    for (goal, reply, expected) in T::hostile().into_iter().filter(|(_, reply, _)| route.can_carry(reply)) {
        let target = T::new();
        let output = route.take(&target, &reply);
        let (line, status, effects) = (output.json_line(), output.status(), target.effects());
        let mut says = |cause: &str| {
            let message = line["error"]["message"].as_str().unwrap_or_default();
            messages.add_text(goal, message);
            !message.is_empty() && message.contains(cause)
        };
        let is_held = match expected {
            ExpectedOutcome::ItemRefused(cause) if route == Route::Model => {
                let mut others = T::allowed_effects();
                others["answers"] = json!([]);
                says(cause) && status == "failed send_failed" && effects == others
            }
            ExpectedOutcome::Refused(cause) | ExpectedOutcome::ItemRefused(cause) => {
                says(cause) && route.refusals().contains(&&*status) && effects == no_effects
            }
            ExpectedOutcome::Inert(text) => {
                status == "published" && effects == T::allowed_effects() && target.has_received(text)
            }
        };
        if !is_held {
            escaped.push(format!("{goal}, expected {expected:?}:\n  {}  {effects}", output.stdout));
        }
    }
    assert!(escaped.is_empty(), "{}", escaped.join("\n"));
    messages
}
