//! What a model is told of items, in a job with `each`.

use handoff_schemas::{
    Name,
    decision::Effect,
    job::{Each, Job, Param},
    json,
};
use serde_json::{Map, Value, json};

use crate::{artifact::TextArtifact, context::PlanContext};

pub(super) fn already_done(context: PlanContext<'_>) -> impl Iterator<Item = String> {
    context.inputs.already_done.iter().filter_map(move |(id, values)| {
        let param = context.job.item_param(context.job.step(id)?)?;
        Some(format!("- Step `{id}` is done already where `{param}` is one of {}. Only other steps are left for those.", json::to_value(values)))
    })
}

/// In place of the whole decision, which a model made with every item in view.
pub(super) fn own_effects(job: &Job, text: TextArtifact<'_>, each: &Each) -> String {
    let shown = |effect: &Effect| {
        let is_shown = |(name, value): &(&Name, &Value)| {
            job.step(&effect.id).is_some_and(|step| {
                **name == each.param || holds_no_other_item(&step.params[*name], value, each)
            })
        };
        let params: Map<_, _> = effect
            .params
            .iter()
            .filter(is_shown)
            .map(|(name, value)| (name.to_string(), value.clone()))
            .collect();
        json!({ "id": effect.id, "params": params })
    };
    let effects: Value = text.plan.decision.senders_of(text.name).map(shown).collect();
    let title =
        text.content().title.as_ref().map(|title| format!(" Its title is {}.", json::to_value(title)));
    format!(
        "That is decided. This text is for one `{}` alone, and these steps send it: {effects}.{}",
        each.param,
        title.unwrap_or_default()
    )
}

fn holds_no_other_item(param: &Param, value: &Value, each: &Each) -> bool {
    let is_shared = |input: Name| {
        each.shows(&input) && each.from.as_ref() != Some(&input) && !each.pages.contains_key(&input)
    };
    match param.input() {
        Some(input) => value.is_number() || input.parse().is_ok_and(is_shared),
        None => !param.is_free_text(),
    }
}
