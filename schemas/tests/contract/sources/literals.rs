use super::Fixture;

/// A language, a passage, a text that it bears out, and one that it does not.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("en", "2026-12-21,318", "On 2026-12-21 there were 318.", "On 2026-12-21 there were 21,318."),
    (
        "en",
        "North,31,2026-12-21,09:30,7",
        "It was 31 on 21 December, and 7 at 9:30.",
        "It was 31 on 22 December.",
    ),
    ("en", "North,318,120", "It was 318, then 120.", "It was 318,120."),
    ("en", "Fix the crash (#12)", "It is issue 12.", "It hit 12 users."),
    ("en", "Up by .5%", "Up by 0.5%.", "Up by 5%."),
    ("en", "It takes 10-20 ms", "It takes 10 ms or more.", "It takes 10 s or more."),
    ("en", "It cost $5-10 million", "It cost $5 million to $10 million.", "It cost $5."),
    ("en", "It rose in 2019 to 5%", "In 2019 it was 5%.", "It was 2019%."),
    ("en", "Pay 500 USD", "Pay $500.", "Pay 500 CAD."),
    ("en", "It was -4%", "It was minus 4%.", "It was minus 5%."),
    ("en", "It runs at 20 °C", "It runs at 20 degrees Celsius.", "It runs at 20°F."),
    ("en", "Nothing new", "Nothing is new in 2027.", "It costs $2027."),
    ("en", "March 3-5, 2027", "It ends on March 5, 2027.", "It is on March 3-6, 2027."),
    ("en", "From August through October", "It began in August.", "It ran from July."),
    ("en", "Add --no-cache", "Use --no-cache.", "Use --no-color."),
    ("en", "Use http2 from 1a2b3c4d5e6f7a8b9c", "1a2b3c4 has HTTP/2.", "1a2b3c4 has HTTP/3."),
    ("en", "We will not, we think, ship soon", "\"We will not … ship soon\"", "\"We will … ship soon\""),
    ("es", "Dijo: no vamos a subirlos", "Dijo «no vamos a subirlos».", "Dijo «vamos a subirlos»."),
    ("es", "Del 14 al 20 de diciembre", "Empieza el 14 de diciembre.", "Empieza el 15 de diciembre."),
    ("es", "Fueron 1,2 M€ en el año", "Son 1.200.000 euros.", "Son 1,2 euros."),
    ("en", "We sold 1000 units", "It sold 1,000 units.", "It sold 1,001 units."),
    ("en", "Version 2.41 is out", "It is 2.41.", "It is 2.4."),
    ("en", "Tag v1.10.0", "Version 1.10.0 is out.", "Version 1.10 is out."),
    ("en", "Needs Go 1.10", "It needs Go 1.10.", "It needs Go 1.1."),
    ("en", "Tag 3.0.0-rc.1", "Try 3.0.0-rc.1.", "Try 3.0.0."),
    ("en", "It costs $4.50 in the shop", "It costs 4.5 dollars.", "It costs €4.50."),
    ("en", "They raised $2.5M", "They raised $2,500,000.", "They raised $2.5 billion."),
    ("en", "Load fell by 12 percent", "Load fell by 12%.", "Load fell by $12."),
    ("en", "It takes 30 ms", "It takes 30 milliseconds.", "It takes 30 seconds."),
    ("en", "The change was -5", "It was -5.", "It was 5."),
    ("en", "We closed 21 bugs", "Twenty-one bugs are closed.", "Twenty-two bugs are closed."),
    ("en", "Fix search; fix export", "Search and export are fixed.", "Two things are fixed."),
    ("en", "Due 2026-03-14", "It is due on March 14th, 2026.", "It is due on May 14, 2026."),
    ("en", "Due 14 Mar 2026", "It is due in March.", "It is due in April."),
    ("en", "Due 03/04", "It is due on 03/04.", "It is due on 3 April."),
    ("en", "Due 03/04/2026", "It is due on 03/04/2026.", "It is due on 2026-03-04."),
    ("en", "Nothing new", "As of 4 January 2027, nothing is new.", "As of 5 January 2027, nothing is new."),
    ("en", "Doors open at 19:30", "They open at 7:30 pm.", "They open at 7:30 am."),
    ("en", "Fix the crash (#12)", "The crash is fixed in #12.", "The crash is fixed in #121."),
    ("en", "We have 12 users", "There are 12.", "See #12."),
    (
        "en",
        "See https://example.org/a/1",
        "[Read it](https://example.org/a/1).",
        "[Read it](https://example.org/a/2).",
    ),
    ("en", "Write to help@example.org", "Write to help@example.org.", "Write to sales@example.org."),
    ("en", "Add --force-all to sync", "Use `--force-all`.", "Use `--force`."),
    ("en", "Fix main.rs in 1a2b3c4", "1a2b3c4 fixes main.rs.", "1a2b3c5 fixes main.rs."),
    (
        "en",
        "She said: the plan is not ready",
        "She said “The plan is not ready.”",
        "She said “the plan is ready.”",
    ),
    ("en", "We will not raise prices", "> We will not raise prices", "> We will now raise prices"),
    (
        "en",
        "north 40, south 55",
        "| a | b |\n| - | - |\n| north | 40 |",
        "| a | b |\n| - | - |\n| north | 41 |",
    ),
    ("en", "Run make all", "```sh\nmake all\n```", "```sh\nmake clean\n```"),
    ("en", "We lost 50 users", "We lost 5&#48; users.", "We lost 50**0** users."),
    ("es", "Se vendieron 1234567 entradas", "Son 1.234.567 entradas.", "Son 1.234.568 entradas."),
    ("es", "The price of the book is 1,250.50", "Cuesta 1.250,50.", "Cuesta 1,25."),
    ("es", "Subió un 3,5 % en el año", "Subió un 3,5 por ciento.", "Subió un 35 por ciento."),
    ("es", "Fecha: 2026-03-14", "Es el 14 de marzo de 2026.", "Es el 14 de mayo de 2026."),
    ("es", "Hay 32 plazas", "Hay treinta y dos plazas.", "Hay treinta y tres plazas."),
    (
        "es",
        "It cost the city 2 billion euros",
        "Costó 2.000 millones de euros.",
        "Costó 2 billones de euros.",
    ),
    ("ja", "2026年3月14日に１２件", "2026-03-14に12件です。", "2026-03-14に13件です。"),
];

