//! Holds a sources file against the text and the inputs. Of a sealed one, only the ids, the verdicts and the editors are believed.

use indexmap::IndexSet;

use super::{Citations, CitedPassage, Flag, FlagKind, SourcedText, SourcesFile, Verdict, trace::FLAGS_MAX};
use crate::{
    check::{Fault, Faults, Rule},
    json,
    plan::sources_file,
    text::{quote, shorten},
};

const REASON_CHARS_MAX: usize = 300;

impl SourcedText<'_> {
    /// The sealed file as it should be, with every flag that it has or that is found again.
    pub fn audit(&self, body: &str, sealed: &[u8]) -> Result<SourcesFile, Faults> {
        let file = sources_file(self.name);
        self.require_fit(sealed.len())?;
        let sealed: SourcesFile =
            json::read(sealed).map_err(|error| self.fault(format!("{file}: {error}")))?;
        let mut found = self.trace(body, &sealed.citations())?.with_hand_edits(&sealed.hand_edits());
        if (sealed.format, &sealed.file) != (found.format, &found.file) {
            return Err(self.fault(format!("the `format` or the `file` of {file} is wrong")).into());
        }

        let mut faults = Faults::default();
        faults.push_all(self.misquoted(&found, sealed.blocks.iter().map(|block| &block.passages), true));
        let place = |blocks: &[super::TracedBlock], index: usize| {
            blocks.get(index).map(|it| (it.line, it.range.clone()))
        };
        // Every block after an edit has moved too, so only the first is named.
        if let Some(index) =
            (0..found.blocks.len()).find(|at| place(&found.blocks, *at) != place(&sealed.blocks, *at))
        {
            let line = found.blocks[index].line;
            faults.push(self.fault(format!("line {line}: this is not the block that {file} describes")));
        }
        if faults.iter().next().is_some() {
            faults.push_all(found.flags_as_faults().into_faults());
            return Err(faults);
        }

        let mut verdicts = sealed.blocks.into_iter().map(|block| block.judge);
        self.add_verdicts(&mut found, |_| verdicts.next().flatten());
        let flags: IndexSet<_> = found.flags.into_iter().chain(sealed.flags).take(FLAGS_MAX).collect();
        Ok(SourcesFile { flags: flags.into_iter().collect(), ..found })
    }

    /// Refuses citations that come with a passage's text, unless that is the input's.
    pub fn require_true_passages(&self, traced: &SourcesFile, given: &Citations) -> Result<(), Faults> {
        let mut faults = Faults::default();
        faults.push_all(self.misquoted(traced, given.blocks.iter(), false));
        faults.or(())
    }

    pub fn require_fit(&self, bytes: usize) -> Result<(), Faults> {
        if bytes <= SourcesFile::BYTES_MAX {
            return Ok(());
        }
        let (file, most) = (sources_file(self.name), SourcesFile::BYTES_MAX >> 20);
        Err(self.fault(format!("{file} is larger than the limit of {most} MiB")).into())
    }

    /// If the plan has a judge, records its verdict on each block that has a passage, and flags all but a yes.
    pub fn add_verdicts(
        &self,
        sources: &mut SourcesFile,
        mut verdict_on: impl FnMut(usize) -> Option<Verdict>,
    ) {
        if self.plan.judge.is_none() {
            return;
        }
        for (index, block) in sources.blocks.iter_mut().enumerate() {
            block.judge = verdict_on(index);
            let reason =
                block.judge.as_ref().map(|verdict| verdict.reason.trim()).filter(|it| !it.is_empty());
            let reason =
                reason.map(|it| format!(": {:?}", shorten(it, REASON_CHARS_MAX))).unwrap_or_default();
            let (kind, message) = match block.judge.as_ref().and_then(|verdict| verdict.supported) {
                Some(true) => continue,
                Some(false) => (FlagKind::Judge, format!("the judge found it unsupported{reason}")),
                None if block.edited_by.is_some() => continue,
                // It is flagged already, or it is only a step's address.
                None if block.passages.iter().all(|passage| passage.text.is_none()) => continue,
                None => (FlagKind::NoVerdict, format!("the judge gave no verdict{reason}")),
            };
            sources.flags.push(Flag { kind, line: Some(block.line), block: Some(index), message });
        }
        sources.flags.sort_by_key(|flag| flag.line);
        sources.flags.truncate(FLAGS_MAX);
    }

    /// `is_whole` says that each passage must be recorded in full, as in a sealed file.
    fn misquoted<'f>(
        &'f self,
        traced: &'f SourcesFile,
        recorded: impl Iterator<Item = &'f Vec<CitedPassage>> + 'f,
        is_whole: bool,
    ) -> impl Iterator<Item = Fault> + 'f {
        traced.blocks.iter().zip(recorded).filter_map(move |(block, recorded)| {
            let is_true = |given: &&CitedPassage| {
                let actual = block.passages.iter().find(|actual| actual.id == given.id);
                actual == Some(given)
                    || (!is_whole && (given.text.is_none() || actual.is_some_and(|it| it.text == given.text)))
            };
            let wrong = recorded.iter().find(|given| !is_true(given))?;
            let (line, file, id) = (block.line, sources_file(self.name), quote(&wrong.id));
            Some(
                self.fault(format!(
                    "line {line}: what {file} gives as {id} is not that passage of the inputs"
                )),
            )
        })
    }

    fn fault(&self, message: String) -> Fault {
        Fault::new(Rule::SourcesFile, message).in_file(&sources_file(self.name))
    }
}
