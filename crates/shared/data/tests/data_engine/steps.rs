use handoff_schemas::{Code, data::Format};
use handoff_test_support::assert_snapshot;
use serde_json::{Value, json};

use crate::Trial;

fn trial(steps: Value) -> Trial {
    Trial::new(json!({ "k": { "type": ["string", "null"] }, "n": { "type": ["number", "null"] } }), steps)
}

fn as_csv(trial: Trial) -> Trial {
    Trial { format: Format::CsvExact, ..trial }
}

#[test]
fn sorting_is_by_value_and_stable_with_nulls_last() {
    let input = "k,n\na,10\nb,\nc,-2\nd,9.5\ne,1e1\nf,-10\n";
    let sorted =
        |key| as_csv(trial(json!([{ "sort": [key] }, { "map": { "k": "k" } }]))).rows("in.csv", input);
    assert_eq!(sorted("n"), "k\nf\nc\nd\na\ne\nb\n");
    assert_eq!(sorted("n desc"), "k\na\ne\nd\nc\nf\nb\n");
}

#[test]
fn totals_pass_over_nulls() {
    let totals = json!({
        "rows": "count()", "some": "count(n)", "sum": "sum(n)", "min": "min(n)", "max": "max(n)",
        "first": "first(n)", "last": "last(n)", "all": "join(list(n), ' ')",
    });
    let rows = as_csv(trial(json!([{ "group": { "by": { "k": "k" }, "totals": totals } }])))
        .rows("in.csv", "k,n\nb,\nb,10\na,\nb,9.50\n,1\nb,\n");
    assert_eq!(
        rows,
        "k,rows,some,sum,min,max,first,last,all\nb,4,2,19.50,9.50,10,10,9.50,10 9.50\na,1,0,0,,,,,\"\"\n,1,1,1,1,1,1,1,1\n"
    );
}

#[test]
fn a_lookup_with_two_answers_is_never_guessed() {
    let lookup = |keep: Value| {
        as_csv(trial(
            json!([{ "lookup": { "in": "other", "on": { "k": "k" }, "take": { "n": "m" }, "keep": keep } }]),
        ))
        .with(
            "inputs/other",
            json!({ "properties": { "k": { "type": ["string", "null"] }, "m": { "type": "integer" } } }),
        )
        .run(&[("in.csv", b"k,n\na,0\n,0\n"), ("other.csv", b"k,m\na,1\n,5\n,6\na,1\na,2\n")])
    };
    assert_snapshot!(lookup(Value::Null).unwrap_err().message, @"other.csv: row 5: it has the same key as row 1, so the lookup has two answers");
    assert_eq!(lookup("first".into()).unwrap().rows, "k,n\na,1\n,\n");
    assert_eq!(lookup("last".into()).unwrap().rows, "k,n\na,2\n,\n");
}

#[test]
fn an_issue_names_its_record_even_after_a_sort() {
    let steps =
        json!([{ "sort": ["n"] }, { "issue": { "when": "k == 'a'", "reason": "why", "keep": true } }]);
    let made = trial(steps).run(&[("in.csv", b"k,n\n\na,2\nb,1\n")]).unwrap();
    assert_eq!(made.rows.lines().count(), 2);
    assert_eq!(
        made.issues,
        "{\"step\":\"test\",\"input\":\"in\",\"row\":1,\"reason\":\"why\",\"record\":{\"k\":\"a\",\"n\":2}}\n"
    );
}

#[test]
fn a_program_that_could_break_its_contract_is_refused() {
    let refusal = |trial: Trial| trial.compile().err().unwrap();
    let issue = json!([{ "issue": { "when": "n < 0", "reason": "negative" } }]);
    assert_snapshot!(refusal(trial(issue.clone()).with("issues", "none".into())), @"step 1: it reports issues, and the contract allows none");
    assert_snapshot!(refusal(trial(issue.clone()).with("records", "keep_all".into())), @"step 1: it changes the number of rows, and the contract's `records` is `keep_all`");
    assert!(trial(issue).with("records", "accounted".into()).compile().is_ok());
    for step in [
        json!({ "filter": "n > 0" }),
        json!({ "dedupe": { "by": ["k"] } }),
        json!({ "group": { "by": { "k": "k" } } }),
    ] {
        assert_snapshot!(refusal(trial(json!([step])).with("records", "accounted".into())), @"step 1: it changes the number of rows without reporting an issue, and the contract's `records` is `accounted`");
    }
    let giving = |output| refusal(trial(json!([])).with("output", output));
    assert_snapshot!(giving(json!({ "required": ["id"] })), @"the last step does not give the contract's output: it lacks `id`");
    assert_snapshot!(giving(json!({ "required": ["k"], "additionalProperties": false })), @"the last step does not give the contract's output: `n` is not one of its fields; end with a `map` to `k`");
    assert_snapshot!(giving(json!({ "properties": { "k": { "type": "integer" } } })), @"the last step does not give the contract's output: `k` is text, and must be a whole number");
    assert_snapshot!(refusal(trial(json!([])).with("inputs/other", json!({}))), @"it never reads the input `other`; add a `lookup` in it");
    assert_snapshot!(refusal(trial(json!([{ "group": { "totals": { "x": "n" } } }]))), @"step 1: field `x` = n: a group has many values of `n`; use it in a total, such as first(n)");
}

