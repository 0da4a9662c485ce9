//! Rows in CSV. Quoting is held to RFC 4180, so that a quote left open cannot take in the rows after it.

use bumpalo::Bump;
use memchr::{memchr, memrchr};

use super::{Cursor, Found, Splitter, header::Header};
use crate::{
    fault::{Fault, Outcome},
    scan::{self, Places},
    shape::Shape,
    value::{Cell, Value},
};

const QUOTE_HINT: &str = r#"close the quote at the end of its cell, and write a quote inside a cell as """#;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    /// A line feed, unless the file has only carriage returns.
    pub newline: u8,
}

/// The quote that ends the cell which `open` starts.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at = scan::either(bytes, at, b'"', b'"');
        if bytes.get(at + 1) != Some(&b'"') {
            return (at < bytes.len()).then_some(at);
        }
        at += 2;
    }
}

/// Just past the last line break that is not inside quotes. `bytes` starts with a record.
pub fn last_record_end(bytes: &[u8], Dialect { delimiter, newline }: Dialect) -> Option<usize> {
    let (mut at, mut end) = (0, None);
    loop {
        let quote = memchr(b'"', &bytes[at..]).map_or(bytes.len(), |found| at + found);
        end = memrchr(newline, &bytes[at..quote]).map(|found| at + found + 1).or(end);
        if quote == bytes.len() {
            return end;
        }
        let opens_cell = quote == 0 || [delimiter, newline].contains(&bytes[quote - 1]);
        let Some(last) = (if opens_cell { closing_quote(bytes, quote) } else { Some(quote) }) else {
            return end;
        };
        at = last + 1;
    }
}

pub struct Record {
    /// Where the next one starts.
    pub end: usize,
    has_quotes: bool,
}

/// Splits the record at `at`. After a fault, `cells` holds those before the faulty one.
#[inline(always)]
pub fn split<'a>(
    text: &'a str,
    mut at: usize,
    Dialect { delimiter, newline }: Dialect,
    arena: &'a Bump,
    cells: &mut Vec<&'a str>,
) -> Outcome<Record> {
    let (bytes, mut has_quotes) = (text.as_bytes(), false);
    cells.clear();
    loop {
        let (cell, end);
        if bytes.get(at) == Some(&b'"') {
            has_quotes = true;
            let close = closing_quote(bytes, at)
                .ok_or_else(|| Fault::new("its quote is never closed", QUOTE_HINT))?;
            let inside = &text[at + 1..close];
            end = close + 1 + usize::from(newline == b'\n' && bytes[close + 1..].starts_with(b"\r\n"));
            if bytes.get(end).is_some_and(|&next| next != delimiter && next != newline) {
                return Err(Fault::new("its quote is not closed at the end of a cell", QUOTE_HINT));
            }
            cell =
                if inside.contains('"') { &*arena.alloc_str(&inside.replace("\"\"", "\"")) } else { inside };
        } else {
            end = scan::either(bytes, at, delimiter, newline);
            let is_crlf = end > at && bytes[end - 1] == b'\r' && bytes.get(end) != Some(&delimiter);
            cell = &text[at..end - usize::from(is_crlf)];
        }
        cells.push(cell);
        if bytes.get(end) != Some(&delimiter) {
            return Ok(Record { end: bytes.len().min(end + 1), has_quotes });
        }
        at = end + 1;
    }
}

#[inline]
fn is_blank(cell: &str) -> bool {
    cell.bytes().all(|byte| byte == b' ' || byte == b'\t')
}

pub struct Rows<'a> {
    text: &'a str,
    header: &'a Header,
    shape: &'a Shape,
    arena: &'a Bump,
    /// Where the next record starts.
    at: usize,
    /// Each delimiter, line break and quote from `at` on.
    breaks: Places<'a>,
    /// The cell that each column goes to.
    slots: Vec<Option<usize>>,
    texts: Vec<&'a str>,
}