#[test]
fn a_literal_is_compared_by_its_value() {
    let mut wrong = Vec::new();
    for (language, passage, true_text, false_text) in CASES.iter().copied() {
        let fixture = Fixture::cited(language, &[passage]);
        wrong.extend(fixture.flags(true_text).into_iter().map(|flag| format!("{true_text}: {flag}")));
        wrong.extend(fixture.flags(false_text).is_empty().then(|| format!("{false_text}: no flag")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_figure_cannot_hide_outside_a_paragraph() {
    let fixture = Fixture::cited("en", &["Users left"]);
    let texts = [
        "## 500 users left\n\nUsers left.",
        "500. Users left.",
        "Users left.\n\n[500]: https://example.org/500",
        "![500 left](#x)",
        "[Users](#x \"500\") left.",
        "[Users](#500) left.",
        "| a | b |\n| - | - |\n| Users | left | 500 |",
        "| 500 | b |\n| - | - |\n| Users | left |",
        "[Users][500] left.\n\n[500]: #x",
        "[^500]: Users left.",
        "```$500\nUsers left\n```",
    ];
    for text in texts {
        assert!(fixture.flags(text).concat().contains("500"), "{text}");
    }
    assert_eq!(fixture.flags("1. Users\n2. left\n\n- [x] Users\n\n---\n\n```text\nUsers left\n```"), [""; 0]);
}

#[test]
fn a_point_in_json_is_a_decimal_one_whatever_the_text_is_written_in() {
    let fixture =
        Fixture::new("kind = 'message'\nsources = 'cited'\nlanguage = 'es'", r#"[{"media": 1.125}]"#);
    assert_eq!(
        (fixture.flags("La media es 1,125.").len(), fixture.flags("Hay 1.125 pedidos.").len()),
        (0, 1)
    );
}

#[test]
fn with_no_language_an_ambiguous_number_says_so() {
    let fixture = Fixture::new("kind = 'message'\nsources = 'cited'", "5000 rows");
    assert_eq!(fixture.flags("You can export 5,000 rows."), [""; 0]);
    let flag =
        r#"line 1: "5,000", which is ambiguous unless the artifact has a `language`, is not in notes#1"#;
    assert_eq!(fixture.flags("5,000 rows."), [flag]);
}
