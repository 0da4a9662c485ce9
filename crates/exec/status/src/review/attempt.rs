//! An attempt at planning that failed: its cause, and what the model was shown and said.

use std::path::Path;

use handoff_schemas::{
    Code, Problem, json,
    plan::{INPUTS_FOLDER, TRANSCRIPT_FILE},
    result::{FAILURE_FILE, FailedAttempt},
    text::shorten,
    transcript::Call,
};
use handoff_store::read_report;

use super::{EXCERPT_CHARS_MAX, material};
use crate::World;

pub struct AttemptDescription {
    pub failure: FailedAttempt,
    /// Each file's name, and how it begins.
    pub inputs: Vec<(String, String)>,
    pub transcript: Vec<Call>,
}

pub fn describe_attempt(world: &dyn World, folder: &Path) -> Result<AttemptDescription, Problem> {
    let read = |file: &str| read_report(world.disk(), folder, file).map(Option::unwrap_or_default);
    let failure = json::read(&read(FAILURE_FILE)?).map_err(|error| {
        Problem::new(Code::Unavailable, format!("{FAILURE_FILE}: {error}"), "read the folder's other files")
    })?;
    // It may have failed before it had any.
    let mut names = world.disk().list(&folder.join(INPUTS_FOLDER)).unwrap_or_default();
    names.sort_by(|a, b| a.0.cmp(&b.0));
    let input = |(name, _): (String, _)| {
        let bytes = read(&format!("{INPUTS_FOLDER}/{name}"))?;
        Ok((name, shorten(&String::from_utf8_lossy(&bytes), EXCERPT_CHARS_MAX)))
    };
    let inputs = names.into_iter().map(input).collect::<Result<_, Problem>>()?;
    Ok(AttemptDescription { failure, inputs, transcript: material::calls(&read(TRANSCRIPT_FILE)?) })
}
