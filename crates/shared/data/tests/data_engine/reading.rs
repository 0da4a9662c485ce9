use serde_json::json;

use crate::{Trial, assert_says};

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
        (
            format!("{header}a,1\n\nb,\"1,234\"\n"),
            r#"row 2 (line 4): field `unit_price`: "1,234" is ambiguous"#,
        ),
        ("code;unit_price\na;1.234\n".into(), r#""1.234" is ambiguous"#),
        (format!("{header}a,\n"), "field `unit_price`: it is required"),
        (format!("{header}a,1\n\"b,2\nc,3\n"), "row 2 (line 3): field `code`: its quote is never closed"),
        (format!("{header}\"b,2\n\"c\",3\n"), "row 1 (line 2): field `code`: its quote is not closed"),
        (format!("{header}a,1,234\n"), "the header has 2 cells, and this row has 3"),
        (format!("{header}a,1\nTotal\n"), "the header has 2 cells, and this row has 1"),
        (format!("{header}{header}"), "repeats the header"),
        ("code,cost\n".into(), r#"line 1: the header has no column for `unit_price`; it has "code", "cost""#),
        ("code,code,unit_price\n".into(), "two columns are called"),
        ("Code,CODE,unit_price\n".into(), r#"it may be the column "Code" or "CODE""#),
        (String::new(), "the file is empty"),
    ];
    for (text, words) in refusals {
        let error = prices().paced(2, 5).error("in.csv", text);
        assert_says(&error, "bad_input: in.csv: ");
        assert_says(&error, words);
    }
    assert_says(&prices().error("in.csv", b"code,unit_price\nA\xf1,3\n"), "line 2: it is not UTF-8");
    let dates = Trial::new(json!({ "day": { "type": "string", "format": "date" } }), json!([]));
    assert_eq!(
        dates.rows("in.csv", "day\n2027/4/3\n3 Apr 2027\n\"April 3, 2027\""),
        "{\"day\":\"2027-04-03\"}\n".repeat(3)
    );
    assert_says(&dates.error("in.csv", "day\n03/04/2027\n"), r#""03/04/2027" is not a date as YYYY-MM-DD"#);
}

#[test]
fn a_stated_decimal_mark_settles_a_number() {
    let read =
        |mark: &str| prices().with("decimal_mark", mark.into()).rows("in.csv", "code;unit_price\na;1,234\n");
    assert_says(&read("."), ":1234}");
    assert_says(&read(","), ":1.234}");
}

#[test]
fn two_stray_quotes_do_not_join_rows_in_silence() {
    let texts = Trial::new(json!({ "code": {}, "name": {} }), json!([]));
    let notes = |text: &str| texts.run(&[("in.csv", text.as_bytes())]).unwrap().notes.concat();
    assert_says(
        &notes("code,name\na,ok\nb,\"nail\nc,pipe 5\"\n"),
        "in.csv: line 3: a quoted cell runs over lines",
    );
    assert_eq!(notes("code,name\nb,\"two\nlines\"\n"), "");
}

#[test]
fn bad_json_is_refused_even_after_rows_of_the_same_layout() {
    let good = r#"{"code":"a","x":[],"unit_price":1}"#;
    let refusals = [
        (r#"{"code":"a","x":[],"unit_price":1,"x":2}"#, r#"duplicate key "x""#),
        (r#"{"code":"a","c\u006fde":"b","unit_price":1}"#, r#"duplicate key "code""#),
        (r#"{"code":"a","x":[{"k":1,"k":1}],"unit_price":1}"#, r#"field `x`: duplicate key "k""#),
        (r#"{"code":"a","x":[],"unit_price":01}"#, "field `unit_price`: not valid JSON"),
        (r#"{"code":"a","x":[],"unit_price":NaN}"#, "field `unit_price`: not valid JSON"),
        (r#"{"code":"\ud800","x":[],"unit_price":1}"#, "field `code`: not valid JSON"),
        (r#"{"code":7,"x":[],"unit_price":1}"#, "field `code`: expected text, and found the number 7"),
        (r#"{"code":"a","x":[]}"#, "field `unit_price`: it is required"),
        ("[1]", "a row must be a JSON object"),
    ];
    for (bad, words) in refusals {
        for text in [format!("{good}\n\n{bad}\n{good}"), format!("[\n{good},\n{bad},\n{good}]")] {
            assert_says(&prices().error("in.json", text), &format!("in.json: row 2 (line 3): {words}"));
        }
    }
    let deep = good.replace("[]", &"[".repeat(100_000));
    assert_says(&prices().error("in.jsonl", deep), "nested deeper than the limit of 128");
    for (text, words) in [
        (format!("[{good},{good}"), "ends before its list is closed"),
        (format!("[{good},"), "ends before its list is closed"),
        (format!("[{good},]"), "followed by no row"),
        (format!("[{good}]\n[{good}]"), "goes on after its list"),
        (format!("{good}{good}"), "the line goes on"),
    ] {
        assert_says(&prices().paced(2, 9).error("in.json", text), words);
    }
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
    assert_says(
        &prices().error("in.jsonl", text),
        "data_limit: in.jsonl: row 3 (line 3): it does not end within the limit of 16 MiB",
    );
}
