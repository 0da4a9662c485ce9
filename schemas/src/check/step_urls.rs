//! Checks each `{steps.ID.url}` in a text, since what fills it comes after every other check.

use crate::{
    Name,
    decision::Decision,
    job::Job,
    placeholder::{self, Placeholder},
};

pub(super) fn faults(job: &Job, decision: &Decision, name: &Name, body: &str) -> Vec<String> {
    if job.artifacts[name].is_article() {
        let step = placeholder::steps_in(body).find(|id| job.step(id).is_some());
        let fault = |id| format!("{{steps.{id}.url}} is filled in only in a message, not in an article");
        return step.map(fault).into_iter().collect();
    }
    let known: Vec<_> = decision.steps_with_url_for(name, job).collect();
    let unknown = placeholder::steps_in(body).filter(|id| !known.contains(&id));
    (unknown.map(|id| format!("{{steps.{id}.url}} does not name an earlier step that runs once")))
        .chain(extended(body).map(|written| format!("{written} must be followed by a space")))
        .collect()
}

/// `{steps.post.url}/../other` would lead to an address that no check has seen.
fn extended(body: &str) -> impl Iterator<Item = &str> {
    let is_extended = |end: usize| {
        let mut joined = body[end..].chars().take_while(|c| !c.is_whitespace());
        joined.any(|c| c.is_alphanumeric() || "/\\".contains(c))
    };
    placeholder::find(body)
        .filter(move |(range, found)| matches!(found, Placeholder::StepUrl(_)) && is_extended(range.end))
        .map(|(range, _)| &body[range])
}
