//! Leads a small model, so that what it writes passes by construction.
//!
//! Such a model cannot follow rules, and repeats any that it is shown. So it is shown almost none. The
//! limits go into its grammar and its word budget instead. For a text with `sources`, it picks passages, and
//! may rewrite each alone. For any other, it writes one section at a time, with the text so far in front of it.

mod decision;
mod example;
mod passages;
mod rating;
mod writing;

pub use decision::{decision_request, require_own_subject};
use handoff_models::LogitBias;
use handoff_schemas::{
    job::{Job, Language},
    text::capitalised,
    transcript::Message,
};
pub use passages::write_from_passages;
use rating::input_words;
pub use writing::write;

use crate::{context::PlanContext, prompt};

const SYSTEM: &str =
    "You are a careful writer. You summarise the material that you are given, using only its facts.";
const ASK_FOR_JSON: &str = "Answer in JSON, with a short reason.";
const ASK_FOR_TITLE: &str = "The title names the main point";
const ASK_FOR_TEXT: &str = "Report each point in one plain sentence";

/// Both questions of a run start alike, so the inputs are read once.
fn question(context: PlanContext<'_>, correction: Option<&str>, request: &str) -> Vec<Message> {
    let mut messages = vec![Message::system(SYSTEM)];
    // An example in English would draw the model away from any other language.
    if is_in_english(context.job) {
        messages.extend([
            Message::user(format!("{}\n\n{ASK_FOR_JSON} {ASK_FOR_TITLE}.", example::MATERIAL)),
            Message::assistant(example::DECISION),
            Message::user(format!("{}\n\n{ASK_FOR_TEXT}.", example::MATERIAL)),
            Message::assistant(example::ARTICLE),
        ]);
    }
    messages.push(Message::user(format!("{}\n\n{request}", prompt::material(context, correction))));
    messages
}

fn is_in_english(job: &Job) -> bool {
    let mut languages = job.artifacts.values().filter_map(|artifact| artifact.limits().language.as_ref());
    languages.all(|language| language.english_name() == "English")
}

/// Towards the input's own words, which keeps the model on the subject, and away from forbidden ones.
pub fn logit_bias(context: PlanContext<'_>) -> LogitBias {
    let forbidden = context.job.artifacts.values().flat_map(|artifact| &artifact.limits().keywords.forbidden);
    let avoided = forbidden.flat_map(|word| spellings(word)).collect();
    let writes_freely = context.job.artifacts.keys().any(|name| !context.job.text_rules(name).has_sources());
    let favoured = if writes_freely || !context.job.has_sources() {
        input_words(&context.inputs.texts)
    } else {
        Vec::new()
    };
    LogitBias { favoured, avoided }
}

fn spellings(word: &str) -> [String; 3] {
    [word.to_owned(), word.to_lowercase(), capitalised(word)]
}

fn in_language(language: Option<&Language>) -> String {
    language.map(|language| format!(" in {}", language.english_name())).unwrap_or_default()
}
