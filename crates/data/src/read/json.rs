//! Rows in JSON Lines or in a JSON array.
//!
//! A row is nearly always laid out like the one before it. So the general parser reads one row and notes
//! the bytes between its values, and later rows are only matched against those. A row that matches has the
//! same keys, and so no duplicate. Any that does not goes to the general parser, which also words each error.

use bumpalo::Bump;

use super::{Chunk, Cursor};
use crate::{
    fault::{Fault, Outcome},
    scan,
    shape::Shape,
    value::{
        Cell, Value,
        nested::{Member, Reader},
        number,
    },
};

/// Just past the last comma between two items. `bytes` starts between two items.
pub fn last_item_end(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth, mut end) = (0, 0_usize, None);
    loop {
        at = scan::json_structure(bytes, at);
        match bytes.get(at) {
            None => return end,
            Some(b',') if depth == 0 => end = Some(at + 1),
            Some(b',') => {}
            Some(b'[' | b'{') => depth += 1,
            Some(b']' | b'}') => depth = depth.saturating_sub(1),
            Some(_) => loop {
                at = scan::either(bytes, at + 1, b'"', b'\\');
                match bytes.get(at) {
                    Some(b'"') => break,
                    Some(_) if at + 1 < bytes.len() => at += 1,
                    _ => return end,
                }
            },
        }
        at += 1;
    }
}

