//! `[[steps]]`: the effects that a run may have, in order.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::{Map, Value};

use super::{Argv, Bounds, OneOrMany, Period, StepRules, artifact::is_default, each::input_in};
use crate::{Digest, Name, placeholder::param_text};

// A plan stores the `Step` that this is turned into, so a new key here is not a new format.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `id` and `to`")]
#[schemars(rename = "Step")]
pub(crate) struct WrittenStep {
    pub id: Name,
    /// A destination, or a list from which the model picks one.
    to: OneOrMany<Name>,
    /// The artifact to send. For data: NAME.rows, NAME.issues or NAME.report.
    #[serde(default, deserialize_with = "super::sent_name")]
    #[schemars(with = "Option<String>")]
    send: Option<Name>,
    /// What the step is for, as the model is told.
    pub prompt: Option<String>,
    /// By default, exactly once.
    #[serde(default, skip_serializing_if = "is_default")]
    times: Bounds,
    /// The parameters that name each instance of a repeated step. By default, a hash of them all.
    #[serde(default, skip_serializing_if = "is_default")]
    key: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    params: IndexMap<Name, Param>,
    /// An outside condition. The step is deferred until this exits 0.
    when: Option<Argv>,
    /// What becomes of the later effects. With `each`, "skip_item" leaves out only those of the same item.
    #[serde(default, skip_serializing_if = "is_default")]
    on_failure: WrittenOnFailure,
    #[serde(default, skip_serializing_if = "is_default")]
    expect: Expect,
    /// An instance has no second effect within this time, in any slot.
    once_per: Option<Period>,
    /// On Mastodon and Bluesky: an earlier step, whose post this one answers.
    reply_to: Option<Name>,
    /// On `github`: an earlier step that pushes a `new_branch`. This one opens a pull request from it.
    pull_request: Option<Name>,
    /// With `each`: an earlier step. This one acts on an item only if that one does too, or has.
    needs: Option<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OnFailure")]
enum WrittenOnFailure {
    #[default]
    Stop,
    Continue,
    SkipItem,
}

impl WrittenStep {
    pub(super) fn rules(&self) -> StepRules {
        StepRules {
            once_per: self.once_per,
            reply_to: self.reply_to.clone(),
            pull_request: self.pull_request.clone(),
            needs: self.needs.clone(),
            skips_item: self.on_failure == WrittenOnFailure::SkipItem,
        }
    }
}

impl From<WrittenStep> for Step {
    fn from(
        WrittenStep { id, to, send, times, key, params, when, on_failure, expect, .. }: WrittenStep,
    ) -> Self {
        let on_failure = match on_failure {
            WrittenOnFailure::Stop => OnFailure::Stop,
            WrittenOnFailure::Continue | WrittenOnFailure::SkipItem => OnFailure::Continue,
        };
        Self { id, to, send, times, key, params, when, on_failure, expect }
    }
}

/// The effects that one of a job's steps allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `id` and `to`")]
pub struct Step {
    pub id: Name,
    pub to: OneOrMany<Name>,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "super::sent_name")]
    #[schemars(with = "Option<String>")]
    pub send: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    times: Bounds,
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub params: IndexMap<Name, Param>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<Argv>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_failure: OnFailure,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Expect,
}

impl Step {
    /// The most effects that one run may have.
    pub(super) const INSTANCES_MAX: usize = 1000;

    pub(super) fn implied(destination: &Name, artifact: Option<&Name>) -> Self {
        Self {
            id: destination.clone(),
            to: OneOrMany(vec![destination.clone()]),
            send: artifact.cloned(),
            times: Bounds::default(),
            key: Vec::new(),
            params: IndexMap::new(),
            when: None,
            on_failure: OnFailure::default(),
            expect: Expect::default(),
        }
    }

    pub fn times(&self) -> Bounds {
        self.times.or(1, 1)
    }

    pub fn runs_exactly_once(&self) -> bool {
        (self.times().least(), self.times().most()) == (1, 1)
    }

    pub fn leaves_a_choice(&self) -> bool {
        !self.runs_exactly_once() || self.to.len() > 1 || self.params.values().any(|p| p.fixed().is_none())
    }

    /// Whether a choice remains even when each input that it draws from shows a single value.
    pub fn always_leaves_a_choice(&self) -> bool {
        let is_open = |param: &Param| matches!(param, Param::Schema(_)) && param.fixed().is_none();
        !self.runs_exactly_once() || self.to.len() > 1 || self.params.values().any(is_open)
    }

