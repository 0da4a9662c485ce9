//! Compares each block of a text with the passages that it cites.

use std::ops::Range;

use indexmap::IndexMap;
use url::Url;

use super::{
    CitedPassage, Flag, FlagKind, Passage, Passages, SourcesFile, TracedBlock,
    blocks::{self, Block, BlockKind},
    literals::{Claim, Context, Group},
    on_one_line, without_backticks,
};
use crate::{
    Name,
    check::{Fault, Faults, Rule},
    decision::{Content, Decision},
    job::{Job, Outline, Sources, TextLimits, TextRules},
    placeholder,
    plan::{self, ArtifactKind, StoredPlan, artifact_file, sources_file},
    text::{quote, shorten},
};

/// More would not be read. One is enough to hold a run.
pub(super) const FLAGS_MAX: usize = 1000;
const ID_CHARS_MAX: usize = 100;
const IDS_LISTED_MAX: usize = 5;

/// One text of a plan that has `sources`.
#[derive(Clone, Copy)]
pub struct SourcedText<'a> {
    pub(super) plan: &'a StoredPlan,
    pub(super) name: &'a Name,
    pub(super) passages: &'a Passages<'a>,
    pub(super) content: &'a Content,
    pub(super) limits: &'a TextLimits,
    pub(super) rules: &'a TextRules,
    pub(super) is_message: bool,
}

/// A text without the job's own `before` and `after`.
pub(super) struct Parts {
    pub blocks: Vec<Block>,
    headings: Vec<Block>,
    strays: Vec<Range<usize>>,
}

impl<'a> SourcedText<'a> {
    /// `None` unless the plan has such a text, with `sources`.
    pub fn of(plan: &'a StoredPlan, name: &'a Name, passages: &'a Passages<'a>) -> Option<Self> {
        let rules = Some(plan.text_rules(name)).filter(|rules| rules.has_sources())?;
        let kind = plan.artifacts.iter().find(|artifact| artifact.name == *name)?.kind;
        let (content, limits) =
            (plan.decision.content.get(name)?, plan.constraints.artifacts.get(name.artifact())?);
        Some(Self { plan, name, passages, content, limits, rules, is_message: kind == ArtifactKind::Message })
    }

    /// The bytes of each block, in order.
    pub fn block_ranges(&self, body: &str) -> Vec<Range<usize>> {
        self.parts(body).blocks.into_iter().map(|block| block.range).collect()
    }

    /// `citations` has the ids of each block's passages. The error is for what cannot even be recorded.
    pub fn trace(&self, body: &str, citations: &[Vec<String>]) -> Result<SourcesFile, Faults> {
        let parts = self.parts(body);
        let lines = Lines::of(body);
        let cited = self.look_up(&parts, citations, &lines)?;
        let missing = self.missing_literals(&parts.blocks, &cited);
        let mut flags = Vec::new();
        let mut blocks = Vec::new();
        for (index, ((block, cited), missing)) in parts.blocks.iter().zip(&cited).zip(missing).enumerate() {
            let line = lines.at(block.range.start);
            if flags.len() < FLAGS_MAX {
                let found = self.block_faults(block, cited, missing).into_iter();
                flags.extend(found.map(|(kind, message)| Flag {
                    kind,
                    line: Some(line),
                    block: Some(index),
                    message,
                }));
            }
            let recorded = |(id, passage): (&String, &Option<Passage<'_>>)| CitedPassage {
                id: id.clone(),
                range: passage.as_ref().map(|passage| passage.range.clone()),
                text: passage.as_ref().map(|passage| passage.text.to_owned()),
            };
            let passages = cited.iter().map(recorded).collect();
            blocks.push(TracedBlock {
                line,
                range: block.range.clone(),
                passages,
                judge: None,
                edited_by: None,
            });
        }

        let all_cited: IndexMap<_, _> = cited.iter().flatten().collect();
        let all_cited: Vec<_> = all_cited.into_values().flatten().cloned().collect();
        flags.extend(self.faults_outside_blocks(&parts, &all_cited, &lines));
        flags.extend(parts.strays.iter().take(FLAGS_MAX).map(|range| Flag {
            kind: FlagKind::NoCitation,
            line: Some(lines.at(range.start)),
            block: None,
            message: format!(
                "{} is markup that no block holds, so it cannot be checked",
                quote(&body[range.clone()])
            ),
        }));
        flags.sort_by_key(|flag| flag.line);
        flags.truncate(FLAGS_MAX);
        Ok(SourcesFile { format: plan::FORMAT, file: artifact_file(self.name), flags, blocks })
    }

