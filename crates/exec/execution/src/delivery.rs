//! What one step of a run hands to its destination.

use std::collections::BTreeMap;

use handoff_destinations::Delivery;
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Problem,
    decision::Effect,
    job::Step,
    placeholder::{self, Placeholder, URL_CHARS_RESERVED},
    plan::{ArtifactKind, Plan, effect_key},
    text::shell_word,
};
use handoff_store::SealedRun;

use crate::case::Case;

impl Case<'_> {
    /// What an effect of `run` sends, with the addresses that are known so far filled in.
    pub fn delivery(&self, run: &SealedRun, effect: &Effect, step: &str, state: &SlotState) -> Delivery {
        let plan = run.plan();
        let with_url =
            |step: &Step| Some((step.id.clone(), state.step(instance_of(plan, &step.id)).url()?.to_owned()));
        let urls: BTreeMap<_, _> = plan.constraints.steps.iter().filter_map(with_url).collect();
        let content = effect.send.as_ref().and_then(|name| plan.decision.content.get(name));
        let body = plan.body(effect, run.files()).map(|(text, kind)| match kind {
            ArtifactKind::Message => placeholder::fill(&text, |found| match found {
                Placeholder::StepUrl(id) => urls.get(id).cloned(),
                Placeholder::Param(_) => None,
            }),
            _ => text,
        });
        Delivery {
            job: plan.job.clone(),
            run: plan.run,
            step: step.to_owned(),
            key: effect_key(&plan.job, plan.run.slot, step),
            params: effect.params.clone(),
            title: content.and_then(|content| content.title.clone()),
            tags: content.map(|content| content.tags.clone()).unwrap_or_default(),
            language: content.and_then(|content| content.language.clone()),
            body,
            artifact: plan.sent_by(effect).cloned(),
            urls,
            since: state.step(step).doubt().map_or_else(|| self.world.now(), |doubt| doubt.first),
            trace: self.trace_of(step),
        }
    }

    /// Fails if an effect needs an earlier step's address, and that step gave none that fits.
    pub fn require_urls(&self, effect: &Effect, step: &str, state: &SlotState) -> Result<(), Problem> {
        let message = self
            .plan()
            .body(effect, self.run.files())
            .filter(|(_, kind)| *kind == ArtifactKind::Message)
            .map(|(text, _)| text);
        let in_message =
            message.iter().flat_map(|text| placeholder::steps_in(text)).map(|id| (id, URL_CHARS_RESERVED));
        let when = self.job.step(&effect.id).and_then(|step| step.when.as_ref());
        let command_lines = self.job.destinations[&effect.to].command_lines().into_iter().chain(when);
        let words = command_lines.flat_map(|argv| argv.iter());
        let in_argv = words.flat_map(|word| placeholder::steps_in(word)).map(|id| (id, usize::MAX));
        let is_unexpected = |instance: &str, url: &str| {
            self.plan()
                .result
                .iter()
                .any(|expected| expected.step == instance && expected.mismatch(Some(url)).is_some())
        };
        for (id, chars_max) in in_message.chain(in_argv) {
            let instance = instance_of(self.plan(), &id);
            let cause = match state.step(instance).url() {
                None => "which gave none".to_owned(),
                Some(url) if url.chars().count() > chars_max => {
                    format!("which is longer than {chars_max} characters")
                }
                Some(url) if is_unexpected(instance, url) => "which is not on the expected host".to_owned(),
                Some(_) => continue,
            };
            let message = format!("step `{step}` was not sent: it needs the address of step `{id}`, {cause}");
            let hint = format!(
                "supply one with `executor resolve {} --step {} --done --url URL`, then run it again",
                self.name(),
                shell_word(instance)
            );
            return Err(Problem::new(Code::UnexpectedResult, message, hint));
        }
        Ok(())
    }
}

/// The ledger's name for a step that runs once. With a `key`, that is `post[en]` and not `post`.
fn instance_of<'a>(plan: &'a Plan, id: &'a str) -> &'a str {
    let runs_once = plan.constraints.steps.iter().any(|step| *step.id == *id && step.runs_exactly_once());
    let only = runs_once.then(|| plan.effects().find(|(effect, _)| *effect.id == *id)).flatten();
    only.map_or(id, |(_, expected)| &expected.step)
}
