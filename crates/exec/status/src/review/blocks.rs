//! The blocks of a text that has sources, each beside its passages.

use handoff_schemas::sources::{CitedPassage, SourcesFile, Verdict};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Block {
    /// From 1.
    pub line: usize,
    pub text: String,
    pub flags: Vec<String>,
    pub passages: Vec<CitedPassage>,
    pub judge: Option<Verdict>,
    /// Who changed it by hand.
    pub edited_by: Option<String>,
    /// Where it starts, in the text's bytes.
    #[serde(skip)]
    pub start: usize,
}

impl Block {
    pub fn last_line(&self) -> usize {
        self.line + self.text.matches('\n').count()
    }

    /// What a reviewer needs to read of one of its passages.
    pub fn shown(&self, passage: &CitedPassage) -> String {
        match passage.readable() {
            Some(text) if text == self.text && self.flags.is_empty() => "the same words".into(),
            Some(text) => text,
            None => "there is no such passage".into(),
        }
    }
}

/// `sources` must have been found again from `body`, so that its ranges fit.
pub(super) fn of(body: &str, sources: &SourcesFile) -> Vec<Block> {
    let mut blocks: Vec<_> = (sources.blocks.iter())
        .map(|traced| Block {
            line: traced.line,
            text: body[traced.range.clone()].to_owned(),
            flags: Vec::new(),
            passages: traced.passages.clone(),
            judge: traced.judge.clone(),
            edited_by: traced.edited_by.clone(),
            start: traced.range.start,
        })
        .collect();
    for flag in &sources.flags {
        if let Some(block) = flag.block.and_then(|index| blocks.get_mut(index)) {
            block.flags.push(flag.message.clone());
        }
    }
    blocks
}
