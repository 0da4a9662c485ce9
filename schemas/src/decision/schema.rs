//! The JSON Schema of the model's first reply, made from the job.
//!
//! It asks only what the job leaves open. Every object is closed and every property required, which is
//! the form that model services accept.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{items, shown::shown_values};
use crate::{
    check::{Inputs, TAG_CHARS_MAX, TITLE_CHARS_MAX},
    job::{Artifact, Bounds, Job, Outline, Param, Sources, Step, TextRules},
    plan::AlreadyDone,
};

/// Fails if a step that must run draws on an input that offers it no value.
pub fn schema(job: &Job, inputs: &Inputs) -> Result<Value, String> {
    schema_without(&AlreadyDone::new(), job, inputs)
}

/// As [`schema`], for items that are offered again.
pub fn schema_without(done: &AlreadyDone, job: &Job, inputs: &Inputs) -> Result<Value, String> {
    // Models write fields in this order, and decide better after giving their reason.
    let mut fields = vec![("reason", json!({ "type": "string", "description": "Why, in one sentence." }))];
    if job.actions.len() > 1 {
        fields.push(("action", json!({ "type": "string", "enum": job.actions })));
    }

    let texts = job.artifacts.iter().filter(|(name, _)| job.each(name).is_none());
    let content: Vec<_> =
        texts.filter_map(|(name, text)| Some((&**name, content(text, job.text_rules(name))?))).collect();
    if !content.is_empty() {
        fields.push(("content", closed_object(content)));
    }

    let mut kinds = Vec::new();
    let mut least = 0;
    let mut most = 0;
    for open in job.steps.iter().filter(|step| step.leaves_a_choice()) {
        kinds.extend(step(job, open, inputs, done)?);
        least += items::times_left(open, done).least();
        most += open.times().most();
    }
    if !kinds.is_empty() {
        let items = if kinds.len() == 1 { kinds.remove(0) } else { json!({ "anyOf": kinds }) };
        fields
            .push(("steps", json!({ "type": "array", "items": items, "minItems": least, "maxItems": most })));
    }
    Ok(closed_object(fields))
}

/// Whether a [`schema`] asks for anything but the reason.
pub fn leaves_a_choice(schema: &Value) -> bool {
    schema["properties"].as_object().is_some_and(|fields| fields.len() > 1)
}

pub fn closed_object(fields: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Value {
    let properties: Map<_, _> = fields.into_iter().map(|(name, schema)| (name.into(), schema)).collect();
    let required: Vec<_> = properties.keys().collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn array(items: Value, count: Bounds) -> Value {
    json!({ "type": "array", "items": items, "minItems": count.least(), "maxItems": count.most() })
}

fn content(artifact: &Artifact, rules: &TextRules) -> Option<Value> {
    let limits = artifact.limits();
    // A model that only quotes is asked for no word of its own.
    let is_quoted = rules.sources == Sources::Quoted;
    let mut fields = Vec::new();
    if artifact.is_article() && rules.title.is_none() {
        let title = if is_quoted {
            json!({ "type": "string", "description": "The id of the passage that serves as the title." })
        } else {
            json!({ "type": "string", "maxLength": TITLE_CHARS_MAX })
        };
        fields.push(("title", title));
    }
    if limits.language.is_none() && !is_quoted {
        fields.push(("language", json!({ "type": "string", "description": "A code such as en or es." })));
    }
    if artifact.is_article() && rules.asks_for_tags(limits) {
        let tag = match &limits.tags.allowed {
            Some(allowed) => json!({ "type": "string", "enum": allowed }),
            None => json!({ "type": "string", "maxLength": TAG_CHARS_MAX }),
        };
        fields.push(("tags", array(tag, limits.tags.count())));
    }
    if artifact.is_article()
        && !is_quoted
        && matches!(limits.outline, Outline::Chosen(_))
        && limits.outline.count().most() > 0
    {
        let heading = json!({ "type": "string", "description": "A Markdown heading, such as ## Summary" });
        fields.push(("outline", array(heading, limits.outline.count())));
    }
    if fields.is_empty() { None } else { Some(closed_object(fields)) }
}

/// `None` when the step is optional and the inputs give it nothing to act on.
fn step(job: &Job, step: &Step, inputs: &Inputs, done: &AlreadyDone) -> Result<Option<Value>, String> {
    let mut params = Vec::new();
    for (name, param) in step.params.iter().filter(|(_, param)| param.fixed().is_none()) {
        let schema = match param {
            Param::Schema(schema) => Value::Object(schema.clone()),
            Param::Shown { from, field } => {
                let own_done =
                    items::done_by(step, done).iter().filter(|_| job.item_param(step) == Some(name));
                let mut seen: HashSet<_> = own_done.map(Value::to_string).collect();
                let mut values = shown_values(from, field.as_deref(), inputs)?;
                values.retain(|value| seen.insert(value.to_string()));
                match (values.is_empty(), items::times_left(step, done).least()) {
                    (false, _) => json!({ "enum": values }),
                    (true, 0) => return Ok(None),
                    (true, _) => {
                        return Err(format!("`{from}` has no value for `{name}` of step `{}`", step.id));
                    }
                }
            }
        };
        params.push((&**name, schema));
    }
    let mut fields = vec![("id", json!({ "type": "string", "enum": [step.id] }))];
    if step.to.len() > 1 {
        fields.push(("to", json!({ "type": "string", "enum": step.to })));
    }
    if !params.is_empty() {
        fields.push(("params", closed_object(params)));
    }
    Ok(Some(closed_object(fields)))
}