pub struct Rows<'a> {
    text: &'a str,
    shape: &'a Shape,
    arena: &'a Bump,
    is_lines: bool,
    /// The bytes before each value of the last row, and the cell that the value goes to.
    gaps: Vec<(&'a [u8], Option<usize>)>,
    /// The bytes after its last value. Empty until a row has been read.
    closing: &'a [u8],
    cells: Vec<Cell<'a>>,
    others: Vec<Member<'a>>,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, shape: &'a Shape, arena: &'a Bump, is_lines: bool) -> Self {
        let cells = vec![None; shape.fields().len()];
        Self { text, shape, arena, is_lines, gaps: Vec::new(), closing: &[], cells, others: Vec::new() }
    }

    pub fn read(
        mut self,
        chunk: &Chunk,
        cursor: &mut Cursor,
        mut each: impl FnMut(&[Cell<'a>], &[Member<'a>], u32) -> Outcome<()>,
    ) -> Outcome<()> {
        let bytes = self.text.as_bytes();
        let mut at = skip_space(bytes, 0);
        let is_empty_list = !self.is_lines && chunk.is_first && bytes.get(at) == Some(&b']');
        while at < bytes.len() && !is_empty_list {
            cursor.start_row(at);
            let end = match self.read_like_the_last(at) {
                Some(end) => end,
                None => self.read_any(at, cursor)?,
            };
            self.shape.check(&self.cells, &self.others)?;
            each(&self.cells, &self.others, cursor.rows)?;
            at = skip_space(bytes, end);
            match (self.is_lines, bytes.get(at)) {
                (true, Some(_)) if bytes[end] != b'\n' && !bytes[end..at].contains(&b'\n') => {
                    let hint = "JSON Lines has one object on each line, with no comma after it";
                    return Err(Fault::new("the line goes on after its object", hint));
                }
                (true, _) => {}
                (false, Some(b',')) => at = skip_space(bytes, at + 1),
                (false, Some(b']') | None) => break,
                (false, Some(_)) => return Err(Fault::new("no comma follows this row", "mend the JSON")),
            }
        }
        cursor.leave_rows(at);
        match bytes.get(at) {
            None if self.is_lines || !chunk.is_last => Ok(()),
            None => Err(Fault::new(
                "the file ends before its list is closed",
                "it may be cut short; get it again",
            )),
            Some(_) if chunk.is_last && skip_space(bytes, at + 1) == bytes.len() => Ok(()),
            Some(_) => Err(Fault::new("the file goes on after its list", "keep one list of rows in a file")),
        }
    }

    /// Where the row ends, if it is laid out like the last.
    #[inline]
    fn read_like_the_last(&mut self, mut at: usize) -> Option<usize> {
        if self.closing.is_empty() {
            return None;
        }
        let (text, bytes, mut unused) = (self.text, self.text.as_bytes(), None);
        for &(gap, slot) in &self.gaps {
            let start = after(gap, bytes, at)?;
            // Each arm stores its own value. Merging them first would move it twice.
            let cell = slot.map_or(&mut unused, |slot| &mut self.cells[slot]);
            match bytes.get(start)? {
                b'"' if let Some(end) = plain_text_end(bytes, start + 1) => {
                    (*cell, at) = (Some(Value::Text(text.get(start + 1..end)?)), end + 1);
                }
                b'-' | b'0'..=b'9' => {
                    at = number::end(bytes, start)?;
                    *cell = Some(Value::Number(text.get(start..at)?));
                }
                b'n' => (*cell, at) = (Some(Value::Null), after(b"null", bytes, start)?),
                b't' => (*cell, at) = (Some(Value::True), after(b"true", bytes, start)?),
                b'f' => (*cell, at) = (Some(Value::False), after(b"false", bytes, start)?),
                _ => at = start + read_rare(text.get(start..)?, self.is_lines, self.arena, cell)?,
            }
        }
        after(self.closing, bytes, at)
    }

    #[inline(never)]
    fn read_any(&mut self, start: usize, cursor: &mut Cursor) -> Outcome<usize> {
        let rest = &self.text[start..];
        let text = if self.is_lines { rest.lines().next().unwrap_or_default() } else { rest };
        self.require_object(text)?;
        self.cells.fill(None);
        self.gaps.clear();
        self.others.clear();
        let (mut reader, mut gap_start) = (Reader::new(text, self.arena), 0);
        let read = reader.object(|reader, key| {
            let (gap, slot) = (&text.as_bytes()[gap_start..reader.at()], self.shape.slot(key)?);
            let value = reader.value().map_err(|fault| fault.in_field(key))?;
            match slot {
                Some(slot) => self.cells[slot] = Some(value),
                None => self.others.push((key, value)),
            }
            self.gaps.push((gap, slot));
            gap_start = reader.at();
            Ok(())
        });
        read.inspect_err(|_| cursor.offset = start + reader.at())?;
        if !self.shape.sees_others() {
            self.closing = &text.as_bytes()[gap_start..reader.at()];
        }
        Ok(start + reader.at())
    }

    fn require_object(&self, text: &str) -> Outcome<()> {
        match text.trim_end() {
            "{" if self.is_lines => Err(Fault::new(
                "an object runs over several lines",
                "give rows as one JSON array, or with one object on each line; `jq .rows` takes them out of output.json",
            )),
            _ if text.starts_with('{') => Ok(()),
            _ if text.starts_with(']') => {
                Err(Fault::new("a comma is followed by no row", "remove the comma"))
            }
            _ => Err(Fault::new("a row must be a JSON object", r#"write each row as {"field": value, …}"#)),
        }
    }
}

/// The quote that closes a text with no escapes.
#[inline(always)]
fn plain_text_end(bytes: &[u8], at: usize) -> Option<usize> {
    Some(scan::json_special(bytes, at)).filter(|&end| bytes.get(end) == Some(&b'"'))
}

/// Reads a text with escapes, a list or an object, and returns its length.
#[inline(never)]
fn read_rare<'a>(text: &'a str, is_lines: bool, arena: &'a Bump, cell: &mut Cell<'a>) -> Option<usize> {
    let mut reader = Reader::new(text, arena);
    *cell = Some(reader.value().ok()?);
    (!is_lines || !text[..reader.at()].contains('\n')).then_some(reader.at())
}

#[inline(always)]
fn after(expected: &[u8], bytes: &[u8], at: usize) -> Option<usize> {
    scan::starts_with(&bytes[at..], expected).then_some(at + expected.len())
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
    }
    at
}