    /// Whether a sentence that is to cite this passage alone would be flagged for a literal.
    pub fn has_stray_literal(&self, sentence: &str, passage: &Passage<'_>) -> bool {
        let cut = blocks::cut(sentence);
        let claims: Vec<_> = cut.all.iter().map(Claim::of_block).collect();
        self.context()
            .missing(claims, std::slice::from_ref(passage))
            .iter()
            .any(|missing| !missing.is_empty())
    }

    pub(super) fn parts(&self, body: &str) -> Parts {
        let inside = self.plan.frame(self.name).inside(body);
        let mut cut = blocks::cut(body);
        cut.all.retain(|block| block.range.end > inside.start && block.range.start < inside.end);
        cut.strays.retain(|range| range.end > inside.start && range.start < inside.end);
        // A message has no outline, so what looks like a heading is one more thing that it says.
        let (headings, blocks) =
            cut.all.into_iter().partition(|block| block.kind == BlockKind::Heading && !self.is_message);
        Parts { blocks, headings, strays: cut.strays }
    }

    fn context(&self) -> Context<'_> {
        Context { language: self.content.language.as_ref(), date: self.plan.date() }
    }

    /// Each block's passages, by their ids. The limits come first, since they bound all the work that follows.
    fn look_up(
        &self,
        parts: &Parts,
        citations: &[Vec<String>],
        lines: &Lines,
    ) -> Result<Vec<Cited<'a>>, Fault> {
        let file = sources_file(self.name);
        let refuse = |message: String| Fault::new(Rule::SourcesFile, message).in_file(&file);
        if citations.len() > parts.blocks.len() {
            let (cited, found) = (citations.len(), parts.blocks.len());
            return Err(refuse(format!("{file} has {cited} blocks, and the text has {found}")));
        }
        let mut bytes = 0;
        let mut all = Vec::new();
        for (block, ids) in
            parts.blocks.iter().zip(citations.iter().map(Vec::as_slice).chain(std::iter::repeat(&[][..])))
        {
            let cited: Cited<'_> =
                ids.iter().map(|id| (shorten(id, ID_CHARS_MAX), self.passages.get(id))).collect();
            bytes += cited.values().flatten().map(|passage| passage.text.len()).sum::<usize>();
            let line = lines.at(block.range.start);
            if cited.len() > SourcesFile::CITATIONS_MAX {
                let most = SourcesFile::CITATIONS_MAX;
                return Err(refuse(format!(
                    "line {line}: it cites {} passages, and the limit is {most}",
                    cited.len()
                )));
            }
            if bytes > SourcesFile::BYTES_MAX {
                let most = SourcesFile::BYTES_MAX >> 20;
                return Err(refuse(format!(
                    "line {line}: its passages take {file} past the limit of {most} MiB"
                )));
            }
            all.push(cited);
        }
        Ok(all)
    }

    /// For each block of a cited text, the literals that its passages lack.
    fn missing_literals(&self, blocks: &[Block], cited: &[Cited<'a>]) -> Vec<Vec<String>> {
        if self.rules.sources == Sources::Quoted {
            return vec![Vec::new(); blocks.len()];
        }
        let said: Vec<_> = blocks.iter().map(|block| self.without_step_urls(&block.text)).collect();
        let groups: Vec<_> = (blocks.iter().zip(&said).zip(cited))
            .map(|((block, said), cited)| Group {
                claims: vec![Claim::of_block(block).saying(said)],
                passages: cited.values().flatten().collect(),
            })
            .collect();
        self.context().missing_in_groups(&groups)
    }

    /// A table's header only names things, so like a heading it answers to all the cited passages.
    fn is_like_a_heading(&self, block: &Block) -> bool {
        block.kind == BlockKind::HeaderRow && self.rules.sources == Sources::Cited
    }

    fn block_faults(
        &self,
        block: &Block,
        cited: &Cited<'_>,
        missing: Vec<String>,
    ) -> Vec<(FlagKind, String)> {
        let said = self.without_step_urls(&block.text);
        if cited.is_empty() {
            let is_only_an_address =
                said.is_empty() && !block.text.is_empty() && block.link_targets.is_empty();
            let fault = (FlagKind::NoCitation, format!("{} cites no passage", quote(&block.text)));
            return if is_only_an_address || self.is_like_a_heading(block) {
                Vec::new()
            } else {
                vec![fault]
            };
        }
        let unknown = cited.iter().filter(|(_, passage)| passage.is_none());
        let mut faults: Vec<_> = unknown
            .map(|(id, _)| (FlagKind::UnknownPassage, format!("there is no passage {}", quote(id))))
            .collect();
        let passages: Vec<_> = cited.values().flatten().cloned().collect();
        if passages.is_empty() || self.is_like_a_heading(block) {
            return faults;
        }
        let ids = listed(&passages);
        if self.rules.sources == Sources::Quoted {
            let difference = self.difference(block, &said, &passages);
            faults.extend(
                difference.map(|why| (FlagKind::NotQuoted, format!("it is not {ids} word for word: {why}"))),
            );
        } else {
            faults.extend(
                missing.into_iter().map(|literal| (FlagKind::Literal, format!("{literal} is not in {ids}"))),
            );
        }
        let unlinked = self.missing_links(block, &passages).into_iter();
        faults.extend(
            unlinked
                .map(|url| (FlagKind::SourceLink, format!("it does not link to {}", quote(url.as_str())))),
        );
        faults
    }

    /// An address that a step gives back comes from no passage, and has a check of its own.
    fn without_step_urls(&self, text: &str) -> String {
        if self.is_message { on_one_line(&placeholder::with_step_urls(text, " ")) } else { text.to_owned() }
    }

    /// How a block differs from a quotation of its passages, with or without the links to them.
    fn difference(&self, block: &Block, said: &str, passages: &[Passage<'_>]) -> Option<String> {
        let own_links = self.links_of(passages);
        let is_own = |target: &String| Url::parse(target).is_ok_and(|url| own_links.contains(&url));
        let is_plain = matches!(block.kind, BlockKind::Prose | BlockKind::Quotation) && !block.has_markup;
        let wording = without_backticks(&passages.iter().map(Passage::wording).collect::<Vec<_>>().join(" "));
        let said = &*without_backticks(said);
        let links_as_seen: String = own_links.iter().map(|url| self.link_as_seen(url)).collect();
        let unlinked = said.strip_suffix(&links_as_seen).filter(|_| said != wording);
        let links_allowed = if unlinked.is_some() { own_links.len() } else { 0 };

        let (mut ours, mut theirs) = (unlinked.unwrap_or(said).split(' '), wording.split(' '));
        let mut pairs =
            std::iter::from_fn(|| Some((ours.next(), theirs.next())).filter(|pair| *pair != (None, None)));
        match pairs.find(|(ours, theirs)| ours != theirs) {
            _ if block.has_markup => {
                Some("it has markup; a passage's own must be escaped with backslashes".into())
            }
            Some((Some(ours), Some(theirs))) => Some(format!("it has {} for {}", quote(ours), quote(theirs))),
            Some((Some(ours), None)) => Some(format!("it goes on with {}", quote(ours))),
            Some((None, theirs)) => Some(format!("it ends before {}", quote(theirs.unwrap_or_default()))),
            None if block.link_targets.len() > links_allowed || !block.link_targets.iter().all(is_own) => {
                Some("it adds a link".into())
            }
            None => (!is_plain).then(|| "it adds markup".into()),
        }
    }

    /// The title, tags and headings answer to all of the cited passages together.
    fn faults_outside_blocks(&self, parts: &Parts, cited: &[Passage<'_>], lines: &Lines) -> Vec<Flag> {
        let is_quoted = self.rules.sources == Sources::Quoted;
        let mut flags = Vec::new();
        let mut claims = Vec::new();
        let mut flag = |kind, line, message| flags.push(Flag { kind, line, block: None, message });

        if let Some(title) = own_title(self.content, self.rules, self.passages) {
            if is_quoted {
                flag(FlagKind::NotQuoted, None, not_a_passage(title));
            } else {
                claims.push((None, " in the title", Claim::of_line(title)));
            }
        }
        if self.limits.tags.allowed.is_none() {
            for tag in &self.content.tags {
                if is_quoted {
                    flag(
                        FlagKind::NotQuoted,
                        None,
                        format!("the tag {} is not one that the job lists", quote(tag)),
                    );
                } else {
                    claims.push((None, " in a tag", Claim::of_line(tag)));
                }
            }
        }
        let is_fixed = matches!(self.limits.outline, Outline::Fixed(_));
        // Another check has compared the words of a heading with the plan's.
        for heading in parts.headings.iter().filter(|heading| !is_fixed || !self.is_jobs_markup(heading)) {
            let line = Some(lines.at(heading.range.start));
            if is_quoted {
                flag(
                    FlagKind::NotQuoted,
                    line,
                    format!("the heading {} is not the job's", quote(&heading.text)),
                );
            } else {
                claims.push((line, "", Claim::of_block(heading)));
            }
        }
        let header_rows = parts.blocks.iter().filter(|block| self.is_like_a_heading(block));
        claims.extend(header_rows.map(|row| (Some(lines.at(row.range.start)), "", Claim::of_block(row))));

        let (places, claims): (Vec<_>, Vec<_>) =
            claims.into_iter().map(|(line, place, claim)| ((line, place), claim)).unzip();
        for ((line, place), missing) in places.into_iter().zip(self.context().missing(claims, cited)) {
            for literal in missing {
                flag(FlagKind::Literal, line, format!("{literal}{place} is in no cited passage"));
            }
        }
        flags
    }

    /// A link or HTML in a heading does not show in its words.
    fn is_jobs_markup(&self, heading: &Block) -> bool {
        let planned = self.content.outline.iter().flat_map(|heading| blocks::cut(heading).all);
        (heading.link_targets.is_empty() && !heading.has_markup)
            || planned
                .into_iter()
                .any(|it| it.text == heading.text && it.link_targets == heading.link_targets)
    }
}

type Cited<'a> = IndexMap<String, Option<Passage<'a>>>;

/// What would flag a decision's title whichever passages its text went on to cite.
pub fn title_fault(
    job: &Job,
    decision: &Decision,
    date: chrono::NaiveDate,
    passages: &Passages<'_>,
) -> Option<String> {
    decision.content.iter().find_map(|(name, content)| {
        let rules = Some(job.text_rules(name)).filter(|rules| rules.has_sources())?;
        let title = own_title(content, rules, passages)?;
        if rules.sources == Sources::Quoted {
            return Some(format!("`content.{name}`: {}", not_a_passage(title)));
        }
        let context = Context { language: content.language.as_ref(), date };
        let missing =
            context.missing(vec![Claim::of_line(title)], &passages.all().collect::<Vec<_>>()).remove(0);
        Some(format!("`content.{name}`: {} in the title is in no passage", missing.first()?))
    })
}

/// The title, unless it is the job's or a passage.
fn own_title<'c>(content: &'c Content, rules: &TextRules, passages: &Passages<'_>) -> Option<&'c str> {
    let title = content.title.as_deref().filter(|_| rules.title.is_none())?;
    passages.all().all(|passage| passage.wording() != title).then_some(title)
}

fn not_a_passage(title: &str) -> String {
    format!("the title {} is not a passage, word for word", quote(title))
}

fn listed(passages: &[Passage<'_>]) -> String {
    let ids: Vec<_> = passages.iter().take(IDS_LISTED_MAX).map(Passage::id).collect();
    let more = if passages.len() > IDS_LISTED_MAX { " or its other passages" } else { "" };
    format!("{}{more}", ids.join(", "))
}

/// The offsets of a text's line breaks, so that many lines can be numbered in one pass.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|end| *end < offset) + 1
    }
}
