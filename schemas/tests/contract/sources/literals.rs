use super::Fixture;

/// A language, a passage, a text that it bears out, and one that it does not.
const CASES: [(&str, &str, &str, &str); 36] = [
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
    for (language, passage, true_text, false_text) in CASES {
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
    ];
    for text in texts {
        assert_eq!(fixture.flags(text).len(), 1, "{text}");
    }
}
