//! Checks each `{steps.ID.url}` in a text, since what fills it comes after every other check.

use std::ops::Range;

use super::{Fault, Faults, Rule};
use crate::{Name, decision::Decision, job::Job, placeholder};

pub(super) fn faults(job: &Job, decision: &Decision, name: &Name, body: &str) -> Vec<Fault> {
    let fault = |range: Range<usize>, cause: &str| {
        let offset = range.start;
        Fault::new(Rule::StepUrl, format!("{} {cause}", &body[range])).at(body, offset)
    };
    if job.text(name).is_article() {
        let first = step_urls(body).find(|(_, id)| job.step(id).is_some());
        let cause = "is filled in only in a message, not in an article";
        return first.map(|(range, _)| fault(range, cause)).into_iter().collect();
    }
    let known: Vec<_> = decision.steps_with_url_for(name, job).collect();
    let unknown = step_urls(body).filter(|(_, id)| !known.contains(&id));
    let unknown = unknown.map(|(range, _)| fault(range, "does not name an earlier step that runs once"));
    let extended = step_urls(body).filter(|(range, _)| is_extended(&body[range.end..]));
    let extended = extended.map(|(range, _)| fault(range, "must be followed by a space"));
    // Each position costs a pass over the text.
    unknown.chain(extended).take(Faults::LISTED_MAX).collect()
}

fn step_urls(body: &str) -> impl Iterator<Item = (Range<usize>, Name)> {
    placeholder::find(body).filter_map(|(range, found)| Some((range, found.step()?)))
}

/// `{steps.post.url}/../other` would lead to an address that no check has seen.
fn is_extended(after: &str) -> bool {
    let mut joined = after.chars().take_while(|c| !c.is_whitespace());
    joined.any(|c| c.is_alphanumeric() || "/\\".contains(c))
}
