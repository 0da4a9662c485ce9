//! Checks an artifact's text against its plan, and against the destinations that it goes to.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::{
    Faults, Inputs, Searchable, bare_names, hazards,
    language::{self, Verdict},
    limits, links,
    markdown::Document,
    step_urls,
};
use crate::{
    Name,
    decision::{Content, Decision},
    job::{Artifact, Job},
    placeholder::{self, URL_CHARS_RESERVED},
    plan::{ArtifactKind, PlannedArtifact, artifact_file},
    result::Scope,
    text::{line_at, list, quote, shorten},
};

/// Words as Unicode defines them. In Chinese and Japanese, most characters count as one.
pub fn count_words(text: &str) -> usize {
    text.unicode_words().count()
}

impl PlannedArtifact {
    /// A text's words and the targets of its links, as its limits count them.
    pub fn measure(&self, body: &str) -> (usize, Vec<String>) {
        let document = Document::parse(body);
        let links = links::find(&document, self.kind == ArtifactKind::Message);
        (count_words(&document.visible), links.into_iter().map(|link| link.text).collect())
    }
}

/// Checks the artifact `name` of a decision that was resolved under `job`.
pub fn artifact(
    job: &Job,
    decision: &Decision,
    name: &Name,
    body: &str,
    inputs: &Inputs,
) -> Result<Scope, Faults> {
    let artifact = &job.artifacts[name];
    let checked = text(name, artifact, &decision.content[name], body, inputs);
    let mut faults = checked.as_ref().err().cloned().unwrap_or_default();

    if body.len() <= Artifact::BYTES_MAX {
        let title = decision.content[name].title.as_deref();
        let text = limits::Text { title, body, allowed: artifact.limits() };
        // The instances of one step differ only in their parameters.
        let mut seen = HashSet::new();
        for effect in decision.senders_of(name).filter(|effect| seen.insert((&effect.id, &effect.to))) {
            faults.extend(text.faults(job, effect));
            // Otherwise it would repeat what was found already.
            if checked.is_ok() {
                faults.extend(text.faults_as_typed(job, &effect.to, inputs));
            }
        }
        faults.extend(step_urls::faults(job, decision, name, body));
    }
    faults.or(()).and(checked)
}

/// The checks that need only the artifact's own limits.
pub(super) fn text(
    name: &Name,
    artifact: &Artifact,
    content: &Content,
    body: &str,
    inputs: &Inputs,
) -> Result<Scope, Faults> {
    if body.len() > Artifact::BYTES_MAX {
        return Err(Faults::one(format!("it is larger than the limit of {} MiB", Artifact::BYTES_MAX >> 20)));
    }
    if body.trim().is_empty() {
        return Err(Faults::one("it is empty"));
    }
    let limits = artifact.limits();
    let is_message = !artifact.is_article();
    let document = Document::parse(body);
    let on_line = |(offset, fault): (usize, String)| format!("line {}: {fault}", line_at(body, offset));
    let mut faults = Faults::default();

    if !is_message {
        let planned: Vec<_> =
            content.outline.iter().flat_map(|heading| Document::parse(heading).headings).collect();
        if document.headings != planned {
            let found = document.headings.iter().take(20).map(|heading| shorten(heading, 80));
            faults.add(format!("its headings are {}, and the plan's are {}", list(found), list(&planned)));
        }
    }

    let words = count_words(&document.visible);
    let reserved: usize = (placeholder::steps_in(body).filter(|_| is_message))
        .map(|id| URL_CHARS_RESERVED - format!("{{steps.{id}.url}}").len())
        .sum();
    let characters = body.trim_end().graphemes(true).count() + reserved;
    let links = links::find(&document, is_message);
    for (count, what, bounds) in [
        (words, "words", limits.words),
        (characters, "characters", artifact.characters()),
        (links.len(), "links", limits.links.count()),
    ] {
        if !bounds.contains(count) {
            faults.add(format!("it has {count} {what}; allowed: {bounds}"));
        }
    }

    faults.extend(keyword_faults(artifact, content, body, &document));
    faults.extend(hazards::find(body, &document, limits, is_message).into_iter().map(on_line));
    faults.extend(links::faults(&links, &limits.links, inputs).map(on_line));

    let file = artifact_file(name);
    let headings = if is_message { "" } else { "headings, " };
    let mut scope = Scope::default();
    scope
        .checked
        .push(format!("{file}: {headings}length ({words} words), links ({}), keywords, markup", links.len()));
    let texts =
        content.title.as_deref().into_iter().chain(document.linkable(is_message).map(|(_, text)| text));
    let names = bare_names::not_checked(texts, &limits.links, inputs);
    scope.not_checked.extend(names.map(|names| format!("{file}: {names}")));
    match content.language.as_ref().map(|planned| (planned, language::judge(&document, planned))) {
        None => scope.not_checked.push(format!("{file}: its language (the plan names none)")),
        Some((planned, Verdict::Same)) => scope.checked.push(format!("{file}: language ({planned})")),
        Some((planned, Verdict::Unknown(why))) => {
            scope.not_checked.push(format!("{file}: that its language is {planned} ({why})"));
        }
        Some((planned, Verdict::Other { language, offset })) => {
            let fault =
                format!("it reads as {language}, and the plan's language is {}", planned.english_name());
            faults.add(offset.map_or(fault.clone(), |offset| on_line((offset, fault))));
        }
    }
    faults.or(scope)
}

fn keyword_faults(artifact: &Artifact, content: &Content, body: &str, document: &Document) -> Vec<String> {
    let keywords = &artifact.limits().keywords;
    if keywords.required.is_empty() && keywords.forbidden.is_empty() && content.keywords.is_empty() {
        return Vec::new();
    }
    // A required word must be seen. A forbidden one must not be anywhere, not even in an address.
    let (visible, source) = (Searchable::new(&document.visible), Searchable::new(body));
    let missing = keywords.required.iter().chain(&content.keywords).filter(|keyword| !visible.holds(keyword));
    let present = keywords.forbidden.iter().filter(|keyword| visible.holds(keyword) || source.holds(keyword));
    (missing.map(|keyword| format!("the required word {} is missing", quote(keyword))))
        .chain(present.map(|keyword| format!("the word {} is forbidden", quote(keyword))))
        .collect()
}