    /// The first parameter that draws on a wanted input. Those in `key` come first.
    pub fn param_from(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&Name> {
        let draws = |name: &&Name| self.params.get(*name).and_then(Param::input).is_some_and(&is_wanted);
        self.key.iter().chain(self.params.keys()).find(draws)
    }

    /// The name under which the ledger knows one instance: `post`, or `label[412]`.
    pub fn instance(&self, params: &BTreeMap<Name, Value>) -> String {
        if self.key.is_empty() && self.times().most() <= 1 {
            return self.id.to_string();
        }
        let hash = |value| Digest::of_json(value).short();
        if self.key.is_empty() {
            return format!("{}[{}]", self.id, hash(crate::json::to_value(params)));
        }
        // A value is spelled out only where an operator can type it safely.
        let typable = |text: &str| {
            (1..=64).contains(&text.len())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        };
        let parts: Vec<_> = (self.key.iter().filter_map(|name| params.get(name)))
            .map(|value| {
                Some(param_text(value)).filter(|text| typable(text)).unwrap_or_else(|| hash(value.clone()))
            })
            .collect();
        format!("{}[{}]", self.id, parts.join(","))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Stop,
    Continue,
}

/// What must come back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    #[serde(default, skip_serializing_if = "is_default")]
    pub url_host: Option<String>,
}

/// The values that a parameter may take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Param {
    /// Only a value that the model was shown.
    Shown {
        /// "inputs.NAME"
        from: String,
        /// A JSON Pointer into each item of a JSON input. Without one, each line is a value.
        #[serde(skip_serializing_if = "is_default")]
        field: Option<String>,
    },
    /// Any JSON Schema.
    Schema(Map<String, Value>),
}

impl Param {
    /// The values that the operator listed, if the schema is a list.
    pub fn listed(&self) -> Option<&[Value]> {
        let Self::Schema(schema) = self else { return None };
        let only = schema.get("const").map(std::slice::from_ref);
        only.or_else(|| schema.get("enum")?.as_array().map(Vec::as_slice))
    }

    /// The input that its values come from.
    pub fn input(&self) -> Option<&str> {
        let Self::Shown { from, .. } = self else { return None };
        input_in(from)
    }

    /// Whether only the job and its inputs supply its values.
    pub(super) fn is_closed(&self) -> bool {
        self.input().is_some() || self.listed().is_some()
    }

    /// Whether a model could put words of its own in it.
    pub fn is_free_text(&self) -> bool {
        matches!(self, Self::Schema(schema) if allows_free_text(schema))
    }

    /// The value, if the job leaves no choice of it.
    pub fn fixed(&self) -> Option<&Value> {
        self.listed().filter(|values| values.len() == 1)?.first()
    }
}

/// True of any schema that does not plainly rule it out.
fn allows_free_text(schema: &Map<String, Value>) -> bool {
    let is_open = |inner: Option<&Value>| inner.and_then(Value::as_object).is_none_or(allows_free_text);
    if schema.contains_key("enum") || schema.contains_key("const") {
        return false;
    }
    let type_allows_it = |name: &Value| match name.as_str() {
        Some("integer" | "number" | "boolean" | "null") => false,
        Some("array") => schema.contains_key("prefixItems") || is_open(schema.get("items")),
        Some("object") => {
            let mut properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
            schema.get("additionalProperties") != Some(&false.into())
                || schema.contains_key("patternProperties")
                || properties.any(|(_, inner)| is_open(Some(inner)))
        }
        _ => true,
    };
    match (schema.get("type"), schema.get("anyOf").or(schema.get("oneOf"))) {
        (Some(Value::Array(types)), _) => types.iter().any(type_allows_it),
        (Some(name), _) => type_allows_it(name),
        (None, Some(Value::Array(choices))) => choices.iter().any(|choice| is_open(Some(choice))),
        (None, _) => true,
    }
}

impl<'de> Deserialize<'de> for Param {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Shown {
            from: String,
            field: Option<String>,
        }

        let table = Map::deserialize(deserializer)?;
        if !table.contains_key("from") {
            return Ok(Self::Schema(table));
        }
        let Shown { from, field } = Shown::deserialize(table).map_err(D::Error::custom)?;
        Ok(Self::Shown { from, field })
    }
}
