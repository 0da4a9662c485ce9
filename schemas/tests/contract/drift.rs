use std::{env, fs, path::Path};

use handoff_schemas::{json, json_schema};

#[test]
fn the_json_schemas_are_those_of_the_types() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (file, schema) in json_schema::all() {
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(folder.join(file), json::pretty(&schema)).unwrap();
        }
        let stored = json::parse(&fs::read(folder.join(file)).unwrap()).unwrap();
        assert!(stored == json::to_value(&schema), "{file} has drifted; run this test with UPDATE_SCHEMAS=1");
    }
    let stored = fs::read_dir(folder)
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().path().extension().is_some_and(|e| e == "json"));
    assert_eq!(stored.count(), json_schema::all().len());
}

#[test]
fn the_operators_pages_explain_every_code() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let page = ["3am.md", "data.md"].map(|page| fs::read_to_string(docs.join(page)).unwrap()).concat();
    let (_, line) = json_schema::all().into_iter().find(|(file, _)| *file == "line.schema.json").unwrap();
    for code in json::to_value(&line)["$defs"]["Code"]["enum"].as_array().unwrap() {
        assert!(page.contains(&format!("`{}`", code.as_str().unwrap())), "{code}");
    }
}
