//! Leads a small model, so that what it writes passes by construction.
//!
//! Such a model cannot follow rules, and repeats any that it is shown. So it is shown almost none. The
//! limits go into its grammar and its word budget instead, and it writes one section at a time under
//! the plan's headings, with the text so far in front of it.

mod example;
mod rating;

use handoff_models::{Answer, Leaning, Prose, Shape};
use handoff_schemas::{
    Name, Problem,
    check::{self, Faults, count_words},
    decision::Decision,
    job::{Artifact, Job, Language, TextLimits},
    placeholder::{self, URL_CHARS_RESERVED},
    text::capitalised,
    transcript::Message,
};
use indexmap::IndexSet;
use rating::{Rater, input_words};
use serde_json::{Value, json};

use crate::{attempt::Attempt, by_model::Asking, prompt, reply};

const SYSTEM: &str =
    "You are a careful writer. You summarise the material that you are given, using only its facts.";
const ASK_FOR_JSON: &str = "Answer in JSON, with a short reason.";
const ASK_FOR_TITLE: &str = "The title names the main point";
const ASK_FOR_TEXT: &str = "Report each point in one plain sentence";
/// Beyond this, a small model has run out of facts and starts to invent.
const SECTION_WORDS_WANTED: usize = 40;
const MESSAGE_WORDS_WANTED: usize = 20;
const TITLE_OPENINGS_MAX: usize = 300;

/// Patterns of whole words, because a limit on length would cut the last one in two.
const WORD: &str = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}'’-]{0,23}(\.[0-9]{1,3}){0,2}";
const LANGUAGES: [&str; 7] = ["en", "es", "fr", "de", "it", "pt", "nl"];

/// With commas to use, a small model writes a list where a title should be.
fn phrase(words_min: usize, words_max: usize, punctuation: &str) -> String {
    format!("{WORD}([{punctuation}]? {WORD}){{{},{}}}", words_min - 1, words_max - 1)
}

/// Both questions of a run start alike, so the inputs are read once.
fn question(attempt: &Attempt<'_>, correction: Option<&str>, request: &str) -> Vec<Message> {
    let mut messages = vec![Message::system(SYSTEM)];
    // An example in English would draw the model away from any other language.
    if is_in_english(attempt.job) {
        messages.extend([
            Message::user(format!("{}\n\n{ASK_FOR_JSON} {ASK_FOR_TITLE}.", example::MATERIAL)),
            Message::assistant(example::DECISION),
            Message::user(format!("{}\n\n{ASK_FOR_TEXT}.", example::MATERIAL)),
            Message::assistant(example::ARTICLE),
        ]);
    }
    messages.push(Message::user(format!("{}\n\n{request}", prompt::material(attempt, correction))));
    messages
}

fn is_in_english(job: &Job) -> bool {
    let mut languages = job.artifacts.values().filter_map(|artifact| artifact.limits().language.as_ref());
    languages.all(|language| language.english_name() == "English")
}

/// Towards the input's own words, which keeps the model on the subject, and away from forbidden ones.
pub fn leaning(attempt: &Attempt<'_>) -> Leaning {
    let forbidden = attempt.job.artifacts.values().flat_map(|artifact| &artifact.limits().keywords.forbidden);
    let away_from =
        forbidden.flat_map(|word| [word.clone(), word.to_lowercase(), capitalised(word)]).collect();
    Leaning { towards: input_words(&attempt.inputs), away_from }
}

/// A title opens with a word of the input. Left to itself, the model makes one out of the prompt.
fn title(attempt: &Attempt<'_>, limits: &TextLimits) -> String {
    let words =
        input_words(&attempt.inputs).into_iter().filter(|word| word.chars().all(|c| c.is_ascii_alphabetic()));
    let distinct: IndexSet<_> = words.map(|word| capitalised(&word)).collect();
    let openings: Vec<_> =
        distinct.into_iter().filter(|word| check::is_plain(word, limits)).take(TITLE_OPENINGS_MAX).collect();
    if openings.is_empty() || !is_in_english(attempt.job) {
        return phrase(2, 16, ":");
    }
    format!("({}):? {}", openings.join("|"), phrase(1, 15, ":"))
}

