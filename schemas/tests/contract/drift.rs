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

#[test]
fn the_tests_and_paths_that_the_architecture_and_the_threat_model_cite_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let sources =
        ["schemas", "planner", "executor", "crates"].map(|folder| rust_under(&root.join(folder))).concat();
    for page in ["ARCHITECTURE.md", "docs/threats.md"] {
        let text = fs::read_to_string(root.join(page)).unwrap();
        let cited: Vec<_> = text.lines().flat_map(|line| line.split('`').skip(1).step_by(2)).collect();
        let tests: Vec<_> = cited.iter().filter(|word| word.matches('_').count() > 2).collect();
        assert!(!tests.is_empty(), "{page} cites no test");
        for test in tests {
            assert!(sources.contains(&format!("fn {test}(")), "{page}: there is no test {test}");
        }
        let is_path = |word: &&&str| {
            ["schemas/", "planner/", "executor/", "crates/", "docs/"].iter().any(|top| word.starts_with(top))
        };
        for path in cited.iter().filter(is_path) {
            assert!(root.join(path).exists(), "{page}: there is no {path}");
        }
    }
}

fn rust_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| rust_under(&entry.path())).collect(),
        Err(_) if path.extension().is_some_and(|ending| ending == "rs") => {
            fs::read_to_string(path).unwrap_or_default()
        }
        Err(_) => String::new(),
    }
}
