//! Narrows the decision's schema, so that every free text in it is made of whole words, on the job's subject.

use handoff_schemas::{
    Name,
    check::{self, Faults},
    decision::{Choice, closed_object},
    job::TextLimits,
    text::{capitalised, list},
    transcript::Message,
};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{
    ASK_FOR_JSON, ASK_FOR_TITLE, example, in_language, is_in_english, passages, question,
    rating::input_words, spellings,
};
use crate::{context::PlanContext, model_chain::Conversation, prompt};

const TITLE_OPENINGS_MAX: usize = 300;
/// Patterns of whole words, because a limit on length would cut the last one in two.
const WORD: &str = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}'’-]{0,23}(\.[0-9]{1,3}){0,2}";
const LANGUAGES: [&str; 7] = ["en", "es", "fr", "de", "it", "pt", "nl"];

/// With commas to use, a small model writes a list where a title should be.
fn phrase(words_min: usize, words_max: usize, punctuation: &str) -> String {
    format!("{WORD}([{punctuation}]? {WORD}){{{},{}}}", words_min - 1, words_max - 1)
}

/// A title opens with a word of the input. Left to itself, the model makes one out of the prompt.
fn title(context: PlanContext<'_>, limits: &TextLimits) -> String {
    let words = input_words(&context.inputs.texts)
        .into_iter()
        .filter(|word| word.chars().all(|c| c.is_ascii_alphabetic()));
    let distinct: IndexSet<_> = words.map(|word| capitalised(&word)).collect();
    let openings: Vec<_> =
        distinct.into_iter().filter(|word| check::is_plain(word, limits)).take(TITLE_OPENINGS_MAX).collect();
    if openings.is_empty() || !is_in_english(context.job) {
        return phrase(2, 16, ":");
    }
    format!("({}):? {}", openings.join("|"), phrase(1, 15, ":"))
}

/// The question for the decision, and its schema with a pattern on every free text.
pub fn decision_request(
    context: PlanContext<'_>,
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
    for (name, artifact) in &context.job.artifacts {
        let at = |field: &str| format!("/properties/content/properties/{name}/properties/{field}");
        narrow(&at("title"), text(title(context, artifact.limits())));
        narrow(&at("language"), json!({ "enum": LANGUAGES }));
        narrow(&at("tags/items"), text("[a-z][a-z0-9-]{1,23}".into()));
        narrow(&at("outline/items"), text(format!("## {}", phrase(1, 8, ":"))));
    }

    let job = context.job;
    for name in job.artifacts.keys().filter(|name| job.text_rules(name).has_sources()) {
        leave_no_words_of_its_own(context, name, &mut schema);
    }
    let mut request = vec![ASK_FOR_JSON.to_owned()];
    if let Some(article) = job.artifacts.values().find(|artifact| artifact.is_article()) {
        request[0] += &format!(" {ASK_FOR_TITLE}{}.", in_language(article.limits().language.as_ref()));
    }
    if job.actions.len() > 1 || job.steps.iter().any(|step| step.leaves_a_choice()) {
        request.extend(prompt::decision_rules(context));
    }
    (question(context, correction, &request.join("\n")), schema)
}

/// For a text with `sources`, the title is a passage, and whatever else the job does not need is not asked for.
fn leave_no_words_of_its_own(context: PlanContext<'_>, name: &Name, schema: &mut Value) {
    let limits = context.job.text(name).limits();
    let Some(content) = schema.pointer_mut(&format!("/properties/content/properties/{name}")) else { return };
    if let Some(title) = content.pointer_mut("/properties/title") {
        let titles = passages::titles(context, limits);
        if !titles.is_empty() {
            *title = json!({ "enum": titles });
        }
    }
    let unneeded = [
        ("language", true),
        ("tags", limits.tags.allowed.is_none() && limits.tags.count().least() == 0),
        ("outline", limits.outline.count().least() == 0),
    ];
    for (field, _) in unneeded.into_iter().filter(|(_, is_unneeded)| *is_unneeded) {
        remove_field(content, field);
    }
    let is_empty = |object: &Value| object["required"].as_array().is_none_or(Vec::is_empty);
    if is_empty(content) {
        remove_field(&mut schema["properties"]["content"], name);
    }
    if is_empty(&schema["properties"]["content"]) {
        remove_field(schema, "content");
    }
}

fn remove_field(object: &mut Value, name: &str) {
    let fields = object["properties"].as_object().into_iter().flatten();
    *object = closed_object(fields.filter(|(key, _)| *key != name).map(|(key, field)| (key, field.clone())));
}

/// Refuses a title, tags or headings that are about the worked example, and steers the next reply away from it.
pub fn require_own_subject(
    conversation: &mut Conversation<'_, '_>,
    context: PlanContext<'_>,
    correction: Option<&str>,
    choice: &Choice,
) -> Result<(), Faults> {
    let contents = choice.content.values();
    let chosen =
        contents.flat_map(|content| content.title.iter().chain(&content.tags).chain(&content.outline));
    let own = prompt::material(context, correction) + &String::from_utf8_lossy(&context.job.source);
    let copied = example::copied_words(&chosen.cloned().collect::<Vec<_>>().join("\n"), &own);
    if copied.is_empty() {
        return Ok(());
    }
    conversation.avoid_words(copied.iter().flat_map(|word| spellings(word)));
    Err(Faults::one(format!("it copies {} from the worked example in its prompt", list(copied))))
}
