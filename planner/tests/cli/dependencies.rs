//! The executor cannot call a model, and the planner cannot publish: the code is not in them.

use std::{collections::BTreeSet, process::Command};

use handoff_test_support::repository;
use serde_json::Value;

/// Every crate of the workspace is in one list, so that a new one cannot slip past unjudged.
const PLANNER_ONLY: [&str; 5] =
    ["handoff-planner", "handoff-planning", "handoff-models", "handoff-engine", "handoff-inputs"];
const EXECUTOR_ONLY: [&str; 6] = [
    "handoff-pages",
    "handoff-watch",
    "handoff-executor",
    "handoff-execution",
    "handoff-destinations",
    "handoff-ledger",
];
const SHARED: [&str; 12] = [
    "handoff-data",
    "handoff-review",
    "handoff-schedule",
    "handoff-ticks",
    "handoff-schemas",
    "handoff-disk",
    "handoff-home",
    "handoff-http",
    "handoff-process",
    "handoff-protocol",
    "handoff-store",
    "handoff-terminal",
];
/// Parts of the names of outside crates that run or call models, and of those that publish or reach the ledger.
const MODEL_WORDS: [&str; 12] = [
    "candle",
    "rten",
    "llguidance",
    "toktrie",
    "tokenizers",
    "safetensors",
    "hf-hub",
    "llama",
    "onnx",
    "openai",
    "anthropic",
    "genai",
];
const DESTINATION_WORDS: [&str; 6] =
    ["postgres", "lettre", "octocrab", "mastodon", "atrium", "standardwebhooks"];

fn metadata() -> Value {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "metadata",
        "--format-version=1",
        "--locked",
        "--all-features",
        "--filter-platform=host-tuple",
    ]);
    let output = cargo.current_dir(repository()).output().expect("cargo starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).expect("cargo prints JSON")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The names of all that is built into a package: everything it reaches but through dev-dependencies.
fn tree(metadata: &Value, root: &str) -> BTreeSet<String> {
    let package = |key: &str, value: &Value| {
        items(&metadata["packages"]).find(|package| package[key] == *value).expect("a known package")
    };
    let (mut reached, mut to_visit) = (Vec::new(), vec![&package("name", &root.into())["id"]]);
    while let Some(id) = to_visit.pop() {
        if !reached.contains(&id) {
            reached.push(id);
            let node = items(&metadata["resolve"]["nodes"])
                .find(|node| node["id"] == *id)
                .expect("a resolved package");
            let built_in = items(&node["deps"])
                .filter(|dependency| items(&dependency["dep_kinds"]).any(|kind| kind["kind"] != "dev"));
            to_visit.extend(built_in.map(|dependency| &dependency["pkg"]));
        }
    }
    reached.iter().filter_map(|id| package("id", id)["name"].as_str()).map(str::to_owned).collect()
}

fn intruders(tree: &BTreeSet<String>, own: &[&str], words: &[&str]) -> Vec<String> {
    let intrudes = |name: &&String| match name.starts_with("handoff-") {
        true => !own.contains(&name.as_str()) && !SHARED.contains(&name.as_str()),
        false => words.iter().any(|word| name.contains(word)),
    };
    tree.iter().filter(intrudes).cloned().collect()
}

#[test]
fn neither_binary_holds_the_others_code() {
    let metadata = metadata();
    let (planner, executor) = (tree(&metadata, "handoff-planner"), tree(&metadata, "handoff-executor"));
    assert_eq!(intruders(&executor, &EXECUTOR_ONLY, &MODEL_WORDS), [""; 0], "model code in the executor");
    assert_eq!(
        intruders(&planner, &PLANNER_ONLY, &DESTINATION_WORDS),
        [""; 0],
        "destination code in the planner"
    );

    // The same rules, held against the wrong binary, must find what they are there to find.
    let found = intruders(&planner, &EXECUTOR_ONLY, &MODEL_WORDS);
    assert!(
        ["handoff-models", "candle-core"].iter().all(|name| found.contains(&(*name).to_owned())),
        "{found:?}"
    );
    assert!(
        intruders(&executor, &PLANNER_ONLY, &DESTINATION_WORDS).contains(&"handoff-destinations".to_owned())
    );
}
