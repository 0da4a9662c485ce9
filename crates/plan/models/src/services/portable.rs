//! The part of a JSON Schema that OpenAI, Anthropic, Ollama and llama.cpp accept.
//!
//! That is closed objects with every property required, arrays, scalars, `enum` and bare `anyOf`. What is
//! left out is stated in the prompt and checked when the reply comes back.

use serde_json::{Map, Value, json};

/// OpenAI's limit, for all the enums of a schema together.
const ENUM_VALUES_MAX: usize = 1000;
/// llama.cpp spells a bound out as that many rules.
const SIZE_BOUND_MAX: u64 = 1000;

/// Anthropic and OpenAI's fine-tuned models refuse bounds on size. Small models need them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SizeBounds {
    Kept,
    Dropped,
}

/// `None` if the schema has a shape, such as an open object, that the subset would narrow.
pub fn portable(schema: &Value, bounds: SizeBounds) -> Option<Value> {
    rewrite(schema, bounds, &mut { ENUM_VALUES_MAX })
}

fn rewrite(schema: &Value, bounds: SizeBounds, enum_room: &mut usize) -> Option<Value> {
    let schema = schema.as_object()?;
    if !schema.contains_key("type")
        && let Some(choices) = schema.get("anyOf").or(schema.get("oneOf"))
    {
        let choices: Option<Vec<_>> =
            choices.as_array()?.iter().map(|choice| rewrite(choice, bounds, enum_room)).collect();
        return Some(json!({ "anyOf": choices? }));
    }

    let only = schema.get("const").map(std::slice::from_ref);
    let listed = only.or_else(|| schema.get("enum")?.as_array().map(Vec::as_slice));
    let kind = schema.get("type").and_then(Value::as_str).or_else(|| common_type(listed?))?;
    let mut kept = json!({ "type": kind });
    match kind {
        "object" => {
            let properties = schema.get("properties")?.as_object()?;
            let required = schema.get("required")?.as_array()?;
            if required.len() != properties.len() {
                return None;
            }
            let rewritten = properties
                .iter()
                .map(|(name, inner)| Some((name.clone(), rewrite(inner, bounds, enum_room)?)));
            kept["properties"] = rewritten.collect::<Option<Map<_, _>>>()?.into();
            kept["required"] = required.clone().into();
            kept["additionalProperties"] = false.into();
        }
        "array" => kept["items"] = rewrite(schema.get("items")?, bounds, enum_room)?,
        _ => {
            if let Some(values) = listed.filter(|values| values.len() <= *enum_room) {
                *enum_room -= values.len();
                kept["enum"] = values.into();
            }
        }
    }
    // Not `maxLength`, which would cut a text in mid-word.
    if bounds == SizeBounds::Kept {
        for bound in ["minItems", "maxItems", "minLength"] {
            let size = schema.get(bound).and_then(Value::as_u64);
            super::set(&mut kept, bound, size.filter(|size| *size <= SIZE_BOUND_MAX));
        }
    }
    super::set(&mut kept, "description", schema.get("description").cloned());
    Some(kept)
}

fn common_type(values: &[Value]) -> Option<&'static str> {
    let all = |is: fn(&Value) -> bool| values.iter().all(is);
    let types = [
        ("string", all(Value::is_string)),
        ("integer", all(|value| value.is_i64() || value.is_u64())),
        ("number", all(Value::is_number)),
        ("boolean", all(Value::is_boolean)),
    ];
    types.into_iter().find_map(|(name, fits)| fits.then_some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_dropped_and_bare_enums_get_a_type() {
        let whole = json!({ "type": "array", "maxItems": 3, "items": { "oneOf": [{ "enum": [1, 2] }, { "type": "string", "maxLength": 9 }] } });
        let sent = json!({ "type": "array", "items": { "anyOf": [{ "type": "integer", "enum": [1, 2] }, { "type": "string" }] } });
        assert_eq!(portable(&whole, SizeBounds::Dropped), Some(sent));
        assert_eq!(portable(&whole, SizeBounds::Kept).unwrap()["maxItems"], 3);
    }

    #[test]
    fn an_enum_too_long_to_send_becomes_its_type() {
        let values: Vec<_> = (0..=ENUM_VALUES_MAX).collect();
        assert_eq!(
            portable(&json!({ "enum": values }), SizeBounds::Kept),
            Some(json!({ "type": "integer" }))
        );
    }

    #[test]
    fn a_shape_outside_the_subset_is_not_narrowed() {
        let optional =
            json!({ "type": "object", "properties": { "a": { "type": "string" } }, "required": [] });
        for schema in
            [optional, json!({ "type": "object" }), json!({ "$ref": "#" }), json!({ "enum": [1, "a"] })]
        {
            assert_eq!(portable(&schema, SizeBounds::Kept), None, "{schema}");
        }
    }
}
