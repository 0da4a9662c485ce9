//! `[judge]`: a model that reads each block beside its passages, and may flag it.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::json;

use super::Model;

/// In a job file, the model's keys and `prompt` are in one table.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Judge {
    pub model: Model,
    pub prompt: Option<String>,
}

impl JsonSchema for Judge {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Judge".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let prompt = json!({ "description": "What else the judge should look for.", "type": "string" });
        let mut schema = Model::json_schema(generator);
        let providers = schema.get_mut("oneOf").and_then(|providers| providers.as_array_mut());
        for provider in providers.into_iter().flatten() {
            provider["properties"]["prompt"] = prompt.clone();
        }
        schema
    }
}
