//! Rows in CSV. Quoting is held to RFC 4180, so that a quote left open cannot take in the rows after it.

use bumpalo::Bump;
use memchr::{memchr, memrchr};

use super::{Cursor, header::Header};
use crate::{
    fault::{Fault, Outcome},
    scan,
    shape::Shape,
    value::{Cell, Value, nested::Member},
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

pub fn read<'a>(
    text: &'a str,
    header: &'a Header,
    shape: &'a Shape,
    arena: &'a Bump,
    cursor: &mut Cursor,
    mut each: impl FnMut(&[Cell<'a>], &[Member<'a>], u32) -> Outcome<()>,
) -> Outcome<()> {
    let (mut texts, mut cells, mut others) = (Vec::new(), vec![None; shape.fields().len()], Vec::new());
    let mut at = 0;
    while at < text.len() {
        let record = split(text, at, header.dialect, arena, &mut texts);
        if record.is_ok() && texts.iter().all(|text| is_blank(text)) {
            at = record?.end;
            continue;
        }
        cursor.start_row(at);
        let record = record.map_err(|fault| match header.names.get(texts.len()) {
            Some(name) => fault.in_field(name),
            None => fault,
        })?;
        require_columns(&texts, header)?;
        if record.has_quotes && looks_like_several(&text[at..record.end], header) {
            cursor.doubtful_offset.get_or_insert(at);
        }
        for &(column, slot) in &header.slots {
            let field = shape.field(slot);
            cells[slot] = field
                .read_cell(texts[column], header.marks, arena)
                .map_err(|fault| fault.in_field(&field.name))?;
        }
        if shape.sees_others() {
            others.clear();
            others.extend(
                header.others.iter().map(|&column| (&*header.names[column], Value::Text(texts[column]))),
            );
        }
        shape.check(&cells, &others)?;
        each(&cells, &others, cursor.rows)?;
        at = record.end;
    }
    Ok(())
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
