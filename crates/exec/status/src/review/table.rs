//! The first records of a data artifact's file, as a table.

use handoff_schemas::{json, placeholder::param_text, text::shorten};
use indexmap::IndexSet;

const ROWS_MAX: usize = 50;
const COLUMNS_MAX: usize = 50;
const CELL_CHARS_MAX: usize = 300;
/// A JSON array has to be read whole.
const ARRAY_BYTES_MAX: usize = 4 << 20;

#[derive(Debug)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// `None` if the file cannot be read as one. Its first lines are shown instead.
    pub(super) fn of(file: &str, bytes: &[u8]) -> Option<Self> {
        let mut table = match file.rsplit('.').next()? {
            "csv" => Self::of_csv(bytes)?,
            "jsonl" => {
                let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).take(ROWS_MAX);
                Self::of_records(&lines.map(json::parse).collect::<Result<Vec<_>, _>>().ok()?)?
            }
            _ if bytes.len() <= ARRAY_BYTES_MAX => Self::of_records(json::parse(bytes).ok()?.as_array()?)?,
            _ => return None,
        };
        for cell in table.rows.iter_mut().flatten().chain(&mut table.columns) {
            *cell = shorten(cell, CELL_CHARS_MAX);
        }
        (table.columns.len() <= COLUMNS_MAX).then_some(table)
    }

    fn of_csv(bytes: &[u8]) -> Option<Self> {
        let mut reader = csv::Reader::from_reader(bytes);
        let cells = |record: &csv::StringRecord| record.iter().map(str::to_owned).collect::<Vec<_>>();
        let columns = cells(reader.headers().ok()?);
        let rows = reader.records().take(ROWS_MAX).map(|record| Some(cells(&record.ok()?)));
        Some(Self { columns, rows: rows.collect::<Option<_>>()? })
    }

    fn of_records(records: &[serde_json::Value]) -> Option<Self> {
        let records: Vec<_> =
            records.iter().take(ROWS_MAX).map(|record| record.as_object()).collect::<Option<_>>()?;
        let columns: IndexSet<_> =
            records.iter().flat_map(|record| record.keys()).take(ROWS_MAX * COLUMNS_MAX).collect();
        let rows = records.iter().map(|record| {
            let cell =
                |column: &&String| record.get(*column).filter(|value| !value.is_null()).map(param_text);
            columns.iter().map(|column| cell(column).unwrap_or_default()).collect()
        });
        Some(Self { rows: rows.collect(), columns: columns.into_iter().cloned().collect() })
    }
}
