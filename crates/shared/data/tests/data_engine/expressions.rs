use handoff_test_support::{MessageTable, assert_snapshot};
use serde_json::json;

use crate::{Trial, assert_contains};

const ROW: &str = r#"{"t":" Ab  c ","n":12.50,"none":null,"list":["a",2,null],"Odd `name`":7,"any":"x"}"#;

fn trial(expression: &str) -> Trial {
    let fields = json!({
        "t": { "type": "string" }, "n": { "type": "number" }, "list": { "type": "array" },
        "none": {}, "absent": {}, "Odd `name`": {}, "any": {},
    });
    Trial::new(fields, json!([{ "map": { "v": expression } }]))
}

/// Lines of `expression => result`.
fn table(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.trim().lines().map(|line| line.trim().split_once(" => ").unwrap())
}

#[test]
fn expressions_give_what_the_page_says() {
    let values = r#"
        n => 12.50
        `Odd ``name``` => 7
        'it''s \d' => "it's \\d"
        trim(t) => "Ab  c"
        squish(t) => "Ab c"
        upper('straße') => "STRASSE"
        title('jean-luc o''NEIL') => "Jean-Luc O'neil"
        length('né') + length(list) => 5
        concat(n, none, '/', true) => "12.50/true"
        replace('a.b.c', '.', '') => "abc"
        slice('añejo', 2, 3) => "ñej"
        slice('abc', -9, 2) => "ab"
        part('a,b,c', ',', -1) => "c"
        part('a,b', ',', 3) => null
        pad_left('7', 3, '0') => "007"
        contains(t, 'b') and starts_with(t, ' A') and not ends_with(t, 'c') => true
        extract('no 42.', '(\d)\d') => "4"
        extract('none', '\d') => null
        replace_pattern('2 b', '(\d) (\w)', '${2}${1}') => "b2"
        split(' a; ;b', ';') => ["a","b"]
        join(list, '+') => "a+2"
        get(list, 2) => 2
        text(n) => "12.50"
        number(' +007.50 ') => 7.50
        number('1,234.5') => 1234.5
        number('1.234,5') => 1234.5
        number('1,234', '.') => 1234
        number('1,234', ',') => 1.234
        number('12,34,567') => 1234567
        number('') => null
        0.1 + 0.2 => 0.3
        0.00 + 5 => 5.00
        0 * n => 0.00
        2 + 3 * -4 - 1 => -11
        -n % 5 => -2.50
        2 / 3 => 0.666666666667
        1e3 + 1 => 1001
        9007199254740993 + 1 => 9007199254740994
        round(2.5, 0) + round(-0.125, 2) => 2.87
        round_even(2.5, 0) => 2
        round(-0.001, 2) => 0.00
        round(5, 2) => 5.00
        floor(-1.5) + abs(-2) => 0
        n == 12.5 and 1e2 > 99.9 and -1e-400 < 0 => true
        123456789012345678901234567890123 > 123456789012345678901234567890122 => true
        date('3/4/2027', '%d/%m/%Y') => "2027-04-03"
        date('04/04/2027', '%d/%m/%Y', '%m/%d/%Y') => "2027-04-04"
        date('3 april 27', '%d %B %y') => "2027-04-03"
        utc('2027-01-01T01:30:00+02:00') => "2026-12-31T23:30:00Z"
        format_date(add_days('2028-02-28', 1), '%d %b') => "29 Feb"
        days_between('2027-03-01', '2027-02-01') => -28
        if(n > 20, 'big', n > 10, 'middling', 'small') => "middling"
        if(none, 1) => null
        switch(none, 'a', 1, null, 2, 3) => 2
        coalesce(absent, none, 'd') => "d"
        null_if(any, '-', 'x') => null
        is_blank(none) and is_blank(' ') and any in ('x', 'y') => true
        none < 1 or none >= 1 or none != null => false
        trim(none) => null
        try(1 / 0) => null
        if(true, 1, 1 / 0) => 1"#;
    for (expression, value) in table(values) {
        assert_eq!(trial(expression).rows("in.jsonl", ROW), format!("{{\"v\":{value}}}\n"), "{expression}");
    }
}

#[test]
fn a_value_that_cannot_be_known_stops_the_run_and_names_the_row_and_field() {
    let failures = r#"
        number('1,234')
        number('1,23,4', '.')
        number('1.5', ',')
        number('NaN')
        date('03/04/2027', '%d/%m/%Y', '%m/%d/%Y')
        date('3/4/27', '%d/%m/%Y')
        date('2027-02-30')
        add_days('9999-12-31', 1)
        format_date('2027-01-01', '%H')
        n / 0
        0.1234567890123456 * 0.1234567890123456
        9999999999999999999999999999 + 0.01
        1e400 + 1
        round(n, 40)
        any + 1
        any == 1
        part(t, ' ', 0)
        try(pad_left(t, 99999999999, '0'))"#;
    let mut messages = MessageTable::default();
    for expression in failures.trim().lines().map(str::trim) {
        messages.add_text(expression, &trial(expression).error("in.jsonl", ROW));
    }
    assert_snapshot!(messages);
}

#[test]
fn a_wrong_expression_is_refused_before_any_row_is_read() {
    let refusals = r"
        lst
        trimm(t)
        trim(n)
        t + 'x'
        n == '5'
        if(n, 1, 2)
        if(true, 1, 'a')
        t < '2027-01-01'
        round(n)
        sum(n)
        matches(t, '(')
        matches(t, t)
        date(t, 'DD/MM/YYYY')
        n = 1
        trim(t
        'open
        n n";
    let mut messages = MessageTable::default();
    for expression in refusals.trim().lines().map(str::trim) {
        messages.add_text(expression, &trial(expression).compile().err().expect(expression));
    }
    assert_snapshot!(messages);
    for opening in ["(", "-", "not ", "n + ", "abs("] {
        let deep = opening.repeat(9999) + "n";
        assert_contains(&trial(&deep).compile().err().unwrap(), "limit of 64");
    }
}
