//! Blocks that a person has changed. They are recorded as that person's, and need no citation.

use std::collections::HashMap;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::{Flag, SourcedText, SourcesFile, TracedBlock};
use crate::check::Faults;

/// What a sources file says of such blocks.
#[derive(Clone, Debug, Default)]
pub struct HandEdits {
    /// For each block, who changed it.
    editors: Vec<Option<String>>,
    /// What was flagged in them before, and is still there.
    flags: Vec<Flag>,
}

impl HandEdits {
    pub fn has(&self, block: usize) -> bool {
        self.editors.get(block).is_some_and(Option::is_some)
    }

    fn is_about(&self, flag: &Flag) -> bool {
        flag.block.is_some_and(|block| self.has(block))
    }
}

impl SourcesFile {
    pub fn hand_edits(&self) -> HandEdits {
        let editors = self.blocks.iter().map(|block| block.edited_by.clone()).collect();
        let edits = HandEdits { editors, flags: Vec::new() };
        HandEdits { flags: self.flags.iter().filter(|flag| edits.is_about(flag)).cloned().collect(), ..edits }
    }

    /// Names the editors in a text that has just been traced, and takes back the flags that their words raised.
    #[must_use]
    pub fn with_hand_edits(mut self, edits: &HandEdits) -> Self {
        self.flags.retain(|flag| !edits.is_about(flag) || edits.flags.contains(flag));
        for (block, editor) in self.blocks.iter_mut().zip(&edits.editors) {
            block.edited_by.clone_from(editor);
        }
        self
    }

    pub fn has_hand_edits(&self) -> bool {
        self.blocks.iter().any(|block| block.edited_by.is_some())
    }
}

impl SourcedText<'_> {
    /// A block that is unchanged or moved keeps its passages. One that is changed keeps those of the block in its place.
    pub(crate) fn trace_edited(
        &self,
        body: &str,
        before: Option<(&str, &SourcesFile)>,
        editor: &str,
    ) -> Result<SourcesFile, Faults> {
        let (old_body, old_blocks, old_flags) =
            before.map_or(("", &[][..], &[][..]), |(body, sources)| (body, &sources.blocks, &sources.flags));
        let words = |block: &TracedBlock| old_body.get(block.range.clone()).unwrap_or_default().trim_end();
        let old: Vec<_> = old_blocks.iter().map(words).collect();
        let new: Vec<_> = self.block_ranges(body).into_iter().map(|range| body[range].trim_end()).collect();

        let places: HashMap<_, _> = old.iter().zip(0..).collect();
        let mut origins: Vec<Option<usize>> = new.iter().map(|text| places.get(text).copied()).collect();
        for (tag, in_old, in_new) in
            capture_diff_slices(Algorithm::Patience, &old, &new).iter().map(DiffOp::as_tag_tuple)
        {
            for (from, to) in in_old.zip(in_new) {
                if tag == similar::DiffTag::Equal || origins[to].is_none() {
                    origins[to] = Some(from);
                }
            }
        }

        let ids = |origin: &Option<usize>| {
            origin.iter().flat_map(|at| &old_blocks[*at].passages).map(|passage| passage.id.clone()).collect()
        };
        let traced = self.trace(body, &origins.iter().map(ids).collect::<Vec<_>>())?;
        let editor_of = |(text, origin): (&&str, &Option<usize>)| match origin.filter(|at| old[*at] == *text)
        {
            Some(at) => old_blocks[at].edited_by.clone(),
            None => Some(editor.to_owned()),
        };
        // To mend an accent must not hide a wrong figure beside it from the next reviewer.
        let was_flagged = |flag: &&Flag| {
            let origin = flag.block.and_then(|block| origins[block]);
            origin.is_some() && old_flags.iter().any(|old| old.block == origin && old.message == flag.message)
        };
        let edits = HandEdits {
            editors: new.iter().zip(&origins).map(editor_of).collect(),
            flags: traced.flags.iter().filter(was_flagged).cloned().collect(),
        };
        Ok(traced.with_hand_edits(&edits))
    }
}
