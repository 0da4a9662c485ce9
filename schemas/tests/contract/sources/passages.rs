use handoff_schemas::{check::Inputs, sources::Passages};

fn wordings(text: &str) -> Vec<String> {
    let inputs = Inputs::from([("notes".parse().expect("a name"), text.to_owned())]);
    let passages = Passages::of(&inputs);
    passages.all().inspect(|it| assert_eq!(it.text, &text[it.range.clone()])).map(|it| it.wording()).collect()
}

#[test]
fn a_passage_is_a_line_an_item_or_a_piece_of_prose() {
    let wrapped =
        "The search now reads the text of attached files, and\nshows the page on which each match was found.";
    let cases: [(&str, &[&str]); 14] = [
        ("Fix search\rAdd export\r", &["Fix search", "Add export"]),
        (
            "We cannot recommend that\nWindows users upgrade.\nThanks.",
            &["We cannot recommend that Windows users upgrade.", "Thanks."],
        ),
        ("- We do not advise you\nto upgrade.\n- Two", &["We do not advise you to upgrade.", "Two"]),
        ("> We do not\n> advise it.", &["> We do not > advise it."]),
        (
            "Say what it is for\nFix search\npolish the page\napp: add a tab.",
            &["Say what it is for", "Fix search", "polish the page", "app: add a tab."],
        ),
        ("```sh\nmake\n```", &["make"]),
        (r#"{"data": {"page": {"n": 1}, "items": [{"title": "A"}, {"title": "B"}]}}"#, &["n: 1", "A", "B"]),
        ("Fix search\r\n\r\nAdd export\r\n", &["Fix search", "Add export"]),
        ("# News\n---\n- One\n  more\n* Two\n", &["News", "One more", "Two"]),
        ("1. One\n2. Two\n", &["One", "Two"]),
        (wrapped, &[&wrapped.replace('\n', " ")]),
        (r#"[{"title": "A \"b\"", "link": "https://example.org"}, "c"]"#, &[r#"A "b""#, "c"]),
        ("{\"id\": 1}\n{\"id\": 2.50}\n", &["id: 1", "id: 2.50"]),
        (r#"{"total": 2, "data": [{"title": "A"}, {"title": "B"}]}"#, &["total: 2", "A", "B"]),
    ];
    for (text, expected) in cases {
        assert_eq!(wordings(text), expected, "{text}");
    }
}

#[test]
fn no_script_is_cut_in_mid_word() {
    for sentence in
        ["Dr. Smith paid 2.50 for it. ", "検索が速くなりました。", "ระบบค้นหาเร็วขึ้นมาก ", "खोज अब तेज़ है। "]
    {
        let passages = wordings(&sentence.repeat(400));
        assert!(passages.len() > 1, "{sentence}");
        for passage in passages {
            assert_eq!(passage.replace(sentence.trim(), "").trim(), "", "{sentence}");
        }
    }
}

#[test]
fn an_id_has_one_spelling() {
    let inputs = Inputs::from([("notes".parse().unwrap(), "One\nTwo\n".to_owned())]);
    let passages = Passages::of(&inputs);
    assert_eq!(passages.get("notes#2").unwrap().text, "Two");
    for id in ["notes#0", "notes#02", "notes#+2", "notes#3", "notes", "other#1", "notes#99999999999999999999"]
    {
        assert!(passages.get(id).is_none(), "{id}");
    }
}
