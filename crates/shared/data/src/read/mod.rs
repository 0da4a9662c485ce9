//! Reads rows from a JSON array, JSON Lines or CSV, and checks each against its shape.
//!
//! [`open`] gives [`Chunks`], which one thread at a time takes from, and a [`Layout`], by which any number
//! of threads read the rows of a chunk. A [`Tally`] takes what they found, in order, and so knows where it is.

mod chunks;
mod csv;
mod input;
mod json;
mod tally;
mod whole;

use std::{
    convert::identity,
    io::{self, Read},
};

use bumpalo::Bump;
use chunks::ROW_BYTES_MAX;
pub use chunks::{Chunk, Chunks};
use csv::Header;
use encoding_rs_io::DecodeReaderBytesBuilder;
use handoff_schemas::{Problem, data::DecimalMark};
pub use input::Input;
use input::Opened;
pub use tally::{Cursor, Origin, Tally};
pub use whole::{Table, field_names};

use crate::{
    batch::{Batch, Verdict},
    fault::{Fault, Outcome},
    shape::Shape,
    value::nested::Member,
};

/// How much of a file is looked at for its format and its header.
const HEAD_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug)]
enum Syntax {
    Lines,
    Array,
    Csv(csv::Dialect),
}

pub struct Layout<'s> {
    shape: &'s Shape,
    syntax: Syntax,
    header: Option<Header>,
}

/// The next few rows of a chunk.
pub struct Found<'a> {
    /// Each starts with a cell for each of the shape's fields.
    pub rows: Batch<'a>,
    /// The fields that the shape does not name: of each row if the shape sees them, and otherwise only of a
    /// JSON row that is not laid out like the last.
    pub others: Vec<Vec<Member<'a>>>,
}

trait Splitter<'a> {
    /// Adds rows until `found` is full, and says whether any may be left. Those before a fault are added too.
    fn fill(&mut self, found: &mut Found<'a>, cursor: &mut Cursor) -> Outcome<bool>;
}

pub fn open<'r, 's>(
    input: &Input<'_>,
    opened: &'r mut Opened<'_>,
    shape: &'s Shape,
    decimal_mark: Option<DecimalMark>,
    chunk_bytes: usize,
) -> Result<(Chunks<'r>, Layout<'s>, Tally), Problem> {
    let mut source = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(opened);
    let mut head = Vec::new();
    source
        .by_ref()
        .take(HEAD_BYTES as u64)
        .read_to_end(&mut head)
        .map_err(|error| input.unreadable(&error))?;
    let is_short = head.len() < HEAD_BYTES;
    let blank = head.len() - head.trim_ascii_start().len();
    let extension = input.label.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    let mut tally = Tally::new(&input.label);

    let mut as_csv = || {
        let header = Header::read(&head, shape, decimal_mark, &mut tally)?;
        Ok::<_, Problem>((Syntax::Csv(header.dialect), header.span.end, Some(header)))
    };
    let (syntax, start, header) = match (extension.as_deref(), head.get(blank)) {
        (Some("csv" | "tsv" | "json"), None) => {
            let hint = "a file with no rows still has its header, or `[]`; the export may have failed";
            return Err(Fault::new("the file is empty", hint).at(&input.label));
        }
        (Some("csv" | "tsv"), _) => as_csv()?,
        (_, Some(b'[')) => (Syntax::Array, blank + 1, None),
        (Some("json" | "jsonl" | "ndjson"), _) | (_, Some(b'{') | None) => (Syntax::Lines, 0, None),
        _ => as_csv()?,
    };
    let layout = Layout { shape, syntax, header };
    tally.skip_lines(layout.lines_in(&head[..start]));
    let chunk_bytes = if is_short { chunk_bytes.min(head.len() + 1) } else { chunk_bytes };
    let rest = io::Cursor::new(head.split_off(start)).chain(source);
    Ok((Chunks::new(Box::new(rest), syntax, chunk_bytes), layout, tally))
}

fn not_text() -> Fault {
    Fault::new("it is not UTF-8 text", r#"save the file as UTF-8; in a spreadsheet, as "CSV UTF-8""#)
}

impl Layout<'_> {
    /// Gives `each` all the rows, a batch at a time, with room for `width` cells. `cursor` is left where reading stopped.
    pub fn read<'a>(
        &'a self,
        chunk: &'a Chunk,
        width: usize,
        arena: &'a Bump,
        cursor: &mut Cursor,
        each: &mut dyn FnMut(&mut Found<'a>) -> Verdict,
    ) -> Outcome<()> {
        cursor.restart();
        if chunk.is_overlong {
            cursor.start_row(chunk.bytes().len() - chunk.bytes().trim_ascii_start().len());
            let cause = format!("it does not end within the limit of {} MiB for a row", ROW_BYTES_MAX >> 20);
            return Err(Fault::limit(cause, "look for a quote or a bracket that is never closed"));
        }
        let text = str::from_utf8(chunk.bytes()).map_err(|error| {
            cursor.leave_rows(error.valid_up_to());
            not_text()
        })?;
        let (shape, is_lines) = (self.shape, matches!(self.syntax, Syntax::Lines));
        let mut splitter: Box<dyn Splitter<'a>> = match &self.header {
            Some(header) => Box::new(csv::Rows::new(text, header, shape, arena)),
            None => Box::new(json::Rows::new(text, chunk, shape, arena, is_lines)),
        };
        let mut found = Found { rows: Batch::new(width), others: Vec::new() };
        loop {
            let has_more = splitter.fill(&mut found, cursor);
            let mut others = found.others.iter();
            shape.check(
                &mut found.rows,
                |slot| Some((slot, identity)),
                |_| others.next().cloned().unwrap_or_default(),
            );
            if let Err((place, fault)) = each(&mut found).and(found.rows.verdict()) {
                cursor.return_to(place);
                return Err(fault);
            }
            if !has_more? {
                return Ok(());
            }
            found.rows.clear();
            found.others.clear();
        }
    }

    fn lines_in(&self, bytes: &[u8]) -> u64 {
        let newline = self.header.as_ref().map_or(b'\n', |header| header.dialect.newline);
        memchr::memchr_iter(newline, bytes).count() as u64
    }
}
