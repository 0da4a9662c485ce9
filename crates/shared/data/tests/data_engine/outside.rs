//! Public test files.

use std::{env, fs, path::PathBuf};

use handoff_schemas::data::Format;
use serde_json::{Map, Value, json};

use crate::Trial;

fn files(variable: &str, extension: &str) -> Vec<PathBuf> {
    let folder = env::var_os(variable).expect(variable);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    assert!(!paths.is_empty());
    paths
}

#[test]
#[ignore = "needs csv-spectrum, by Max Ogden and contributors, in HANDOFF_CSV_SUITE"]
fn every_file_of_csv_spectrum_reads_correctly() {
    for path in files("HANDOFF_CSV_SUITE", "csv") {
        let wanted: Value = serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let fields: Map<_, _> = wanted[0]
            .as_object()
            .unwrap()
            .keys()
            .map(|key| (key.clone(), json!({ "type": "string" })))
            .collect();
        let rows = Trial { format: Format::Json, ..Trial::new(fields.into(), json!([])) }
            .rows("in.csv", fs::read(&path).unwrap());
        assert_eq!(serde_json::from_str::<Value>(&rows).unwrap(), wanted, "{path:?}");
    }
}

#[test]
#[ignore = "needs JSONTestSuite, by Nicolas Seriot, in HANDOFF_JSON_SUITE"]
fn a_field_takes_json_and_nothing_else() {
    let trial = Trial::new(json!({ "v": {} }), json!([]));
    for path in files("HANDOFF_JSON_SUITE", "json") {
        let name = path.file_name().unwrap().to_string_lossy();
        // The first row teaches the fast path its layout.
        let text = [br#"[{"v":0},{"v":"#, &*fs::read(&path).unwrap(), b"}]"].concat();
        let is_taken = trial.run(&[("in.json", &text)]).is_ok();
        if !name.starts_with("i_") {
            assert_eq!(is_taken, name.starts_with("y_") && !name.contains("duplicated_key"), "{name}");
        }
    }
}
