//! Turns places in a chunk into the row and line of the file.

use handoff_schemas::Problem;

use super::{Chunk, Layout};
use crate::{
    batch::Place,
    fault::{Fault, Outcome},
};

/// How far one chunk has been read.
#[derive(Default)]
pub struct Cursor {
    /// Where each row starts that has been started.
    starts: Vec<usize>,
    pub offset: usize,
    is_in_row: bool,
    /// The first CSV record that may be several, joined by stray quotes.
    pub doubtful_offset: Option<usize>,
}

impl Cursor {
    pub(super) fn restart(&mut self) {
        self.starts.clear();
        self.leave_rows(0);
        self.doubtful_offset = None;
    }

    #[inline]
    pub(super) fn start_row(&mut self, offset: usize) -> Place {
        self.starts.push(offset);
        (self.offset, self.is_in_row) = (offset, true);
        self.starts.len() as Place - 1
    }

    pub(super) fn return_to(&mut self, place: Place) {
        self.starts.truncate(place as usize + 1);
        (self.offset, self.is_in_row) = (self.starts[place as usize], true);
    }

    pub(super) fn leave_rows(&mut self, offset: usize) {
        (self.offset, self.is_in_row) = (offset, false);
    }
}

/// The record that a row came from. Its number is not known until the chunks before it are counted.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub chunk: u32,
    pub place: Place,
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
        self.rows += cursor.starts.len() as u64;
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
        self.rows_before[origin.chunk as usize] + u64::from(origin.place) + 1
    }

    pub fn place(&self, origin: Origin, fault: Fault) -> Problem {
        fault.at(format_args!("{}: row {}", self.label, self.row(origin)))
    }
}