#[test]
fn every_output_row_is_held_to_the_contract() {
    let output =
        json!({ "properties": { "k": { "type": "string" }, "n": { "type": "integer" } }, "required": ["n"] });
    let trial = trial(json!([])).with("output", output);
    assert_eq!(trial.rows("in.csv", "k,n\n,1.0\n"), "{\"n\":1.0}\n");
    assert_snapshot!(trial.error("in.csv", "k,n\na,1\nb,1.5\n"), @"broke_contract: in.csv: row 2 (line 3): the output breaks the contract: field `n`: expected a whole number, and found the number 1.5");
}

#[test]
fn a_misspelt_keyword_is_refused_and_not_ignored() {
    let problem = Trial::new(json!({ "k": { "minLenght": 1 } }), json!([])).contract().unwrap_err();
    assert_eq!(problem.code, Code::BadContract);
    assert_snapshot!(problem.message, @"test.json: at `inputs.in`: unknown keyword `minLenght`; did you mean `minLength`?");
}

#[test]
fn csv_guards_formulas_for_a_spreadsheet_and_changes_nothing_for_a_database() {
    let input = r#"[{"k":"=SUM(A1)","n":-5},{"k":" @x"},{"k":"a\"b;"},{"k":"\\."},{"k":""},{"k":"x\ny"}]"#;
    let written = |format| {
        Trial { format, ..trial(json!([{ "map": { "+k": "k", "n": "n" } }])) }.rows("in.json", input)
    };
    let rest = "\"a\"\"b;\",\n\"\\.\",\n\"\",\n\"x\ny\",\n";
    assert_eq!(written(Format::Csv), format!("\"'+k\",n\n\"'=SUM(A1)\",-5\n\"' @x\",\n{rest}"));
    assert_eq!(written(Format::CsvExact), format!("+k,n\n=SUM(A1),-5\n @x,\n{rest}"));
}

#[test]
fn the_comparison_counts_duplicates_and_order_and_shows_what_differs() {
    let mismatch = |expected: &str, ordered: bool| {
        let steps = json!([{ "issue": { "when": "n == 0", "reason": "zero" } }]);
        let trial = Trial { expected: Some(expected.replace('\'', "\"")), ..trial(steps) }
            .with("ordered", ordered.into());
        trial.run(&[("in.csv", b"k,n\na,1.50\na,1.50\nz,0\nb,2\n")]).err().map(|problem| problem.message)
    };
    let (a, b) = ("{'n':15e-1,'k':'a'}", "{'k':'b','n':2}");
    let with = |rows: &[&str], issues: &str| format!("{{'rows':[{}],'issues':[{issues}]}}", rows.join(","));
    assert_eq!(mismatch(&with(&[a, a, b], "{'row':3}"), true), None);
    assert_eq!(mismatch(&with(&[a, b, a], "{'row':3,'reason':'zero'}"), false), None);
    assert_snapshot!(mismatch(&with(&[a, b, a], "{'row':3}"), true).unwrap(), @r#"
    the output is not that of expected: rows 3 (expected 3), issues 1 (expected 1)
      out of order at row 2: expected {"n":2,"k":"b"}, and got {"k":"a","n":1.50}
      out of order at row 3: expected {"n":15e-1,"k":"a"}, and got {"k":"b","n":2}
    "#);
    let unequal = mismatch(&with(&[a, b, b], "{'row':3}"), false).unwrap();
    assert_snapshot!(unequal, @r#"
    the output is not that of expected: rows 3 (expected 3), issues 1 (expected 1)
      missing: expected row 3: {"n":2,"k":"b"}
      unexpected: output row 2: {"k":"a","n":1.50}
    "#);
    assert_snapshot!(mismatch(&with(&[a, a, b], "{'row':4}"), true).unwrap(), @r#"
    the output is not that of expected: rows 3 (expected 3), issues 1 (expected 1)
      missing: expected issue 1: {"row":4}
      unexpected: output issue 1: {"row":3}
    "#);
    assert_snapshot!(mismatch(&format!("[{a},{a},{b}]"), true).unwrap(), @r#"
    the output is not that of expected: rows 3 (expected 3), issues 1 (expected 0)
      unexpected: output issue 1: {"step":"test","input":"in","row":3,"reason":"zero","record":{"k":"z","n":0}}
    "#);
}
