//! The values that a step's parameters may take.

use std::collections::BTreeMap;

use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value};

use super::shown::{shown_values, unmatched};
use crate::{
    Name,
    check::{Fault, Faults, Inputs, Rule},
    job::{Argv, Job, Param, Step},
    json,
    placeholder::{self, Placeholder, param_text},
    text::{quote, shorten},
};

/// Well under what Linux allows for one argument or variable, so that a sealed command can start.
const PARAMS_BYTES_MAX: usize = 64 << 10;

pub const KEYWORDS: &str = "type enum const description title default examples format pattern minLength \
    maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems contains \
    minContains maxContains minItems maxItems uniqueItems unevaluatedItems properties patternProperties \
    additionalProperties unevaluatedProperties propertyNames required dependentRequired dependentSchemas \
    minProperties maxProperties allOf anyOf oneOf not if then else deprecated";

pub fn unknown_keyword(schema: &Map<String, Value>) -> Option<&str> {
    let known = |key: &str| key.starts_with('$') || KEYWORDS.split_whitespace().any(|keyword| keyword == key);
    schema.keys().map(String::as_str).find(|key| !known(key))
}

pub fn validator(schema: &Map<String, Value>) -> Result<Validator, String> {
    jsonschema::options()
        .offline()
        .should_validate_formats(true)
        .with_pattern_options(PatternOptions::regex())
        .build(&Value::Object(schema.clone()))
        .map_err(|error| format!("not a JSON Schema: {error}"))
}

enum ParamRule {
    Among(Vec<Value>),
    Schema(Validator),
}

/// One step's rules, prepared once for all of its instances.
pub(super) struct ParamRules<'a> {
    step: &'a Step,
    job: &'a Job,
    rules: Vec<Result<ParamRule, String>>,
}

impl<'a> ParamRules<'a> {
    pub fn new(step: &'a Step, job: &'a Job, inputs: &Inputs) -> Self {
        let rule = |param: &Param| match param {
            Param::Shown { from, field } => match shown_values(from, field.as_deref(), inputs)? {
                none if none.is_empty() => {
                    unmatched(param, inputs).map_or(Ok(ParamRule::Among(none)), |it| Err(it.cause))
                }
                values => Ok(ParamRule::Among(values)),
            },
            Param::Schema(schema) => validator(schema).map(ParamRule::Schema),
        };
        Self { step, job, rules: step.params.values().map(rule).collect() }
    }

    pub fn resolve(
        &self,
        chosen: &BTreeMap<Name, Value>,
        to: &Name,
        faults: &mut Faults,
    ) -> BTreeMap<Name, Value> {
        for stray in chosen.keys().filter(|name| !self.step.params.contains_key(*name)) {
            let message = format!("it has no parameter `{stray}`");
            faults.push(Fault::new(Rule::UnknownParam, message).in_field(format_args!("params.{stray}")));
        }
        let mut command_lines = self.job.destinations[to].command_lines();
        command_lines.extend(&self.step.when);
        let mut params = BTreeMap::new();
        for ((name, param), rule) in self.step.params.iter().zip(&self.rules) {
            let shown = if let Ok(ParamRule::Among(shown)) = rule { Some(shown) } else { None };
            let only_shown = shown.filter(|shown| shown.len() == 1).map(|shown| &shown[0]);
            let Some(value) = chosen.get(name).or(param.fixed()).or(only_shown) else {
                let why = match rule {
                    Ok(ParamRule::Among(shown)) => format!(", and its input shows {} values", shown.len()),
                    Ok(ParamRule::Schema(_)) => String::new(),
                    Err(cause) => format!(", and {cause}"),
                };
                let message = format!("the parameter `{name}` is missing{why}");
                faults.push(Fault::new(Rule::MissingParam, message).in_field(format_args!("params.{name}")));
                continue;
            };
            let text = param_text(value);
            let is_the_models_own = param.listed().is_none();
            let is_integer =
                matches!(param, Param::Schema(schema) if schema.get("type").is_some_and(|t| t == "integer"));
            let fault = match rule {
                Err(cause) => Some(cause.clone()),
                Ok(ParamRule::Among(shown)) if !shown.contains(value) => {
                    Some("it is not among the values shown".into())
                }
                Ok(ParamRule::Schema(schema)) if !schema.is_valid(value) => {
                    schema.validate(value).err().map(|error| shorten(&error.masked().to_string(), 200))
                }
                // JSON Schema takes 1.0 for an integer, but it would name a second effect beside that of 1.
                _ if is_integer && value.is_f64() => Some("write it with digits alone".into()),
                _ if text.contains('\0') => Some("it holds a NUL character".into()),
                _ if is_the_models_own
                    && text.starts_with('-')
                    && command_lines.iter().any(|argv| opens_an_argument(argv, name)) =>
                {
                    Some("it starts with `-`, so the command would read it as an option".into())
                }
                _ => None,
            };
            if let Some(fault) = fault {
                let message = format!("`{name}` cannot be {}: {fault}", quote(&text));
                faults.push(Fault::new(Rule::ParamValue, message).in_field(format_args!("params.{name}")));
            }
            params.insert(name.clone(), value.clone());
        }
        if json::line(&params).len() > PARAMS_BYTES_MAX {
            let message =
                format!("its parameters are larger than the limit of {} KiB", PARAMS_BYTES_MAX >> 10);
            faults.push(Fault::new(Rule::ParamsSize, message).in_field("params"));
        }
        params
    }
}

/// Whether a parameter's value can begin an argument that the program may still take for an option.
fn opens_an_argument(argv: &Argv, name: &Name) -> bool {
    argv.iter().take_while(|word| *word != "--").any(|word| {
        // Placeholders before it may be filled with nothing.
        let mut literal_starts = 0;
        placeholder::find_in_argument(word).any(|(range, found)| {
            let is_leading = range.start == literal_starts;
            if is_leading {
                literal_starts = range.end;
            }
            is_leading && found == Placeholder::Param(name.clone())
        })
    })
}
