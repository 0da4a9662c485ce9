//! A result that someone states: the one that is expected, or the one that a model answers with.

use bumpalo::Bump;
use handoff_schemas::{
    Problem,
    text::{line_at, quote},
};

use crate::{
    Contract, Input,
    error::RowError,
    read::Table,
    value::{Value, nested},
};

pub struct StatedResult {
    /// They have the shape of the contract's output.
    pub rows: Table,
    /// Each is a compact JSON object.
    pub issues: Vec<String>,
}

impl StatedResult {
    pub fn is_whole_result(text: &str) -> bool {
        let opening: String = text.chars().filter(|c| !c.is_whitespace()).take(16).collect();
        [r#"{"rows":["#, r#"{"issues":["#].iter().any(|start| opening.starts_with(start))
    }

    /// Reads `{"rows": […], "issues": […]}`, or rows alone in any format that an input may have.
    pub fn read(label: &str, text: &str, contract: &Contract) -> Result<Self, Problem> {
        let (rows, issues) = if Self::is_whole_result(text) {
            let (rows, issues) = halves(label, text)?;
            (rows.into(), issues)
        } else {
            (std::borrow::Cow::from(text), Vec::new())
        };
        let rows = Table::read_every_field(
            &Input::bytes(label, rows.as_bytes()),
            &contract.output,
            contract.file.decimal_mark,
        )?;
        Ok(Self { rows, issues })
    }
}

fn halves(label: &str, text: &str) -> Result<(String, Vec<String>), Problem> {
    const HINT: &str = r#"write it as {"rows": […], "issues": [{"row": 3}, …]}"#;
    let arena = Bump::new();
    let mut rows = "[]".to_owned();
    let mut issues = Vec::new();
    let mut reader = nested::JsonReader::new(text, &arena);
    let read = reader.object(|reader, key| match key {
        "rows" => {
            let start = reader.at();
            reader.array(|reader| reader.value().map(drop))?;
            // Blank lines stand in for what came before, so that a message has the right line.
            rows = "\n".repeat(line_at(text, start) - 1) + &text[start..reader.at()];
            Ok(())
        }
        "issues" => reader.array(|reader| match reader.value()? {
            Value::Nested(json) if json.starts_with('{') => {
                issues.push(json.to_owned());
                Ok(())
            }
            _ => Err(RowError::new("an issue must be an object", HINT)),
        }),
        _ => Err(RowError::new(format!("unknown key {}", quote(key)), HINT)),
    });
    let read = read.and_then(|()| reader.finish());
    read.map_err(|error| error.at(format_args!("{label}: line {}", line_at(text, reader.at()))))?;
    Ok((rows, issues))
}
