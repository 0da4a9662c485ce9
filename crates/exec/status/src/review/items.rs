//! The items that a run's effects are about.

use std::collections::HashMap;

use handoff_schemas::{
    Name,
    check::Inputs,
    job::Step,
    placeholder::param_text,
    plan::{input_file, list_of},
    text::shorten,
};
use handoff_store::SealedRun;
use indexmap::IndexMap;
use serde::Serialize;

const TITLE_CHARS_MAX: usize = 120;
const CONTENT_CHARS_MAX: usize = 2000;

#[derive(Debug, Serialize)]
pub struct ShownItem {
    /// Such as `issue 412`.
    pub label: String,
    /// `#412` for a number, and otherwise the value.
    #[serde(skip)]
    pub short_label: String,
    /// Null if it has none, or is no more than its value.
    pub title: Option<String>,
    /// The start of what its input says of it, for each item that has the value.
    pub content: Vec<String>,
}

#[derive(Default)]
pub(super) struct RunItems {
    pub all: Vec<ShownItem>,
    /// The place in `all` of each effect's item, by the effect's instance.
    pub of_effect: HashMap<String, usize>,
    /// The same for each text.
    pub of_text: HashMap<Name, usize>,
}

pub(super) fn of(run: &SealedRun) -> RunItems {
    let plan = run.plan();
    let is_listed = |step: &Step| plan.items.is_some() || step.times().most() > 1;
    let drawn_on =
        plan.constraints.steps.iter().filter(|step| is_listed(step)).flat_map(|step| step.params.values());
    let inputs: Inputs = drawn_on
        .filter_map(|param| {
            let name: Name = param.input()?.parse().ok()?;
            let text = String::from_utf8_lossy(run.files().get(&input_file(&name))?).into_owned();
            Some((name, text))
        })
        .collect();
    let planned = match &plan.items {
        Some(items) => items.effects.clone(),
        None => plan.items_of_effects(&inputs, |step| step.param_from(|_| is_listed(step))),
    };
    let mut lists = HashMap::new();
    let mut shown = IndexMap::new();
    let mut items = RunItems::default();
    for (effect, expected) in plan.effects() {
        let Some(item) = planned.get(&expected.step) else { continue };
        let list = lists.entry(&effect.id).or_insert_with(|| {
            let step = plan.constraints.steps.iter().find(|step| step.id == effect.id)?;
            list_of(step.params.get(&item.param)?, &inputs)
        });
        let entry = shown.entry(item.identity());
        items.of_effect.insert(expected.step.clone(), entry.index());
        items.of_text.extend(
            effect.send.clone().filter(|text| text.item().is_some()).map(|text| (text, entry.index())),
        );
        entry.or_insert_with(|| {
            let value = param_text(&item.value);
            let said = item.places.iter().filter_map(|place| list.as_ref()?.in_words(*place));
            let said: Vec<_> = said.filter(|(_, content)| *content != value).collect();
            let title = said.first().filter(|(title, content)| title != content && *title != value);
            ShownItem {
                short_label: if item.value.is_number() {
                    format!("#{value}")
                } else {
                    shorten(&value, TITLE_CHARS_MAX)
                },
                label: format!("{} {}", item.param, shorten(&value, TITLE_CHARS_MAX)),
                title: title.map(|(title, _)| shorten(title, TITLE_CHARS_MAX)),
                content: said.iter().map(|(_, content)| shorten(content, CONTENT_CHARS_MAX)).collect(),
            }
        });
    }
    RunItems { all: shown.into_values().collect(), ..items }
}
