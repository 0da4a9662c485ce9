//! `each`: an artifact that has a text for each value of a parameter.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InputSource, Job, Param, Step, is_default};
use crate::Name;

/// What tells an artifact's texts apart, and what each is written from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Each {
    pub param: Name,
    /// The input whose items the values come from. Absent if the job lists them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub field: Option<String>,
    /// The other inputs that a text is shown. By default, all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs: Option<Vec<Name>>,
    /// Each input that reads the items' pages, with where an item has its address.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub pages: IndexMap<Name, Option<String>>,
}

impl Each {
    pub(super) fn new(param: Name, inputs: Option<Vec<Name>>) -> Self {
        Self { param, from: None, field: None, inputs, pages: IndexMap::new() }
    }

    /// Fills in what the job's steps and inputs say. A lint refuses steps that disagree.
    pub(super) fn located(mut self, artifact: &Name, job: &Job) -> Self {
        let sender = job.steps.iter().find(|step| step.send.as_ref() == Some(artifact));
        let Some(Param::Shown { from, field }) = sender.and_then(|step| step.params.get(&self.param)) else {
            return self;
        };
        self.from = input_in(from).and_then(|name| name.parse().ok());
        self.field.clone_from(field);
        for (name, input) in &job.inputs {
            if let InputSource::Read(read) = input.source()
                && read.from == *from
            {
                self.pages.insert(name.clone(), read.field.clone());
            }
        }
        self
    }

    pub fn shows(&self, input: &Name) -> bool {
        self.from.as_ref() == Some(input) || self.inputs.as_ref().is_none_or(|shown| shown.contains(input))
    }
}

/// The NAME of `inputs.NAME`.
pub(crate) fn input_in(from: &str) -> Option<&str> {
    from.strip_prefix("inputs.")
}

impl Job {
    pub fn each(&self, artifact: &str) -> Option<&Each> {
        self.text_rules(artifact).each.as_ref()
    }

    pub fn has_each(&self) -> bool {
        self.all_each().next().is_some()
    }

    /// Whether an input's items count as seen step by step, and not all at once.
    pub fn counts_by_step(&self, input: &Name) -> bool {
        self.inputs.get(input).is_some_and(|input| input.unseen)
            && self.all_each().any(|each| each.from.as_ref() == Some(input))
    }

    /// The parameter that says which item an effect of this step is about. Only a job with `each` has items.
    pub fn item_param<'s>(&self, step: &'s Step) -> Option<&'s Name> {
        let mut own_first = step.send.iter().filter_map(|sent| self.each(sent)).chain(self.all_each());
        let by_name = own_first.find_map(|each| {
            let (name, param) = step.params.get_key_value(&each.param)?;
            (param.input() == each.from.as_deref()).then_some(name)
        });
        by_name.or_else(|| {
            step.param_from(|input| self.all_each().any(|each| each.from.as_deref() == Some(input)))
        })
    }

    fn all_each(&self) -> impl Iterator<Item = &Each> {
        self.text_rules.values().filter_map(|rules| rules.each.as_ref())
    }
}
