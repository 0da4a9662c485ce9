//! Turns places in a chunk into the row and line of the file.

use handoff_schemas::Problem;

use super::{Chunk, Layout};
use crate::fault::{Fault, Outcome};

/// How far one chunk has been read.
#[derive(Default)]
pub struct Cursor {
    /// How many rows have been started.
    pub rows: u32,
    pub offset: usize,
    is_in_row: bool,
    /// The first CSV record that may be several, joined by stray quotes.
    pub doubtful_offset: Option<usize>,
}

impl Cursor {
    #[inline]
    pub(super) fn start_row(&mut self, offset: usize) {
        (self.rows, self.offset, self.is_in_row) = (self.rows + 1, offset, true);
    }

    pub(super) fn leave_rows(&mut self, offset: usize) {
        (self.offset, self.is_in_row) = (offset, false);
    }
}

/// The record that a row came from. Its number is not known until the chunks before it are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub chunk: u32,
    /// From 1.
    pub row: u32,
}

pub struct Tally {
    pub label: String,
    pub rows: u64,
    pub notes: Vec<String>,
    lines: u64,
    rows_before: Vec<u64>,
    has_doubted: bool,
}

impl Tally {
    pub(super) fn new(label: &str) -> Self {
        Self {
            label: label.into(),
            rows: 0,
            notes: Vec::new(),
            lines: 0,
            rows_before: Vec::new(),
            has_doubted: false,
        }
    }

    pub(super) fn skip_lines(&mut self, lines: u64) {
        self.lines += lines;
    }

    /// Takes the next chunk, with what came of reading it.
    pub fn count(
        &mut self,
        layout: &Layout<'_>,
        chunk: &Chunk,
        cursor: &Cursor,
        read: Outcome<()>,
    ) -> Result<(), Problem> {
        let lines_before = self.lines;
        let line_at = |offset: usize| lines_before + layout.lines_in(&chunk.bytes()[..offset]) + 1;
        self.rows_before.push(self.rows);
        self.rows += u64::from(cursor.rows);
        read.map_err(|fault| match (cursor.is_in_row, line_at(cursor.offset)) {
            (true, line) => fault.at(format_args!("{}: row {} (line {line})", self.label, self.rows)),
            (false, line) => fault.at(format_args!("{}: line {line}", self.label)),
        })?;
        if let Some(offset) = cursor.doubtful_offset.filter(|_| !self.has_doubted) {
            self.has_doubted = true;
            self.notes.push(format!(
                "{}: line {}: a quoted cell runs over lines that each look like a row; check for a stray quote",
                self.label,
                line_at(offset)
            ));
        }
        self.lines += layout.lines_in(chunk.bytes());
        Ok(())
    }

    pub fn row(&self, origin: Origin) -> u64 {
        self.rows_before[origin.chunk as usize] + u64::from(origin.row)
    }

    pub fn place(&self, origin: Origin, fault: Fault) -> Problem {
        fault.at(format_args!("{}: row {}", self.label, self.row(origin)))
    }
}
