//! Puts a text with `sources` together from its blocks, and keeps each block's citations with it.

mod reply;

use handoff_schemas::{
    check, placeholder,
    sources::{Passage, SourcedText},
};
pub(crate) use reply::Assembled;
use serde::Deserialize;

use crate::{
    artifact::{TextArtifact, UncheckedText},
    context::PlanContext,
    layout::{Layout, Section},
};

/// A block as a model gives it. If its text makes several, each cites all of its passages.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CitedBlock {
    pub sources: Vec<String>,
    pub text: String,
}

pub(crate) struct Composer<'a> {
    pub context: PlanContext<'a>,
    pub artifact: TextArtifact<'a>,
    pub sourced: SourcedText<'a>,
    pub layout: Layout<'a>,
}

impl<'a> Composer<'a> {
    /// `None` unless the text has `sources`.
    pub fn of(context: PlanContext<'a>, artifact: TextArtifact<'a>) -> Option<Self> {
        Some(Self { context, artifact, sourced: artifact.sourced(context)?, layout: artifact.layout() })
    }

    /// `None` if the passage would do more than be read, or would break one of the job's limits.
    pub fn quotation(&self, passage: &Passage<'_>) -> Option<String> {
        self.sourced.quotation(passage).filter(|quotation| self.is_inert(quotation))
    }

    pub fn is_inert(&self, line: &str) -> bool {
        check::is_inert(self.context.job, &self.artifact.plan.decision, self.artifact.name, line)
    }

    /// A line from one passage. In an article it is an item of a list, unless it is the lead.
    pub fn block(&self, section: &Section<'_>, line: &str, passage: &Passage<'_>) -> CitedBlock {
        let is_an_item = self.context.job.text(self.artifact.name).is_article() && !section.is_lead;
        CitedBlock {
            sources: vec![passage.id()],
            text: if is_an_item { format!("- {line}") } else { line.into() },
        }
    }

    /// A section with no block is left out with its heading. A step's address that the job requires is added.
    pub fn compose(&self, sections: &[Vec<CitedBlock>]) -> UncheckedText {
        let is_written = |block: &&CitedBlock| !block.text.trim().is_empty();
        let mut body = String::new();
        let mut starts = Vec::new();
        for (index, (section, blocks)) in self.layout.sections.iter().zip(sections).enumerate() {
            let has_text =
                self.layout.with_subsections(index).any(|at| sections[at].iter().any(|it| is_written(&it)));
            if let Some(heading) = section.heading.filter(|_| has_text) {
                append(&mut body, heading, false);
            }
            let mut above = None;
            for block in blocks.iter().filter(is_written) {
                let text = block.text.trim_matches(['\r', '\n']).trim_end();
                let kind = line_kind(text);
                starts.push((
                    append(&mut body, text, kind.is_some() && kind == above),
                    block.sources.as_slice(),
                ));
                above = kind;
            }
        }
        let required = &self.context.job.text(self.artifact.name).limits().keywords.required;
        for address in required.iter().filter(|keyword| placeholder::steps_in(keyword).next().is_some()) {
            if !body.is_empty() && !body.contains(address) {
                starts.push((append(&mut body, address, false), &[]));
            }
        }
        body.push('\n');

        let cited_at = |offset: usize| {
            let begun = &starts[..starts.partition_point(|(start, _)| *start <= offset)];
            begun.last().map(|(_, ids)| ids.to_vec()).unwrap_or_default()
        };
        let citations = self.sourced.block_ranges(&body).iter().map(|range| cited_at(range.start)).collect();
        UncheckedText { citations, ..body.into() }
    }
}

/// Returns the offset at which `part` starts.
fn append(body: &mut String, part: &str, is_next_line: bool) -> usize {
    if !body.is_empty() {
        body.push_str(if is_next_line { "\n" } else { "\n\n" });
    }
    body.push_str(part);
    body.len() - part.len()
}

/// The items of a list follow each other with no blank line, and so do the rows of a table.
fn line_kind(text: &str) -> Option<&'static str> {
    let unnumbered = text.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    ["- ", "* ", ". ", "|"].into_iter().find(|marker| unnumbered.starts_with(marker))
}
