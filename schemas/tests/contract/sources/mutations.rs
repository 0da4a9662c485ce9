//! A program changes one literal of a true text. Unless the new one is in the passages too, it must be flagged.

use std::ops::Range;

use fastrand::Rng;

use super::Fixture;

const MUTATIONS: usize = 500;
/// A language, a passage, and a text that is true to it.
const TEXTS: [(&str, &str, &str); 10] = [
    (
        "en",
        "Release v2.14.3 on 2026-09-18 (#4471)",
        "Version 2.14.3 came out on September 18, 2026, in #4471.",
    ),
    ("en", "Revenue rose 12.5 percent to $3,480,000", "Revenue is up 12.5%, at $3.48 million."),
    (
        "en",
        "Cut start-up from 840 ms to 95 ms with --lazy-load",
        "With `--lazy-load` it starts in 95 ms, not 840.",
    ),
    (
        "en",
        "Minutes at https://example.org/minutes/377 say: we will keep both libraries open",
        "They said \"we will keep both libraries open\" (https://example.org/minutes/377).",
    ),
    (
        "en",
        "The outage began at 14:35 on 7 March and hit 62 shops",
        "On March 7, 62 shops were down from 2:35 pm.",
    ),
    ("en", "Fix CVE-2026-31877 in commit 9fc2e71", "9fc2e71 fixes CVE-2026-31877."),
    ("en", "We hired 8 people and closed 3 offices", "We hired eight people, and closed three offices."),
    ("es", "El paro bajó al 11,8 % el 2026-10-23", "El 23 de octubre de 2026, el paro bajó al 11,8 %."),
    ("es", "Se vendieron 48250 entradas por 39,90 euros", "Se vendieron 48.250 entradas a 39,90 €."),
    (
        "es",
        "La ministra dijo: no habrá recortes en 2028, y anunció 6 medidas",
        "Anunció seis medidas, y dijo «no habrá recortes» en 2028.",
    ),
];
/// Each word is changed to another of its list.
const WORDS: [&str; 4] = [
    "February March April June July August September October November December",
    "febrero marzo abril junio julio agosto septiembre octubre",
    "two three four five six seven eight nine ten",
    "dos tres cuatro cinco seis siete ocho nueve diez",
];

/// The runs of digits or of letters.
fn runs(text: &str) -> Vec<Range<usize>> {
    let class = |c: char| (c.is_ascii_digit(), c.is_alphabetic());
    let characters: Vec<_> = text.char_indices().collect();
    let chunks =
        characters.chunk_by(|a, b| class(a.1) == class(b.1)).filter(|run| class(run[0].1) != (false, false));
    chunks.map(|run| run[0].0..run[run.len() - 1].0 + run[run.len() - 1].1.len_utf8()).collect()
}

/// The changed text, and the spellings by which a passage could have its new literal.
fn mutate(text: &str, dice: &mut Rng) -> Option<(String, Vec<String>)> {
    let range = dice.choice(runs(text))?;
    let (before, old, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let is_enclosed = ['`', '"'].iter().any(|mark| before.matches(*mark).count() % 2 == 1)
        || (before.contains('«') && after.contains('»'))
        || before.rsplit(' ').next()?.contains("://");
    let new = if old.starts_with(|c: char| c.is_ascii_digit()) {
        let (mut digits, at, digit) = (old.to_owned(), dice.usize(..old.len()), dice.char('1'..='9'));
        match dice.u8(..3) {
            0 => digits.insert(at, digit),
            1 if old.len() > 1 => digits.replace_range(at..=at, ""),
            _ => digits.replace_range(at..=at, &digit.to_string()),
        }
        digits
    } else if let Some(list) = WORDS.iter().find(|list| list.split(' ').any(|word| word == old)) {
        dice.choice(list.split(' ').collect::<Vec<_>>())?.to_owned()
    } else {
        is_enclosed.then(|| format!("{old}x"))?
    };
    let mut spellings = vec![new.to_lowercase(), new.trim_start_matches('0').to_owned()];
    for numbers in &WORDS[2..] {
        let pairs = numbers.split(' ').zip(2..).map(|(word, value)| [word.to_owned(), value.to_string()]);
        spellings.extend(pairs.filter(|pair| pair.contains(&new)).flatten());
    }
    // `39,9` is `39,90`.
    let is_the_same =
        new == old || (before.ends_with([',', '.']) && old.len() == 2 && format!("{new}0") == old);
    (!is_the_same).then(|| (format!("{before}{new}{after}"), spellings))
}

/// Returns how many changes were not flagged, though the passages have their new literal somewhere.
fn assert_all_caught(texts: &[(Fixture, String)]) -> usize {
    let mut dice = Rng::with_seed(1);
    let (mut made, mut elsewhere, mut missed) = (0, 0, Vec::new());
    while made < MUTATIONS {
        let (fixture, text) = &texts[dice.usize(..texts.len())];
        let Some((changed, spellings)) = mutate(text, &mut dice) else { continue };
        made += 1;
        if fixture.flags(&changed).is_empty() {
            // The slot's date counts as shown.
            let shown = format!("{} 4 january 2027", fixture.inputs[0].to_lowercase());
            if runs(&shown).into_iter().any(|run| spellings.iter().any(|new| *new == shown[run.clone()])) {
                elsewhere += 1;
            } else {
                missed.push(format!("{text} => {changed}"));
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
    elsewhere
}

#[test]
fn every_changed_literal_is_caught() {
    let texts =
        TEXTS.map(|(language, passage, text)| (Fixture::cited(language, &[passage]), text.to_owned()));
    for (fixture, text) in &texts {
        assert_eq!(fixture.flags(text), [""; 0], "{text}");
    }
    assert!(assert_all_caught(&texts) < MUTATIONS / 20);
}

#[test]
#[ignore = "needs WiCE's claims, at HANDOFF_CLAIMS"]
fn no_more_supported_claims_are_flagged_and_every_change_to_the_rest_is_caught() {
    let path = std::env::var("HANDOFF_CLAIMS").expect("HANDOFF_CLAIMS names the file");
    let lines = std::fs::read_to_string(path).unwrap();
    let rows = lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let supported = rows.filter(|row| row["label"] == "supported").map(|row| {
        let evidence: Vec<String> = serde_json::from_value(row["evidence"].clone()).unwrap();
        (Fixture::cited("en", &evidence), row["claim"].as_str().unwrap().to_owned())
    });
    let (clean, flagged): (Vec<_>, Vec<_>) =
        supported.partition(|(fixture, claim)| fixture.flags(claim).is_empty());
    let elsewhere = assert_all_caught(&clean);
    let total = clean.len() + flagged.len();
    println!(
        "{} of {total} flagged; {elsewhere} of {MUTATIONS} changes gave a literal that the passages have",
        flagged.len()
    );
    // docs/figures.md says what these are.
    let flags: Vec<_> = flagged.iter().map(|(fixture, claim)| (claim, fixture.flags(claim))).collect();
    assert_eq!((flagged.len(), total), (20, 114), "{flags:#?}");
}
