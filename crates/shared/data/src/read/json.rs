//! Rows in JSON Lines or in a JSON array.
//!
//! A row is nearly always laid out like the one before it. So the general parser reads one row and notes
//! the bytes between its values, and later rows are only matched against those. A row that matches has the
//! same keys, and so no duplicate. Any that does not goes to the general parser, which also words each error.

use bumpalo::Bump;

use super::{Chunk, Cursor, ParsedRows, Splitter};
use crate::{
    error::{RowError, RowResult},
    scan::{self, Literal},
    shape::Shape,
    value::{
        Cell, Value,
        nested::{JsonReader, Member},
        number,
    },
};

/// Just past the last comma between two items. `bytes` starts between two items.
pub fn last_item_end(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    let mut depth = 0_usize;
    let mut end = None;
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

pub struct JsonSplitter<'a> {
    text: &'a str,
    chunk: &'a Chunk,
    shape: &'a Shape,
    arena: &'a Bump,
    is_lines: bool,
    /// Where the next row starts.
    at: usize,
    /// The bytes before each value of the last row, and the cell that the value goes to.
    gaps: Vec<(Literal<'a>, Option<usize>)>,
    /// The bytes after its last value, once a row has been read.
    closing: Option<Literal<'a>>,
    /// The cells that it has no value for.
    lacking: Vec<usize>,
}

impl<'a> Splitter<'a> for JsonSplitter<'a> {
    fn fill(&mut self, found: &mut ParsedRows<'a>, cursor: &mut Cursor) -> RowResult<bool> {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        let is_empty_list =
            !self.is_lines && self.chunk.is_first && bytes.get(skip_space(bytes, 0)) == Some(&b']');
        while at < bytes.len() && !is_empty_list {
            let Some(cells) = found.rows.next_row() else {
                self.at = at;
                return Ok(true);
            };
            let row_index = cursor.start_row(at);
            let end = match self.read_like_the_last(at, cells) {
                Some(end) => end,
                None => {
                    let (end, others) = self.read_any(at, cells, cursor)?;
                    found.others.push(others);
                    end
                }
            };
            found.rows.keep_next(row_index);
            at = skip_space(bytes, end);
            match (self.is_lines, bytes.get(at)) {
                (true, Some(_)) if bytes[end] != b'\n' && !bytes[end..at].contains(&b'\n') => {
                    let hint = "JSON Lines has one object on each line, with no comma after it";
                    return Err(RowError::new("the line goes on after its object", hint));
                }
                (true, _) => {}
                (false, Some(b',')) => at = skip_space(bytes, at + 1),
                (false, Some(b']') | None) => break,
                (false, Some(_)) => return Err(RowError::new("no comma follows this row", "fix the JSON")),
            }
        }
        cursor.leave_rows(at);
        self.require_end(at).map(|()| false)
    }
}

impl<'a> JsonSplitter<'a> {
    pub fn new(text: &'a str, chunk: &'a Chunk, shape: &'a Shape, arena: &'a Bump, is_lines: bool) -> Self {
        let at = skip_space(text.as_bytes(), 0);
        let (gaps, closing, lacking) = Default::default();
        Self { text, chunk, shape, arena, is_lines, at, gaps, closing, lacking }
    }

