//! Gathers what a model is shown. The text that comes out of here is both saved and put in the prompt,
//! so the two cannot differ.

mod sources;

use handoff_home::Home;
use handoff_schemas::{
    Code, Name, Problem, Slot,
    job::{Input, Job},
    plan::{PlannedInput, input_file},
    text::line_at,
};

/// One input, with what the plan says of it.
#[derive(Clone, Debug)]
pub struct Gathered {
    pub record: PlannedInput,
    /// `None` for an optional input that could not be read.
    pub text: Option<String>,
}

pub fn gather(home: &Home, job: &Job, slot: Slot, name: &Name) -> Result<Gathered, Problem> {
    let input = &job.inputs[name];
    let record = PlannedInput::new(name.clone());
    match sources::read(home, job, slot, input).and_then(|raw| to_text(&raw, input)) {
        Ok((text, _)) if home.secrets.appear_in(&text) => Err(Problem::new(
            Code::InputFailed,
            format!(
                "input `{name}` holds one of the job's secrets. It was not saved, and no model was called"
            ),
            "keep the secret out of what the input prints",
        )),
        Ok((text, cut_at_bytes)) => Ok(Gathered {
            record: PlannedInput { file: Some(input_file(name)), cut_at_bytes, ..record },
            text: Some(text),
        }),
        Err(problem) if input.optional => {
            Ok(Gathered { record: PlannedInput { missing: Some(problem.message), ..record }, text: None })
        }
        Err(problem) => {
            Err(Problem { message: format!("input `{name}`: {problem}. No model was called"), ..problem })
        }
    }
}

/// The text, and where it was cut if it was.
fn to_text(raw: &sources::Raw, input: &Input) -> Result<(String, Option<usize>), Problem> {
    let is_endless = raw.bytes.len() > Input::BYTES_MAX;
    if is_endless && input.max_bytes.is_none() {
        let message = format!("it is larger than the limit of {} MiB", Input::BYTES_MAX >> 20);
        return Err(failed(message, "make it smaller, or set `max_bytes` to use only its start"));
    }
    let (text, encoding, has_errors) = raw.encoding.decode(&raw.bytes);
    let mut text = text.into_owned();
    let cut = input.max_bytes.map(|bytes| bytes as usize).filter(|bytes| is_endless || text.len() > *bytes);
    if let Some(bytes) = cut {
        text.truncate(text.floor_char_boundary(bytes));
    }
    if let Some(offset) = text.find(|c| c == '\0' || (has_errors && c == char::REPLACEMENT_CHARACTER)) {
        let message = format!("line {} is not {} text", line_at(&text, offset), encoding.name());
        return Err(failed(message, "save it as UTF-8, or convert it with a `command` input"));
    }
    let cut_at_bytes = cut.map(|_| text.len());
    Ok((text, cut_at_bytes))
}

fn failed(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new(Code::InputFailed, message, hint)
}
