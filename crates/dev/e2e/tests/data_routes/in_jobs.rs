use handoff_test_support::{MessageTable, RUN, Server, TestHome, assert_snapshot};

use crate::tidy_items_home;

const JOB: &str = "jobs/digest.toml";

/// With no prompt, and a model that fails if it is asked.
fn job() -> TestHome {
    let home = tidy_items_home();
    home.write(
        JOB,
        r#"review = "none"
model = { provider = "command", argv = ["false"] }
inputs.export.file = "data/items.json"
inputs.stock.file = "data/stock.csv"
artifacts.clean = { kind = "data", pipeline = "stocked", inputs.items = "export", format = "csv-exact", max_issues = 1 }
destinations.table = { kind = "command", argv = ["tee", "loaded"] }
steps = [{ id = "load", to = "table", send = "clean.rows" }]
"#,
    );
    home
}

#[test]
fn a_job_seals_and_sends_its_rows_with_no_model() {
    let home = job();
    home.edit("data/items.json", "  First", "=First");
    home.plan().assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/transcript.jsonl")), "");
    assert!(home.read(&format!("{RUN}/SHA256SUMS")).contains("clean.issues.csv"));
    home.write("data/items.json", "[]");
    home.run().assert_status("published");
    assert_eq!(home.read("loaded"), "id,label,on_hand\nA1,=First item,12\n007,Second item,0\n");
}

#[test]
fn with_no_steps_the_rows_are_sent() {
    let home = job();
    home.edit(JOB, "steps =", "# steps =");
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    assert!(home.read("loaded").starts_with("id,label,on_hand\n"));
}

#[test]
fn bad_data_is_not_sealed_and_costs_no_model_call() {
    let mut messages = MessageTable::default();
    for (file, from, to, status) in [
        (JOB, "max_issues = 1", "max_issues = 0", "invalid too_many_issues"),
        ("data/stock.csv", "12", "-12", "invalid bad_input"),
        (JOB, "inputs.stock.file", "inputs.stock.max_bytes = 16\ninputs.stock.file", "failed input_failed"),
        (JOB, r#"inputs.items = "export", "#, "", "error bad_job"),
        ("skills/match-stock.json", "== null", "!= null", "stopped no_skill"),
    ] {
        let (home, server) = (job(), Server::start(|_| handoff_test_support::Reply::text(500, "")));
        let model = format!(
            "prompt = 'Load?'\nmodel = {{ provider = 'openai', name = 'm', base_url = '{}' }} #",
            server.url
        );
        home.edit(JOB, "model =", &model);
        home.edit(file, from, to);
        let output = home.plan().assert_status(status);
        messages.add(format!("{file}: {from} => {to}"), &output);
        assert!(server.requests().is_empty() && !home.path(RUN).exists());
    }
    assert_snapshot!(messages);
}

#[test]
fn an_empty_input_may_be_a_skip() {
    let home = job();
    home.edit(
        JOB,
        "inputs.stock.file",
        "inputs.stock.skip_if_empty = true\ninputs.stock.optional = true\ninputs.stock.file",
    );
    home.shell("rm data/stock.csv");
    home.plan().assert_status("sealed");
    home.run().assert_status("skipped");
}

#[test]
fn the_executor_holds_sealed_data_against_its_report_and_todays_job() {
    for (file, from, to, status) in [
        (format!("{RUN}/clean.rows.csv"), "12", "13", "refused violates_plan"),
        (format!("{RUN}/inputs/export.txt"), "A1", "A2", "refused violates_plan"),
        (JOB.into(), "max_issues = 1", "max_issues = 0", "refused job_changed"),
        (JOB.into(), "csv-exact", "csv", "refused job_changed"),
        (JOB.into(), "clean.rows", "clean.issues", "refused job_changed"),
        (JOB.into(), "max_issues = 1", "max_issues = 2", "published"),
    ] {
        let home = job();
        home.plan().assert_status("sealed");
        home.edit(&file, from, to);
        home.reseal(RUN);
        home.run().assert_status(status);
        assert_eq!(home.path("loaded").exists(), status == "published");
    }
}

#[test]
fn a_job_that_misnames_its_data_is_refused() {
    let mut messages = MessageTable::default();
    for (from, to) in [
        (r#""clean.rows""#, r#""clean""#),
        ("clean.rows", "clean.lines"),
        (r#"pipeline = "stocked", "#, ""),
        (r#"items = "export""#, r#"items = "exprot""#),
    ] {
        let home = job();
        home.edit(JOB, from, to);
        let output = home.plan().assert_status("error bad_job");
        messages.add(format!("{from} => {to}"), &output);
    }
    assert_snapshot!(messages);
}
