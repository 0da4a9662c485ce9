//! The embedded model passes a job's limits by construction, however poorly it writes.

use handoff_test_support::{RUN, TestHome};

use crate::SITE;

const NOTES: &str = "- Search now finds words inside PDF attachments, see https://example.org/search\n\
    - Reports can be exported as CSV files.\n- The settings page has a dark theme.\n";

fn with_small_model(job: &str, notes: &str) -> TestHome {
    let model =
        r#"model = { provider = "embedded", name = "HuggingFaceTB/SmolLM2-360M-Instruct", seed = 1 }"#;
    let home = TestHome::new(&format!(
        "review = \"none\"\nactions = [\"act\"]\ninputs.notes.file = \"notes\"\n{model}\n{SITE}\n{job}"
    ));
    home.write("notes", notes);
    home
}

#[test]
#[ignore = "needs a model"]
fn it_keeps_an_articles_keywords_links_and_outline() {
    let job = r#"prompt = "Tell our users what changed."
        [artifacts.article]
        kind = "article"
        outline = { min = 2, max = 3 }
        keywords = { required = ["Notebook"], forbidden = ["dark"] }
        links = { min = 1, from = "inputs" }
        words = { min = 30, max = 120 }"#;
    let home = with_small_model(job, NOTES);
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    let article = home.read(&format!("{RUN}/article.raw.md"));
    assert!(article.contains("Notebook") && article.ends_with("<https://example.org/search>\n"), "{article}");
}

#[test]
#[ignore = "needs a model"]
fn it_ends_a_short_message_at_the_end_of_a_sentence() {
    let job = "prompt = \"Announce the news.\"\nartifacts.note = { kind = \"message\", language = \"en\", characters.max = 100 }";
    let home = with_small_model(job, NOTES);
    home.plan().assert_status("sealed");
    let note = home.read(&format!("{RUN}/note.raw.md"));
    assert!(note.trim_end().ends_with(['.', '!']) && note.len() <= 101, "{note}");
}

#[test]
#[ignore = "needs a model"]
fn it_writes_spanish_about_spanish() {
    let job = r###"prompt = "Cuenta a nuestros usuarios qué ha cambiado."
        artifacts.article = { kind = "article", language = "es", outline = ["## Novedades"], words = { min = 15 } }"###;
    let notes = "- La búsqueda ya encuentra palabras dentro de los archivos adjuntos.\n\
        - Los informes se pueden exportar como hojas de cálculo.\n- La página de ajustes tiene un tema oscuro.\n";
    let home = with_small_model(job, notes);
    home.plan().assert_status("sealed");
    let article = home.read(&format!("{RUN}/article.raw.md"));
    assert!(["búsqueda", "informes", "ajustes"].iter().any(|word| article.contains(word)), "{article}");
}

#[test]
#[ignore = "needs a model"]
fn with_little_to_go_on_it_does_not_take_the_title_of_its_worked_example() {
    let job = r###"prompt = "Tell our customers what is new."
        artifacts.article = { kind = "article", language = "en", outline = ["## New"], tags.max = 0 }"###;
    // The title must open with a word of the input, and the example's first line opens with this one.
    let home = with_small_model(job, "- Show\n");
    home.plan().assert_status("sealed");
    let decision = home.json(&format!("{RUN}/plan.json"))["decision"]["content"].to_string();
    assert!(!decision.to_lowercase().contains("oven timer"), "{decision}");
}

#[test]
#[ignore = "needs a model"]
fn it_refuses_a_prompt_that_does_not_fit() {
    let job = "prompt = \"Sum this up.\"\nartifacts.note.kind = \"message\"";
    let output = with_small_model(job, &NOTES.repeat(400)).plan().assert_status("failed prompt_too_long");
    output.assert_stderr_contains("window of 8192");
}

const LOG: &str = "Bump\nRevert \"Add a dark theme (#9)\"\nfix: keep reminders on time, thanks @ana\nfeat: export reports as CSV (#11)\n\
    Add a dark theme (#9)\nfeat: export reports as CSV (#8)\nchore: tidy the build script\nSearch inside PDF attachments\n";

#[test]
#[ignore = "needs a model"]
fn it_quotes_each_change_once_and_no_housekeeping() {
    let job = r###"prompt = "Tell our users what changed."
        artifacts.article = { kind = "article", sources = "quoted", title = "News", outline = ["## New", "## Fixed"] }"###;
    let home = with_small_model(job, LOG);
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    let mut lines = home.lines_of(&format!("{RUN}/article.raw.md"));
    lines.sort();
    let expected = [
        "- Search inside PDF attachments",
        "- feat: export reports as CSV (#11)",
        "- fix: keep reminders on time, thanks `@ana`",
    ];
    assert_eq!(lines, expected);
}

#[test]
#[ignore = "needs a model"]
fn it_cites_within_the_limits_of_a_message_and_takes_a_passage_as_its_title() {
    let job = r###"prompt = "Tell our users what changed."
        steps = [{ id = "post", to = "site", send = "article" }, { id = "tell", to = "site", send = "note" }]
        artifacts.article = { kind = "article", sources = "cited", lead = true, before = "Hello." }
        artifacts.note = { kind = "message", sources = "cited", characters.max = 60, keywords.required = ["PDF"] }"###;
    let home = with_small_model(job, LOG);
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    let plan = home.json(&format!("{RUN}/plan.json"));
    let title = plan["decision"]["content"]["article"]["title"].as_str().unwrap();
    assert!(LOG.lines().any(|line| line == title), "{title}");
    let note = home.json(&format!("{RUN}/note.sources.json"));
    assert_eq!(
        (note["blocks"].as_array().unwrap().len(), &note["blocks"][0]["passages"][0]["id"]),
        (1, &"notes#8".into())
    );
}
