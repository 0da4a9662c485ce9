use std::{env, fs};

use handoff_schemas::{json, json_schema};
use handoff_test_support::repository;
use serde_json::Value;

#[test]
fn the_reference_is_that_of_the_code() {
    for (name, text) in handoff_manual::reference() {
        let path = repository().join("docs/reference").join(&name);
        if env::var_os("UPDATE_REFERENCE").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == text,
            "{name} has drifted; run this with UPDATE_REFERENCE=1"
        );
    }
}

fn keys(schema: &Value) -> Vec<String> {
    match schema {
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        Value::Object(members) => {
            let own = schema["properties"]
                .as_object()
                .into_iter()
                .flat_map(|properties| properties.keys().cloned());
            own.chain(members.values().flat_map(keys)).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn the_reference_leaves_out_no_key() {
    let (_, page) = handoff_manual::reference().into_iter().find(|(name, _)| name == "job-keys.md").unwrap();
    let in_code = page.split('`').skip(1).step_by(2);
    let words: Vec<_> =
        in_code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    let schemas = json_schema::all()
        .into_iter()
        .filter(|(name, _)| ["job.schema.json", "handoff.schema.json"].contains(name));
    let keys: Vec<_> = schemas.flat_map(|(_, schema)| keys(&json::to_value(&schema))).collect();
    assert!(keys.len() > 100);
    assert_eq!(keys.iter().find(|key| !words.contains(&key.as_str())), None);
}
