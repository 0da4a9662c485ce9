use handoff_schemas::check;

use super::Fixture;

const ARTICLE: &str = "kind = 'article'\ntitle = 'News'\nsources = 'quoted'";

fn quotation(fixture: &Fixture) -> Option<String> {
    let written = fixture.with_text(|text, passages| text.quotation(&passages.get("notes#1")?))?;
    check::is_inert(&fixture.job, &fixture.plan.decision, &fixture.name, &written).then_some(written)
}

#[test]
fn markup_links_and_mentions_are_quoted_as_words() {
    let fixture =
        Fixture::new(ARTICLE, "Thank @ana for <b>*this*</b> [page](https://example.org) &amp; more");
    let expected = r"Thank `@ana` for \<b>\*this\*\</b> `[page](https://example.org)` \&amp; more";
    assert_eq!(quotation(&fixture).as_deref(), Some(expected));
    let with_code = "Use `a_*` and `@b`, not c*";
    assert_eq!(quotation(&Fixture::new(ARTICLE, with_code)).as_deref(), Some(r"Use `a_*` and `@b`, not c\*"));
}

#[test]
fn whatever_is_quoted_passes_every_check_and_has_no_link() {
    let pieces = [
        "word",
        " ",
        " ",
        "`",
        "*",
        "_",
        "[",
        "]",
        "(",
        ")",
        "<",
        ">",
        "#",
        "-",
        "1.",
        "\\",
        "&",
        ";",
        "@a",
        "|",
        "~",
        "!",
        "www.a.org",
        "https://a.org",
        "{",
        "é",
        ":",
        "^",
        "+",
        "=",
    ];
    let mut dice = fastrand::Rng::with_seed(1);
    let mut quoted = 0;
    for _ in 0..1000 {
        let line: String = (0..dice.usize(1..10)).map(|_| pieces[dice.usize(..pieces.len())]).collect();
        let fixture = Fixture::new(
            &format!("{ARTICLE}\nlinks.max = 0"),
            &serde_json::json!([format!("{line} x")]).to_string(),
        );
        let Some(written) = quotation(&fixture) else { continue };
        quoted += 1;
        let body = format!("- {written}\n");
        assert_eq!(fixture.flags(&body), [""; 0], "{line}");
        check::artifact(&fixture.job, &fixture.plan.decision, &fixture.name, &body, &fixture.inputs)
            .expect(&line);
    }
    assert!(quoted > 950, "{quoted}");
}

#[test]
fn a_message_cannot_escape_so_it_quotes_only_plain_words() {
    let message = |passage| {
        quotation(&Fixture::new("kind = 'message'\nsources = 'quoted'\nallow = ['mentions']", passage))
    };
    assert_eq!(message("Fix 2 * 3 (#12)").as_deref(), Some("Fix 2 * 3 (#12)"));
    for passage in
        ["Thank @ana", "See https://example.org", "Use {steps.post.url}", "A \u{202e}turn", "<b>Bold</b>"]
    {
        assert_eq!(message(passage), None, "{passage}");
    }
}

#[test]
fn any_departure_from_the_passage_is_named() {
    let fixture = Fixture::new(ARTICLE, "Prices will not rise");
    let texts = [
        "Prices will now rise",
        "Prices will",
        "Prices will not rise much",
        "Prices will ~~not~~ rise",
        "[Prices](https://example.org) will not rise",
    ];
    let flags: Vec<_> = texts.iter().flat_map(|text| fixture.flags(text)).collect();
    handoff_test_support::assert_snapshot!(flags.join("\n"), @r#"
    line 1: it is not notes#1 word for word: it has "now" for "not"
    line 1: it is not notes#1 word for word: it ends before "not"
    line 1: it is not notes#1 word for word: it goes on with "much"
    line 1: it is not notes#1 word for word: it has markup; a passage's own must be escaped with backslashes
    line 1: it is not notes#1 word for word: it adds a link
    "#);
}

#[test]
fn nothing_rides_along_in_markup() {
    let fixture = Fixture::new(ARTICLE, "Prices will not rise");
    for text in ["[^they-will]: Prices will not rise", "Prices will not rise\n\n```lies\n```"] {
        assert_eq!(fixture.flags(text).len(), 1, "{text}");
    }
}
