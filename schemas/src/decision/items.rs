//! What a decision says of the texts of an artifact with `each`, and of items that other slots have begun.

use chrono::NaiveDate;
use indexmap::IndexMap;
use serde_json::Value;

use super::{Content, Effect, with_jobs_defaults};
use crate::{
    Name,
    check::{self, Fault, Faults, Rule},
    job::{Bounds, Each, Job, Outline, Step},
    placeholder::param_text,
    plan::AlreadyDone,
    text::quote,
};

/// The values that a step may not act on again.
pub(super) fn done_by<'d>(step: &Step, done: &'d AlreadyDone) -> &'d [Value] {
    done.get(&step.id).map_or(&[], Vec::as_slice)
}

/// An instance that another slot has done counts towards `min`, or a required step could never be left out.
pub(super) fn times_left(step: &Step, done: &AlreadyDone) -> Bounds {
    let min = step.times().least().saturating_sub(done_by(step, done).len());
    Bounds { min: u32::try_from(min).ok(), ..step.times() }
}

pub(super) fn repeat_fault(job: &Job, step: &Step, effect: &Effect, done: &AlreadyDone) -> Option<Fault> {
    let done = Some(done_by(step, done)).filter(|done| !done.is_empty())?;
    let param = job.item_param(step)?;
    let value = effect.params.get(param).filter(|value| done.contains(value))?;
    let message = format!("it is done already for `{param}` {}", quote(&param_text(value)));
    Some(Fault::new(Rule::AlreadyDone, message).in_field(format_args!("params.{param}")))
}

/// One for each value that an effect sends the artifact for. Of what was chosen, only a language is kept.
pub(super) fn contents(
    (job, date): (&Job, NaiveDate),
    (name, each): (&Name, &Each),
    chosen: &IndexMap<Name, Content>,
    effects: &[Effect],
    faults: &mut Faults,
) -> IndexMap<Name, Content> {
    let artifact = job.text(name);
    let mut values = IndexMap::new();
    for effect in effects {
        let Some((text, value)) = effect.send.as_ref().zip(effect.params.get(&each.param)) else { continue };
        if text.artifact() == &**name && param_text(values.entry(text).or_insert(value)) != param_text(value)
        {
            faults.push(Fault::new(
                Rule::RepeatedStep,
                format!("two values of `{}` would share `{text}`", each.param),
            ));
        }
    }
    let content_of = |(text, value): (&Name, &Value)| {
        let mut content =
            with_jobs_defaults(chosen.get(text).or(chosen.get(name)).cloned().unwrap_or_default(), artifact);
        let title = job.text_rules(name).title_for(value, date);
        content.title = content.title.or_else(|| title.clone());
        let has_own_outline =
            !matches!(artifact.limits().outline, Outline::Fixed(_)) && !content.outline.is_empty();
        if content.title != title
            || has_own_outline
            || !content.tags.is_empty()
            || !content.keywords.is_empty()
        {
            let message = "with `each`, only the job gives a title, tags, keywords or an outline";
            faults.push(Fault::new(Rule::ItemFields, message).in_content(text));
        } else {
            faults.push_all(
                check::content(artifact, &content).into_faults().map(|fault| fault.in_content(text)),
            );
        }
        (text.clone(), content)
    };
    values.into_iter().map(content_of).collect()
}
