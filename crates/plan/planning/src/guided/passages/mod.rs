//! A small model's text with `sources`: it picks passages and, for `cited`, rewrites each one alone.
//!
//! It does not sort them under headings. It is wrong too often for that, and a wrong heading is a false claim.

mod candidates;
mod kinds;
mod rewriting;

use candidates::Candidate;
use handoff_schemas::{
    check::{self, Rule, Searchable, TITLE_CHARS_MAX},
    job::{Outline, TextLimits},
};
use kinds::Rank;

use crate::{
    artifact::UncheckedText,
    context::PlanContext,
    layout::Layout,
    model_chain::{Conversation, TaskError},
    sourced::Composer,
};

const PICKS_MAX: usize = 12;
/// Up to this many, a passage that the model ranks low is still picked. It is often wrong.
const PICKS_WANTED: usize = 5;
/// Each costs a call. The passages after these rank as minor.
const RANKED_MAX: usize = 50;
const TITLES_MAX: usize = 20;

/// The passages that could be a title.
pub fn titles(context: PlanContext<'_>, limits: &TextLimits) -> Vec<String> {
    let mut all = candidates::all(context);
    all.retain(|Candidate { wording, .. }| {
        wording.chars().count() <= TITLE_CHARS_MAX
            && check::is_plain(wording, limits)
            && context.memory.run_with_title(wording).is_none()
    });
    let has_news = all.iter().any(|candidate| candidate.rank != Some(Rank::Housekeeping));
    all.retain(|candidate| !has_news || candidate.rank != Some(Rank::Housekeeping));
    all.into_iter().take(TITLES_MAX).map(|candidate| candidate.wording).collect()
}

/// The caller still checks it.
pub fn write_from_passages(
    conversation: &mut Conversation<'_, '_>,
    mut composer: Composer<'_>,
) -> Result<UncheckedText, TaskError> {
    let limits = composer.context.job.text(composer.artifact.name).limits();
    if !matches!(&limits.outline, Outline::Fixed(headings) if headings.len() == 1) {
        composer.layout = Layout::new(&[], composer.artifact.rules().lead);
    }
    let mut picks = Picks { composer: &composer, limits, lines: Vec::new() };

    for (rank, line) in ranked(conversation, &composer, limits)? {
        let count_wanted = match rank {
            Rank::Required => usize::MAX,
            Rank::New | Rank::Fix => PICKS_MAX,
            Rank::Minor => PICKS_WANTED,
            Rank::Housekeeping => 1,
        };
        if picks.lines.len() >= count_wanted && picks.fit() != Fit::TooShort {
            break;
        }
        picks.lines.push(line);
        if picks.fit() == Fit::TooLong {
            picks.lines.pop();
        }
    }
    if picks.lines.is_empty() {
        return Err(TaskError::refused("no passage can be quoted within the job's limits"));
    }

    for index in 0..picks.lines.len() {
        if !composer.is_quoted()
            && let Some(sentence) =
                rewriting::rewrite(conversation, &composer, &picks.lines[index].candidate)?
        {
            let quotation = std::mem::replace(&mut picks.lines[index].text, sentence);
            if !picks.broken_rules(&picks.body()).is_empty() {
                picks.lines[index].text = quotation;
            }
        }
        tracing::info!("  | {}", picks.lines[index].text);
    }
    Ok(picks.text())
}

struct Line<'a> {
    candidate: Candidate<'a>,
    /// Its quotation, or the model's sentence.
    text: String,
}

/// The passages that can be quoted, the best first.
fn ranked<'a>(
    conversation: &mut Conversation<'_, '_>,
    composer: &Composer<'a>,
    limits: &TextLimits,
) -> Result<Vec<(Rank, Line<'a>)>, TaskError> {
    let title = composer.artifact.content().title.as_deref();
    let mut keywords: Vec<_> = limits.keywords.required.iter().collect();
    let mut ranked = Vec::new();
    let (mut asked, mut good) = (0, 0);
    for candidate in candidates::all(composer.context) {
        let Some(text) = composer.quotation(&candidate.passage) else {
            tracing::debug!("{} cannot be quoted within the job's limits", candidate.passage.id());
            continue;
        };
        let words = Searchable::new(&candidate.wording);
        let rank = match candidate.rank {
            _ if keywords.extract_if(.., |keyword| words.holds(keyword)).count() > 0 => Rank::Required,
            _ if title == Some(&candidate.wording) => Rank::Housekeeping,
            Some(rank) => rank,
            None if asked == RANKED_MAX || good >= PICKS_MAX => Rank::Minor,
            None => {
                asked += 1;
                kinds::ask(conversation, &candidate.wording)?
            }
        };
        good += usize::from(rank < Rank::Minor);
        ranked.push((rank, Line { candidate, text }));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    Ok(ranked)
}

#[derive(PartialEq, Eq)]
enum Fit {
    TooShort,
    Fits,
    TooLong,
}

struct Picks<'p, 'a> {
    composer: &'p Composer<'a>,
    limits: &'p TextLimits,
    lines: Vec<Line<'a>>,
}

impl Picks<'_, '_> {
    /// The first line is the lead, if the job has one. The rest go in the last section.
    fn text(&self) -> UncheckedText {
        let sections = &self.composer.layout.sections;
        let mut blocks = vec![Vec::new(); sections.len()];
        for (index, Line { candidate, text }) in self.lines.iter().enumerate() {
            let at = if index == 0 && sections[0].is_lead { 0 } else { sections.len() - 1 };
            blocks[at].push(self.composer.block(&sections[at], text, &candidate.passage));
        }
        self.composer.compose(&blocks)
    }

    fn body(&self) -> String {
        self.composer.artifact.completed(self.composer.context, &self.text())
    }

    fn broken_rules(&self, body: &str) -> Vec<Rule> {
        let Composer { context, artifact, .. } = self.composer;
        let checked =
            check::artifact(context.job, &artifact.plan.decision, artifact.name, body, &context.inputs.texts);
        checked.err().unwrap_or_default().iter().map(check::Fault::rule).collect()
    }

    fn fit(&self) -> Fit {
        let body = self.body();
        let artifact = self.composer.artifact;
        let planned = artifact.plan.artifacts.iter().find(|planned| planned.name == *artifact.name);
        let (words, links) = planned.map(|planned| planned.measure(&body)).unwrap_or_default();
        let is_under = |rule: &Rule| match rule {
            Rule::WordCount => Some(words < self.limits.words.least()),
            Rule::CharacterCount => Some(body.trim_end().chars().count() < self.limits.characters.least()),
            Rule::LinkCount => Some(links.len() < self.limits.links.count().least()),
            Rule::DestinationLength => Some(false),
            _ => None,
        };
        match self.broken_rules(&body).iter().filter_map(is_under).min() {
            Some(false) => Fit::TooLong,
            Some(true) => Fit::TooShort,
            None => Fit::Fits,
        }
    }
}