/// The question for the decision, and its schema with a pattern on every free text.
pub fn decision_request(
    attempt: &Attempt<'_>,
    correction: Option<&str>,
    schema: &Value,
) -> (Vec<Message>, Value) {
    let mut schema = schema.clone();
    let mut narrow = |pointer: &str, narrowed: Value| {
        if let Some(field) = schema.pointer_mut(pointer).filter(|field| field.get("enum").is_none()) {
            *field = narrowed;
        }
    };
    let text = |pattern: String| json!({ "type": "string", "pattern": format!("^{pattern}$") });
    narrow("/properties/reason", text(format!(r"{}\.", phrase(3, 60, ",:;"))));
    for (name, artifact) in &attempt.job.artifacts {
        let at = |field: &str| format!("/properties/content/properties/{name}/properties/{field}");
        narrow(&at("title"), text(title(attempt, artifact.limits())));
        narrow(&at("language"), json!({ "enum": LANGUAGES }));
        narrow(&at("tags/items"), text("[a-z][a-z0-9-]{1,23}".into()));
        narrow(&at("outline/items"), text(format!("## {}", phrase(1, 8, ":"))));
    }

    let job = attempt.job;
    let mut request = vec![ASK_FOR_JSON.to_owned()];
    if let Some(article) = job.artifacts.values().find(|artifact| artifact.is_article()) {
        request[0] += &format!(" {ASK_FOR_TITLE}{}.", in_language(article.limits().language.as_ref()));
    }
    if job.actions.len() > 1 || job.steps.iter().any(|step| step.leaves_a_choice()) {
        request.extend(prompt::decision_rules(job));
    }
    (question(attempt, correction, &request.join("\n")), schema)
}

fn in_language(language: Option<&Language>) -> String {
    language.map(|language| format!(" in {}", language.english_name())).unwrap_or_default()
}

/// Writes an artifact. The caller still checks it.
pub fn write(
    asking: &mut Asking<'_, '_, '_>,
    decision: &Decision,
    name: &Name,
) -> Result<Result<String, Faults>, Problem> {
    let (job, content) = (asking.attempt.job, &decision.content[name]);
    let (artifact, outline) = (&job.artifacts[name], &content.outline);
    let limits = artifact.limits();
    let request = format!("{ASK_FOR_TEXT}{}.", in_language(content.language.as_ref()));
    let messages = question(asking.attempt, asking.correction, &request);
    let instructions = [SYSTEM, &request, &example::text(), job.prompt.as_deref().unwrap_or_default()];
    let rater = Rater::new(limits, &asking.attempt.inputs, &instructions.join("\n"));

    // Addresses are copied, not written: a small model would get them wrong.
    let required = limits.keywords.required.iter().chain(&content.keywords).cloned();
    let (step_urls, keywords): (Vec<_>, Vec<_>) =
        required.partition(|keyword| placeholder::steps_in(keyword).next().is_some());
    let links = check::allowed_links(&limits.links, &asking.attempt.inputs)
        .into_iter()
        .take(limits.links.count().least());
    let links = links.map(|url| if artifact.is_article() { format!("<{url}>") } else { url });
    let tail: String = links.chain(step_urls.iter().cloned()).map(|url| format!("\n\n{url}")).collect();

    let has_text = |index: &usize| !reply::opens_subsections(outline, *index);
    let mut sections = vec![String::new(); outline.len().max(1)];
    for index in (0..sections.len()).filter(has_text) {
        let so_far = reply::lay_out(outline, &sections[..=index]);
        let fixed =
            reply::lay_out(outline, &sections) + &tail + &" ".repeat(step_urls.len() * URL_CHARS_RESERVED);
        let seen = check::Searchable::new(&so_far);
        let keywords: Vec<_> = keywords.iter().filter(|keyword| !seen.holds(keyword)).cloned().collect();
        let rate = |sentence: &str, paragraph: &str| rater.rate(sentence, &format!("{so_far}{paragraph}"));
        let prose =
            share(artifact, &fixed, (index..sections.len()).filter(has_text).count(), &keywords, &rate);

        let title = content.title.as_ref().map(|title| format!("# {title}\n\n")).unwrap_or_default();
        let begun = if outline.is_empty() { title } else { format!("{title}{so_far}\n") };
        outline.get(index).inspect(|heading| (asking.planner.note)(&format!("  | {heading}")));
        match asking.ask(
            name,
            &[&messages[..], &[Message::assistant(begun)]].concat(),
            Shape::Prose(&prose),
        )? {
            Answer::Whole(text) if !text.is_empty() => sections[index] = text,
            Answer::Whole(_) | Answer::CutOff => {
                return Ok(Err(Faults::one("it wrote no usable sentence that fits the limits")));
            }
        }
    }
    Ok(Ok(format!("{}{tail}\n", reply::lay_out(outline, &sections).trim_end())))
}

/// One section's equal share of what the limits leave, once the text that is `fixed` is counted.
fn share<'a>(
    artifact: &Artifact,
    fixed: &str,
    sections_left: usize,
    keywords: &'a [String],
    rate: &'a dyn Fn(&str, &str) -> handoff_models::Rating,
) -> Prose<'a> {
    let part = |bounds: handoff_schemas::job::Bounds, used: usize| {
        bounds.least().saturating_sub(used).div_ceil(sections_left)
            ..=bounds.most().saturating_sub(used) / sections_left
    };
    // Two more characters for the blank line above the section.
    let characters = part(artifact.characters(), fixed.chars().count() + 2);
    let words_wanted = if artifact.is_article() { SECTION_WORDS_WANTED } else { MESSAGE_WORDS_WANTED };
    Prose {
        words: part(artifact.limits().words, count_words(fixed)),
        words_wanted,
        characters,
        keywords,
        rate,
    }
}
