use std::fs;

use handoff_schemas::{Digest, data::SkillFile, json};
use handoff_test_support::{MessageTable, assert_snapshot, repository};
use serde_json::json;

use crate::{APPLY, LEARN, PIPELINE, SKILL, copy_of, files_in_out, run_with_flags, tidy_items_home};

#[test]
fn the_commands_of_the_manual_run() {
    let (home, page) = (tidy_items_home(), fs::read_to_string(repository().join("docs/data.md")).unwrap());
    let commands = page.split("```sh run\n").nth(1).unwrap().split("```").next().unwrap();
    let statuses: Vec<_> = commands.lines().map(|command| home.shell(command).status()).collect();
    assert_eq!(statuses, ["finished", "finished", "finished", "published"]);
    assert_eq!(home.read("out/rows.csv"), "id,label,on_hand\nA1,First item,12\n007,Second item,0\n");
    assert_eq!(
        home.names("skills"),
        ["match-stock.json", "tidy-items.json"],
        "the stored skill is the program's"
    );
}

#[test]
fn the_report_says_what_was_read_run_checked_and_written() {
    let home = tidy_items_home();
    let output = home.shell(APPLY).assert_status("finished");
    assert_snapshot!(output.stderr, @"rows: 3, issues: 0. Checked: their shape. Not checked: whether they are right");
    assert_eq!(home.json("out/output.json"), home.json("data/tidy.expected.json"));
    let report = home.json("out/report.json");
    assert_eq!([&report["route"], &report["verification"]], ["apply", "schema"]);
    assert_eq!(report["inputs"][0]["sha256"], Digest::of(home.read("data/items.json")).to_string());
    assert_eq!(report["outputs"][0]["sha256"], Digest::of(home.read("out/output.json")).to_string());
    assert_eq!(report["steps"][0]["skill_sha256"], home.json(SKILL)["sha256"]);
    assert_eq!([&report["inputs"][0]["rows"], &report["rows"], &report["tokens"]["prompt"]], [3, 3, 0]);
    run_with_flags(&home, APPLY, "--expected data/tidy.expected.json").assert_status("finished");
    assert_eq!(home.json("out/report.json")["verification"], "expected");
}