impl<'a> Splitter<'a> for Rows<'a> {
    fn fill(&mut self, found: &mut Found<'a>, cursor: &mut Cursor) -> Outcome<bool> {
        let added = self.add_texts(found, cursor);
        let (marks, arena) = (self.header.marks, self.arena);
        for &(_, slot) in &self.header.slots {
            let field = self.shape.field(slot);
            found.rows.each(move |cells, _| {
                field.give_type(&mut cells[slot], marks, arena).map_err(|fault| fault.in_field(&field.name))
            });
        }
        added.map(|()| self.at < self.text.len())
    }
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, header: &'a Header, shape: &'a Shape, arena: &'a Bump) -> Self {
        let Dialect { delimiter, newline } = header.dialect;
        let breaks = Places::new(text.as_bytes(), [delimiter, newline, b'"']);
        let mut slots = vec![None; header.names.len()];
        header.slots.iter().for_each(|&(column, slot)| slots[column] = Some(slot));
        Self { text, header, shape, arena, at: 0, breaks, slots, texts: Vec::new() }
    }

    fn add_texts(&mut self, found: &mut Found<'a>, cursor: &mut Cursor) -> Outcome<()> {
        while self.at < self.text.len() && !found.rows.is_full() {
            let cells = found.rows.add(cursor.start_row(self.at));
            self.at = match self.read_plain(cells) {
                Some(end) => end,
                None => {
                    found.rows.remove_last();
                    cursor.forget_row();
                    self.add_any(found, cursor)?
                }
            };
        }
        Ok(())
    }

    /// Where the record ends, if it has the header's cells, no quote, and nothing else to look into.
    #[inline(always)]
    fn read_plain(&mut self, cells: &mut [Cell<'a>]) -> Option<usize> {
        let (text, bytes, mut at) = (self.text, self.text.as_bytes(), self.at);
        let (Dialect { delimiter, newline }, (last, others)) =
            (self.header.dialect, self.slots.split_last()?);
        for slot in others {
            let end = self.breaks.next();
            if *bytes.get(end)? != delimiter {
                return None;
            }
            if let Some(slot) = *slot {
                cells[slot] = Some(Value::Text(text.get(at..end)?));
            }
            at = end + 1;
        }
        let end = self.breaks.next();
        if *bytes.get(end)? != newline {
            return None;
        }
        if let Some(slot) = *last {
            let cell = text.get(at..end)?;
            cells[slot] = Some(Value::Text(cell.strip_suffix('\r').unwrap_or(cell)));
        }
        let record = &bytes[self.at..end];
        let is_blank = record.iter().all(|&byte| byte <= b' ' || byte == delimiter);
        let first_name = self.header.names[0].as_bytes();
        let may_be_header =
            record.get(first_name.len()) == Some(&delimiter) && record.starts_with(first_name);
        (!is_blank && !may_be_header && !self.shape.sees_others()).then_some(end + 1)
    }

    /// Adds the record unless it is blank, and returns where it ends.
    #[inline(never)]
    fn add_any(&mut self, found: &mut Found<'a>, cursor: &mut Cursor) -> Outcome<usize> {
        let Self { text, header, shape, arena, at, breaks, texts, .. } = self;
        let record = split(text, *at, header.dialect, arena, texts);
        record.iter().for_each(|record| breaks.go_to(record.end));
        if record.is_ok() && texts.iter().all(|text| is_blank(text)) {
            return Ok(record?.end);
        }
        let place = cursor.start_row(*at);
        let record = record.map_err(|fault| match header.names.get(texts.len()) {
            Some(name) => fault.in_field(name),
            None => fault,
        })?;
        require_columns(texts, header)?;
        if record.has_quotes && looks_like_several(&text[*at..record.end], header) {
            cursor.doubtful_offset.get_or_insert(*at);
        }
        let cells = found.rows.add(place);
        for &(column, slot) in &header.slots {
            cells[slot] = Some(Value::Text(texts[column]));
        }
        if shape.sees_others() {
            let other = |&column: &usize| (&*header.names[column], Value::Text(texts[column]));
            found.others.push(header.others.iter().map(other).collect());
        }
        Ok(record.end)
    }
}

#[inline(always)]
fn require_columns(texts: &[&str], header: &Header) -> Outcome<()> {
    let (found, wanted) = (texts.len(), header.names.len());
    // A spreadsheet adds or leaves out empty cells at the end of a line as it pleases.
    if found < wanted || !texts[wanted..].iter().all(|text| is_blank(text)) {
        let delimiter = char::from(header.dialect.delimiter);
        let hint =
            format!("quote any cell that holds {delimiter:?}, and remove notes or totals below the rows");
        return Err(Fault::new(format!("the header has {wanted} cells, and this row has {found}"), hint));
    }
    if wanted > 1 && texts.iter().zip(&header.names).all(|(text, name)| text == name) {
        return Err(Fault::new("this row repeats the header", "remove it; two files may have been joined"));
    }
    Ok(())
}

/// Two stray quotes make one valid record of the lines between them. Each of those lines has a row's cells.
fn looks_like_several(record: &str, header: &Header) -> bool {
    let Dialect { delimiter, newline } = header.dialect;
    let record = record.trim_ascii_end().as_bytes();
    let is_a_row =
        |line: &[u8]| line.iter().filter(|&&byte| byte == delimiter).count() + 1 >= header.names.len();
    record.contains(&newline) && record.split(|&byte| byte == newline).all(is_a_row)
}
