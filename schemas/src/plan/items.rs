//! What a plan says of items: which one each effect is about, and what other slots have done for them.

use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Items, Plan, StoredPlan};
use crate::{
    Name,
    check::Inputs,
    items::{InputItems, mark},
    job::{Job, Param, Step},
    placeholder::param_text,
};

/// For each step, the values of its item's parameter that it has acted on in another slot.
pub type AlreadyDone = IndexMap<Name, Vec<Value>>;

/// Only a job with `each` has this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlannedItems {
    /// The `unseen` inputs whose items count as seen step by step.
    pub inputs: Vec<Name>,
    pub already_done: AlreadyDone,
    /// By each effect's instance.
    pub effects: IndexMap<String, PlannedItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlannedItem {
    pub param: Name,
    pub value: Value,
    /// Null if the job lists the values.
    pub input: Option<Name>,
    /// The places, from 0, of that input's items that have the value.
    pub places: Vec<usize>,
}

impl PlannedItem {
    /// The same for two steps that name one item by different fields.
    pub fn identity(&self) -> String {
        match self.input.as_ref().zip(self.places.first()) {
            Some((input, place)) => format!("{input}[{place}]"),
            None => format!("{}={}", self.param, param_text(&self.value)),
        }
    }
}

impl PlannedItems {
    pub(super) fn new(job: &Job, plan: &Plan, inputs: &Inputs, mut already_done: AlreadyDone) -> Self {
        // Each id must be known to be that of the item in its place. Otherwise they count all at once, which is safe.
        let lines_up = |name: &Name, ids: usize| {
            let params = job.steps.iter().filter_map(|step| step.params.get(job.item_param(step)?));
            let mut lists =
                params.filter(|param| param.input() == Some(name)).filter_map(|param| list_of(param, inputs));
            lists.all(|list| list.count() == ids)
        };
        let by_step = plan.inputs.iter().filter(|input| {
            !input.item_ids.is_empty()
                && job.counts_by_step(&input.name)
                && lines_up(&input.name, input.item_ids.len())
        });
        already_done.retain(|id, _| {
            let input = job.step(id).and_then(|step| step.params[job.item_param(step)?].input());
            plan.inputs.iter().any(|shown| Some(&*shown.name) == input && job.counts_by_step(&shown.name))
        });
        Self {
            inputs: by_step.map(|input| input.name.clone()).collect(),
            already_done,
            effects: plan.items_of_effects(inputs, |step| job.item_param(step)),
        }
    }
}

/// The items that a parameter takes its values from.
pub fn list_of<'i>(param: &Param, inputs: &'i Inputs) -> Option<InputItems<'i>> {
    let Param::Shown { field, .. } = param else { return None };
    Some(InputItems::of(inputs.get(param.input()?)?, field.as_deref()))
}

impl Plan {
    /// The item of each effect whose step has a parameter that names one.
    pub fn items_of_effects(
        &self,
        inputs: &Inputs,
        param_of: impl Fn(&Step) -> Option<&Name>,
    ) -> IndexMap<String, PlannedItem> {
        let of_step = |step| {
            let step: &Step = step;
            let name = param_of(step)?;
            Some((&step.id, (name, step.params[name].input(), list_of(&step.params[name], inputs))))
        };
        let steps: HashMap<_, _> = self.constraints.steps.iter().filter_map(of_step).collect();
        let items = self.effects().filter_map(|(effect, expected)| {
            let (param, input, list) = steps.get(&effect.id)?;
            let value = effect.params.get(*param)?.clone();
            let places = list.iter().flat_map(|list| list.with_value(&value)).copied().collect();
            let input = input.and_then(|name| name.parse().ok());
            Some((expected.step.clone(), PlannedItem { param: (*param).clone(), value, input, places }))
        });
        items.collect()
    }
}

impl StoredPlan {
    /// The item that an effect is about, in a job with `each`.
    pub fn item_of(&self, instance: &str) -> Option<&PlannedItem> {
        self.items.as_ref()?.effects.get(instance)
    }

    pub fn counts_by_step(&self, input: &Name) -> bool {
        self.items.as_ref().is_some_and(|items| items.inputs.contains(input))
    }

    /// The `unseen` items that any effect of the run acts on.
    pub fn items_of_whole_run(&self) -> Items {
        let mut items = self.plan.items();
        items.retain(|input, _| !self.counts_by_step(input));
        items
    }

    /// The input and the ids of the `unseen` items that only this effect acts on.
    pub fn item_ids_of(&self, instance: &str) -> Option<(&Name, impl Iterator<Item = &String>)> {
        let item = self.item_of(instance)?;
        let input = self.inputs.iter().find(|input| Some(&input.name) == item.input.as_ref())?;
        let ids = item.places.iter().filter_map(|place| input.item_ids.get(*place));
        self.counts_by_step(&input.name).then_some((&input.name, ids))
    }

    /// What each such effect's intent records, by its instance.
    pub fn item_marks(&self) -> HashMap<String, Items> {
        let marks = self.effects().filter_map(|(effect, expected)| {
            let (input, ids) = self.item_ids_of(&expected.step)?;
            let marks = ids.flat_map(|id| [id.clone(), mark(id, &effect.id)]).collect();
            Some((expected.step.clone(), Items::from([(input.clone(), marks)])))
        });
        marks.collect()
    }
}