#[test]
fn a_run_that_fails_leaves_only_its_report_and_other_peoples_files() {
    let home = tidy_items_home();
    run_with_flags(&home, APPLY, "--format jsonl").assert_status("finished");
    home.write("out/rows.csv", "not ours");
    let output = run_with_flags(&home, APPLY, "--input itmes=x").assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: nothing reads an input called `itmes`

    hint: did you mean `items`?
    ");
    let output = run_with_flags(&home, APPLY, "--expected out/rows.jsonl").assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: out/rows.jsonl is read by this run, and could be replaced by its output

    hint: give another --out
    ");
    assert_eq!(files_in_out(&home), "issues.jsonl report.json rows.csv rows.jsonl");

    home.edit("data/tidy.expected.json", "Third", "Last");
    let output =
        run_with_flags(&home, APPLY, "--expected data/tidy.expected.json").assert_status("invalid mismatch");
    assert_snapshot!(output.stderr, @r#"
    error[mismatch]: the output is not that of data/tidy.expected.json: rows 3 (expected 3), issues 0 (expected 0)
      missing: expected row 3: {"id":"C3","label":"Last item"}
      unexpected: output row 3: {"id":"C3","label":"Third item"}

    hint: hold these rows against the contract's rule, to see which side is wrong
    "#);
    assert_eq!(files_in_out(&home), "report.json rows.csv");
    assert_eq!(home.json("out/report.json")["verification"], "schema");

    home.write("data/items.json", "{\"code\":\"a\",\"name\":\"b\"}\n".repeat(30_000) + "{\"code\":\"a\"}");
    let output = home.shell(APPLY).assert_status("invalid bad_input");
    assert_snapshot!(output.stderr, @"
    error[bad_input]: data/items.json: row 30001 (line 30001): field `name`: it is required, and the row has no value for it

    hint: fix the row, or the contract if such a row is right
    ");
    assert_eq!(files_in_out(&home), "report.json rows.csv");
}

#[test]
fn a_killed_run_leaves_nothing_that_looks_finished_and_blocks_no_later_one() {
    let home = tidy_items_home();
    home.shell(APPLY).assert_status("finished");
    // Opening the pipe for writing returns only once the executor has opened it to read.
    let from_pipe = APPLY.replace("data/items.json", "pipe");
    let output = home.shell(&format!(
        "mkfifo pipe; {from_pipe} & exec 3>pipe; {APPLY}; code=$?; kill -9 $!; wait; exit $code"
    ));
    output.assert_status("deferred locked");
    assert_eq!(home.names("out"), [""; 0]);
    home.shell(APPLY).assert_status("finished");
    assert_eq!(files_in_out(&home), "output.json report.json");
}

#[test]
fn an_edited_skill_or_contract_is_not_trusted() {
    let contract = "contracts/tidy-items.json";
    let mut messages = MessageTable::default();
    for (file, from, to) in [
        (SKILL, "trim(name)", "if(code == 'A1', 'x', trim(name))"),
        (SKILL, "lamp", "lump"),
        (contract, "Other fields", "All other fields"),
        (contract, r#""version": 1"#, r#""version": 2"#),
        (contract, "rename", "relabel"),
    ] {
        let home = tidy_items_home();
        home.edit(file, from, to);
        let output = home.shell(APPLY).assert_status("stopped no_skill");
        messages.add(format!("{file}: {from} => {to}"), &output);
        assert_eq!(files_in_out(&home), "report.json");
    }
    assert_snapshot!(messages);
}

#[test]
fn a_skill_with_a_mended_hash_must_still_pass_its_cases() {
    let forged = |edit: fn(&mut SkillFile), from: &str| {
        let home = tidy_items_home();
        let mut skill: SkillFile = json::read(home.read(SKILL).replace(from, "name").as_bytes()).unwrap();
        edit(&mut skill);
        skill.sha256 = skill.digest();
        home.write(SKILL, json::pretty(&skill));
        home.shell(APPLY).assert_status("stopped no_skill")
    };
    let output = forged(|_| {}, "trim(name)");
    assert_snapshot!(output.stderr, @r#"
    error[no_skill]: no skill matches `tidy-items` (family `rename`, version 1)
      skills/tidy-items.json is not trusted: it fails a case: the output is not that of plain/expected.jsonl: rows 2 (expected 2), issues 0 (expected 0)
      missing: expected row 1: {"id":"K7","label":"Oak  shelf"}
      unexpected: output row 1: {"id":"K7","label":"  Oak  shelf "}

    hint: admit one with `planner data learn tidy-items --cases DIR`
    "#);
    let output = forged(|skill| skill.cases.truncate(1), "name");
    assert_snapshot!(output.stderr, @"
    error[no_skill]: no skill matches `tidy-items` (family `rename`, version 1)
      skills/tidy-items.json is not trusted: a skill needs at least 2 different cases with rows, and has 1

    hint: admit one with `planner data learn tidy-items --cases DIR`
    ");
}

#[test]
fn an_editors_line_endings_are_no_edit() {
    let home = tidy_items_home();
    for file in [SKILL, "contracts/tidy-items.json"] {
        home.write(file, format!("\u{feff}{}", home.read(file).replace('\n', "\r\n")));
    }
    home.shell(APPLY).assert_status("finished");
}

#[test]
fn two_skills_stop_the_run_and_admitting_one_retires_the_rest() {
    let home = tidy_items_home();
    home.write("skills/copy.json", home.read(SKILL));
    let output = home.shell(APPLY).assert_status("stopped ambiguous_skill");
    assert_snapshot!(output.stderr, @"
    error[ambiguous_skill]: 2 skills match `tidy-items` (family `rename`, version 1): skills/copy.json, skills/tidy-items.json

    hint: keep one, and move the others away
    ");
    home.edit("programs/tidy-items.json", "trim(name)", "trim(trim(name))");
    run_with_flags(&home, LEARN, "--program programs/tidy-items.json").assert_status("finished");
    assert_eq!(home.names("skills/retired").len(), 2);
    home.shell(APPLY).assert_status("finished");
}

#[test]
fn a_wrong_candidate_or_too_few_cases_admit_nothing() {
    let (home, learn) = (tidy_items_home(), format!("{LEARN} --program programs/tidy-items.json"));
    let before = home.read(SKILL);
    home.edit("programs/tidy-items.json", "trim(", "squish(");
    let output = home.shell(&learn).assert_status("invalid not_admitted");
    assert_snapshot!(output.stderr, @r#"
    error[not_admitted]: programs/tidy-items.json: it fails a case: the output is not that of plain/expected.jsonl: rows 2 (expected 2), issues 0 (expected 0)
      missing: expected row 1: {"id":"K7","label":"Oak  shelf"}
      unexpected: output row 1: {"id":"K7","label":"Oak shelf"}

    hint: hold these rows against the contract's rule, to see which side is wrong
    "#);
    home.edit("programs/tidy-items.json", "squish(", "abs(");
    let output = home.shell(&learn).assert_status("invalid not_admitted");
    assert_snapshot!(output.stderr, @"
    error[not_admitted]: programs/tidy-items.json: step 1: field `label` = abs(name): `abs` needs a number, and is given text; convert it with `number`, or join texts with `concat`

    hint: fix it; docs/skills.md defines the language
    ");
    home.shell("cd cases/tidy-items && rm -r spreadsheet && cp -r plain again");
    let output = home.shell(&learn).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: cases/tidy-items: a skill needs at least 2 different cases with rows, and has 1

    hint: give each case a folder that holds `items`, `expected`, each ending in .json, .jsonl or .csv
    ");
    assert_eq!(home.read(SKILL), before);
}

#[test]
fn issues_stop_a_pipeline_unless_they_are_carried_dropped_or_wired() {
    let (home, file) = (tidy_items_home(), "pipelines/stocked.json");
    home.shell(PIPELINE).assert_status("finished");
    assert_eq!(home.json("out/output.json")["issues"][0]["record"]["id"], "C3");
    home.edit(file, "carry", "drop");
    home.shell(PIPELINE).assert_status("finished");
    assert_eq!(
        (&home.json("out/output.json")["issues"], &home.json("out/report.json")["steps"][1]["issues"]),
        (&json!([]), &json!(1))
    );
    home.edit(file, r#", "issues": "drop""#, "");
    let output = home.shell(PIPELINE).assert_status("invalid too_many_issues");
    assert_snapshot!(output.stderr, @r#"
    error[too_many_issues]: step `match`: nothing takes its issues, and it reported 1. The first: tidy.rows: row 3: "not in the stock file"

    hint: fix the data, wire `match.issues` to an input, or add "issues": "carry" or "drop"
    "#);
    assert_eq!(home.json("out/report.json")["steps"].as_array().unwrap().len(), 1);
    assert_eq!(files_in_out(&home), "report.json");

    let contract = home
        .read("contracts/tidy-items.json")
        .replace("\"code\"", "\"step\"")
        .replace("\"name\"", "\"reason\"");
    home.write("contracts/reasons.json", contract);
    home.write("program.json", r#"{"from": "items", "steps": [{"map": {"id": "step", "label": "reason"}}]}"#);
    for case in ["a", "b"] {
        home.write(&format!("more/{case}/items.csv"), format!("step,reason\n{case},why"));
        home.write(&format!("more/{case}/expected.csv"), format!("id,label\n{case},why"));
    }
    home.shell("planner data learn reasons --cases more --program program.json").assert_status("finished");
    home.edit(
        file,
        "\n  ]",
        r#", {"id": "last", "contract": "reasons", "inputs": {"items": "match.issues"}}]"#,
    );
    home.shell(PIPELINE).assert_status("finished");
    assert_eq!(
        home.json("out/output.json")["rows"],
        json!([{ "id": "match", "label": "not in the stock file" }])
    );
}

#[test]
fn a_pipeline_that_cannot_work_is_refused_before_any_step_runs() {
    let mut messages = MessageTable::default();
    for (from, to) in [
        ("tidy.rows", "tidy.issues"),
        ("tidy.rows", "tiddy.rows"),
        ("tidy.rows", "input.items"),
        (r#""input.stock""#, r#""tidy.rows""#),
        (r#", "stock": "input.stock""#, ""),
        (r#""id": "match""#, r#""id": "tidy""#),
    ] {
        let home = tidy_items_home();
        home.edit("pipelines/stocked.json", from, to);
        let output = home.shell(PIPELINE).assert_status("error bad_pipeline");
        messages.add(format!("{from} => {to}"), &output);
        assert!(!home.path("out").exists());
    }
    assert_snapshot!(messages);
}

#[test]
fn the_ten_cleaning_skills_are_their_programs_and_pass_their_cases() {
    let home = copy_of("cleaning");
    let (tasks, stored) = (home.names("cases"), home.names("skills"));
    assert_eq!(tasks.len(), 10);
    for task in tasks {
        home.shell(&format!("planner data learn {task} --cases cases/{task} --program programs/{task}.json"))
            .assert_status("finished");
    }
    assert_eq!(home.names("skills"), stored);
}