    /// Where the row ends, if it is laid out like the last.
    #[inline(always)]
    fn read_like_the_last(&self, mut at: usize, cells: &mut [Cell<'a>]) -> Option<usize> {
        let text = self.text;
        let bytes = self.text.as_bytes();
        let closing = self.closing.as_ref()?;
        let mut unused = None;
        for (gap, slot) in &self.gaps {
            let start = gap.after(bytes, at)?;
            // Each arm stores its own value. Merging them first would move it twice.
            let cell = slot.map_or(&mut unused, |slot| &mut cells[slot]);
            let first = *bytes.get(start)?;
            if first == b'"'
                && let Some(end) = plain_text_end(bytes, start + 1)
            {
                *cell = Some(Value::Text(text.get(start + 1..end)?));
                at = end + 1;
            } else if first.is_ascii_digit() || first == b'-' {
                at = number::end(bytes, start)?;
                *cell = Some(Value::Number(text.get(start..at)?));
            } else {
                at = start + self.read_rare(text.get(start..)?, cell)?;
            }
        }
        for &slot in &self.lacking {
            cells[slot] = None;
        }
        closing.after(bytes, at)
    }

    /// Reads a word, a text with escapes, a list or an object, and returns its length.
    #[inline(never)]
    fn read_rare(&self, text: &'a str, cell: &mut Cell<'a>) -> Option<usize> {
        for (word, value) in [("null", Value::Null), ("true", Value::True), ("false", Value::False)] {
            if text.starts_with(word) {
                *cell = Some(value);
                return Some(word.len());
            }
        }
        let mut reader = JsonReader::new(text, self.arena);
        *cell = Some(reader.value().ok()?);
        (!self.is_lines || !text[..reader.at()].contains('\n')).then_some(reader.at())
    }

    /// Where the row ends, and its fields that the shape does not name.
    #[inline(never)]
    fn read_any(
        &mut self,
        start: usize,
        cells: &mut [Cell<'a>],
        cursor: &mut Cursor,
    ) -> RowResult<(usize, Vec<Member<'a>>)> {
        let rest = &self.text[start..];
        let text = if self.is_lines { rest.lines().next().unwrap_or_default() } else { rest };
        self.require_object(text)?;
        cells.fill(None);
        self.gaps.clear();
        let mut reader = JsonReader::new(text, self.arena);
        let mut gap_start = 0;
        let mut others = Vec::new();
        let read = reader.object(|reader, key| {
            let gap = &text.as_bytes()[gap_start..reader.at()];
            let slot = self.shape.slot(key)?;
            let value = reader.value().map_err(|error| error.in_field(key))?;
            match slot {
                Some(slot) => cells[slot] = Some(value),
                None => others.push((key, value)),
            }
            self.gaps.push((Literal::new(gap), slot));
            gap_start = reader.at();
            Ok(())
        });
        read.inspect_err(|_| cursor.offset = start + reader.at())?;
        self.closing = if self.shape.sees_others() {
            None
        } else {
            Some(Literal::new(&text.as_bytes()[gap_start..reader.at()]))
        };
        self.lacking.clear();
        self.lacking.extend((0..self.shape.fields().len()).filter(|&slot| cells[slot].is_none()));
        Ok((start + reader.at(), others))
    }

    fn require_end(&self, at: usize) -> RowResult<()> {
        let bytes = self.text.as_bytes();
        let is_last = self.chunk.is_last;
        match bytes.get(at) {
            None if self.is_lines || !is_last => Ok(()),
            None => Err(RowError::new(
                "the file ends before its list is closed",
                "it may be cut short; get it again",
            )),
            Some(_) if is_last && skip_space(bytes, at + 1) == bytes.len() => Ok(()),
            Some(_) => {
                Err(RowError::new("the file goes on after its list", "keep one list of rows in a file"))
            }
        }
    }

    fn require_object(&self, text: &str) -> RowResult<()> {
        match text.trim_end() {
            "{" if self.is_lines => Err(RowError::new(
                "an object runs over several lines",
                "give rows as one JSON array, or with one object on each line; `jq .rows` takes them out of output.json",
            )),
            _ if text.starts_with('{') => Ok(()),
            _ if text.starts_with(']') => {
                Err(RowError::new("a comma is followed by no row", "remove the comma"))
            }
            _ => {
                Err(RowError::new("a row must be a JSON object", r#"write each row as {"field": value, …}"#))
            }
        }
    }
}

/// The quote that closes a text with no escapes.
#[inline(always)]
fn plain_text_end(bytes: &[u8], at: usize) -> Option<usize> {
    Some(scan::json_special(bytes, at)).filter(|&end| bytes.get(end) == Some(&b'"'))
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
    }
    at
}
