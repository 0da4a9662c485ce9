use handoff_test_support::{MessageTable, assert_snapshot};
use serde_json::json;

use crate::Trial;

const CLEAN: &str = "code,unit_price\n007,12.50\nAñ,3\n";
const ROWS: &str = "{\"code\":\"007\",\"unit_price\":12.50}\n{\"code\":\"Añ\",\"unit_price\":3}\n";

fn prices() -> Trial {
    Trial::new(json!({ "code": { "type": "string" }, "unit_price": { "type": "number" } }), json!([]))
        .with("inputs/in/required", json!(["code", "unit_price"]))
}

#[test]
fn a_csv_as_people_save_it_gives_the_clean_files_rows() {
    let saved = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        format!("sep=;\n{}", CLEAN.replace(',', ";").replace('.', ",")),
        CLEAN.replace('\n', "\n\n,\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.trim_end().to_owned(),
        format!("\"Prices\" of May, final\nCode\n,\n{CLEAN}"),
        CLEAN.replace("code,unit_price", " CODE ,Unit Price"),
        "note,unit_price,code\n5\" nail, 12.50 ,\"007\"\n\"a\r\nb\",+3,Añ".to_owned(),
    ];
    for text in saved {
        assert_eq!(prices().rows("in.csv", &text), ROWS, "{text:?}");
        assert_eq!(prices().paced(3, 1).rows("in", &text), ROWS, "{text:?}");
    }
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(prices().rows("in.txt", utf16), ROWS);
}

#[test]
fn a_doubtful_csv_is_refused_with_its_place_and_cause() {
    let header = "code,unit_price\n";
    let refusals = [
        format!("{header}a,1\n\nb,\"1,234\"\n"),
        "code;unit_price\na;1.234\n".into(),
        format!("{header}a,\n"),
        format!("{header}a,1\n\"b,2\nc,3\n"),
        format!("{header}\"b,2\n\"c\",3\n"),
        format!("{header}a,1,234\n"),
        format!("{header}a,1\nTotal\n"),
        format!("{header}{header}"),
        "code,cost\n".into(),
        "code,code,unit_price\n".into(),
        "Code,CODE,unit_price\n".into(),
        String::new(),
    ];
    let mut messages = MessageTable::default();
    for text in refusals {
        messages.add_text(&text, &prices().paced(2, 5).error("in.csv", &text));
    }
    assert_snapshot!(messages);
    assert_snapshot!(prices().error("in.csv", b"code,unit_price\nA\xf1,3\n"), @"bad_input: in.csv: line 2: it is not UTF-8 text");
    let dates = Trial::new(json!({ "day": { "type": "string", "format": "date" } }), json!([]));
    assert_eq!(
        dates.rows("in.csv", "day\n2027/4/3\n3 Apr 2027\n\"April 3, 2027\""),
        "{\"day\":\"2027-04-03\"}\n".repeat(3)
    );
    assert_snapshot!(dates.error("in.csv", "day\n03/04/2027\n"), @r#"bad_input: in.csv: row 1 (line 2): field `day`: the text "03/04/2027" is not a date as YYYY-MM-DD"#);
}

#[test]
fn a_stated_decimal_mark_settles_a_number() {
    let read =
        |mark: &str| prices().with("decimal_mark", mark.into()).rows("in.csv", "code;unit_price\na;1,234\n");
    assert_eq!(read("."), "{\"code\":\"a\",\"unit_price\":1234}\n");
    assert_eq!(read(","), "{\"code\":\"a\",\"unit_price\":1.234}\n");
}

#[test]
fn two_stray_quotes_do_not_join_rows_in_silence() {
    let texts = Trial::new(json!({ "code": {}, "name": {} }), json!([]));
    let notes = |text: &str| texts.run(&[("in.csv", text.as_bytes())]).unwrap().notes.concat();
    assert_snapshot!(notes("code,name\na,ok\nb,\"nail\nc,pipe 5\"\n"), @"in.csv: line 3: a quoted cell runs over lines that each look like a row; check for a stray quote");
    assert_eq!(notes("code,name\nb,\"two\nlines\"\n"), "");
}

#[test]
fn bad_json_is_refused_even_after_rows_of_the_same_layout() {
    let good = r#"{"code":"a","x":[],"unit_price":1}"#;
    let refusals = [
        r#"{"code":"a","x":[],"unit_price":1,"x":2}"#,
        r#"{"code":"a","c\u006fde":"b","unit_price":1}"#,
        r#"{"code":"a","x":[{"k":1,"k":1}],"unit_price":1}"#,
        r#"{"code":"a","x":[],"unit_price":01}"#,
        r#"{"code":"a","x":[],"unit_price":NaN}"#,
        r#"{"code":"\ud800","x":[],"unit_price":1}"#,
        r#"{"code":7,"x":[],"unit_price":1}"#,
        r#"{"code":"a","x":[]}"#,
        "[1]",
    ];
    let mut messages = MessageTable::default();
    for bad in refusals {
        let in_lines = prices().error("in.json", format!("{good}\n\n{bad}\n{good}"));
        messages.add_text(format!("in JSON Lines: {bad}"), &in_lines);
        let in_list = prices().error("in.json", format!("[\n{good},\n{bad},\n{good}]"));
        messages.add_text(format!("in a list: {bad}"), &in_list);
    }
    let deep = good.replace("[]", &"[".repeat(100_000));
    assert_snapshot!(prices().error("in.jsonl", deep), @"data_limit: in.jsonl: row 1 (line 1): field `x`: nested deeper than the limit of 128");
    for text in [
        format!("[{good},{good}"),
        format!("[{good},"),
        format!("[{good},]"),
        format!("[{good}]\n[{good}]"),
        format!("{good}{good}"),
    ] {
        messages.add_text(&text, &prices().paced(2, 9).error("in.json", &text));
    }
    assert_snapshot!(messages);
}

#[test]
fn numbers_keep_their_digits_at_any_depth() {
    let row = r#"{"a":1.10,"b":[123456789012345678901234567890,{"c":-0.0E+999}]}"#;
    let spaced = row.replace(',', " ,\n ");
    assert_eq!(
        Trial::new(json!({ "a": {}, "b": {} }), json!([])).rows("in.json", format!("[{spaced}]")),
        format!("{row}\n")
    );
}

#[test]
fn a_row_with_no_end_is_refused_at_the_limit() {
    let text = format!("{ROWS}{}", "x".repeat(17 << 20));
    assert_snapshot!(prices().error("in.jsonl", text), @"data_limit: in.jsonl: row 3 (line 3): it does not end within the limit of 16 MiB for a row");
}
