//! Gathers what a model is shown. The text that comes out of here is both saved and put in the prompt,
//! so the two cannot differ.

mod feeds;
mod html;
mod items;

use std::collections::HashSet;

use handoff_home::Source;
use handoff_schemas::{
    Code, Name, Problem,
    job::InputSource,
    plan::{PlannedInput, input_file},
};
use items::List;

/// One input, with what the plan says of it.
#[derive(Clone, Debug)]
pub struct Gathered {
    pub record: PlannedInput,
    /// `None` for an optional input that could not be read.
    pub text: Option<String>,
}

/// `taken` holds the ids of the items that other runs have published or are holding.
pub fn gather(source: Source<'_>, name: &Name, taken: &HashSet<String>) -> Result<Gathered, Problem> {
    let mut record = PlannedInput::new(name.clone());
    record.since = source.since.filter(|_| source.input.pin).map(|slot| slot.time());
    match read(source, taken, &mut record) {
        Ok(text) if source.home.secrets.appear_in(&text) => Err(failed(
            format!(
                "input `{name}` holds one of the job's secrets. It was not saved, and no model was called"
            ),
            "keep the secret out of what the input prints",
        )),
        Ok(text) => {
            Ok(Gathered { record: PlannedInput { file: Some(input_file(name)), ..record }, text: Some(text) })
        }
        Err(problem) if source.input.optional => {
            let missing = Some(source.home.secrets.redact(&problem.message));
            Ok(Gathered { record: PlannedInput { missing, ..PlannedInput::new(name.clone()) }, text: None })
        }
        Err(problem) => {
            Err(Problem { message: format!("input `{name}`: {problem}. No model was called"), ..problem })
        }
    }
}

fn read(source: Source<'_>, taken: &HashSet<String>, record: &mut PlannedInput) -> Result<String, Problem> {
    let list = if let InputSource::Feeds(places) = source.input.source() {
        feeds::read(source, places, &mut record.missing_feeds)?
    } else {
        let (text, cut_at_bytes) = source.text()?;
        record.cut_at_bytes = cut_at_bytes;
        if !source.input.has_items() {
            return Ok(text);
        }
        List::split(&text, source.input.id.as_deref())?
    };
    list.show(source.input, taken, record)
}

fn failed(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new(Code::InputFailed, message, hint)
}
