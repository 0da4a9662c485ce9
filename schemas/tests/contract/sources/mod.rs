//! Texts against their passages.

mod literals;
mod mutations;
mod passages;
mod quotations;

use handoff_schemas::{
    Name, RunId, Slot,
    check::Inputs,
    decision::Choice,
    job::Job,
    plan::StoredPlan,
    sources::{Passages, SourcedText},
};

/// A plan for 4 January 2027, whose one text, `a`, draws on the input `notes`.
struct Fixture {
    job: Job,
    plan: StoredPlan,
    inputs: Inputs,
    name: Name,
}

impl Fixture {
    fn new(keys: &str, notes: &str) -> Self {
        let hook = r#"destinations.hook = { kind = "webhook", url = "https://example.org" }"#;
        let text = format!("actions = ['act']\ninputs.notes.file = 'notes'\n{hook}\n[artifacts.a]\n{keys}");
        let job = crate::parse(&text).expect("a good job");
        let inputs = Inputs::from([("notes".parse().expect("a name"), notes.to_owned())]);
        let slot = Slot::from_argument("2027-01-04T07:00:00Z").expect("a slot");
        let decision =
            Choice::default().resolve_on(slot.time().date_naive(), &job, &inputs).expect("nothing to choose");
        let plan = StoredPlan::new(&job, RunId::first(slot), slot.time(), Vec::new(), decision);
        Self { job, plan, inputs, name: "a".parse().expect("a name") }
    }

    fn cited(language: &str, passages: &[impl AsRef<str>]) -> Self {
        let notes = serde_json::Value::from_iter(passages.iter().map(AsRef::as_ref)).to_string();
        Self::new(
            &format!("kind = 'article'\ntitle = 'News'\nsources = 'cited'\nlanguage = '{language}'"),
            &notes,
        )
    }

    fn with_text<T>(&self, then: impl FnOnce(SourcedText<'_>, &Passages<'_>) -> T) -> T {
        let passages = Passages::of(&self.inputs);
        then(SourcedText::of(&self.plan, &self.name, &passages).expect("it has sources"), &passages)
    }

    /// The flags of a text in which every block cites every passage.
    fn flags(&self, body: &str) -> Vec<String> {
        self.with_text(|text, passages| {
            let citations =
                vec![passages.all().map(|passage| passage.id()).collect(); text.block_ranges(body).len()];
            let traced = text.trace(body, &citations).expect("it is within the limits");
            traced.flags.iter().map(ToString::to_string).collect()
        })
    }
}
