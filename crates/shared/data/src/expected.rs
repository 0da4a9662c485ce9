//! Compares a result with the one that is expected. Duplicates count; the spelling of numbers and the order
//! of keys do not.

use bumpalo::Bump;
use foldhash::HashMap;
use handoff_schemas::{
    Code, Digest, Problem,
    data::Format,
    text::{decode, shorten},
};

use crate::{
    Contract, Input,
    error::RowError,
    stated::StatedResult,
    value::{
        Value,
        nested::{self, canonical},
    },
    write::Encoder,
};

const BYTES_MAX: usize = 256 << 20;
const SHOWN_MAX: usize = 3;

/// It has no way to show its rows, so that no caller can pass them on to a model.
pub struct Expected {
    pub(crate) sha256: Digest,
    label: String,
    is_ordered: bool,
    rows: String,
    issues: Vec<String>,
}

impl Expected {
    pub fn read(input: &Input<'_>, contract: &Contract) -> Result<Self, Problem> {
        let bytes = input.read_all(BYTES_MAX, "compare a sample instead")?;
        let label = input.label.clone();
        let text = decode(&bytes)
            .map_err(|error| RowError::new(error.to_string(), "save it as UTF-8").at(&label))?;
        let StatedResult { rows, issues } = StatedResult::read(&label, &text, contract)?;
        Ok(Self {
            sha256: Digest::of(bytes),
            label,
            is_ordered: contract.file.ordered,
            rows: rows.json_lines(),
            issues,
        })
    }

    /// Takes JSON Lines. Issues are compared in any order, by the keys that the first expected one has.
    pub(crate) fn compare(&self, rows: &str, issues: &str) -> Result<(), Problem> {
        let wanted: Vec<_> = self.rows.lines().collect();
        let found: Vec<_> = rows.lines().collect();
        let mut lines = unmatched("row", &wanted, &found);
        if lines.is_empty() && self.is_ordered {
            let pairs = wanted.iter().zip(&found).enumerate();
            let moved =
                pairs.filter(|(_, (wanted, found))| canonical(wanted) != canonical(found)).take(SHOWN_MAX);
            lines.extend(moved.map(|(index, (wanted, found))| {
                format!(
                    "out of order at row {}: expected {}, and got {}",
                    index + 1,
                    shown(wanted),
                    shown(found)
                )
            }));
        }
        let found_issues: Vec<_> = issues.lines().map(|issue| self.comparable(issue)).collect();
        lines.extend(unmatched("issue", &self.issues, &found_issues));
        if lines.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the output is not that of {}: rows {} (expected {}), issues {} (expected {})\n  {}",
            self.label,
            found.len(),
            wanted.len(),
            found_issues.len(),
            self.issues.len(),
            lines.join("\n  ")
        );
        Err(Problem::new(
            Code::Mismatch,
            message,
            "hold these rows against the contract's rule, to see which side is wrong",
        ))
    }

    fn comparable(&self, issue: &str) -> String {
        let Some(pattern) = self.issues.first() else { return issue.into() };
        let arena = Bump::new();
        let members = |json| nested::members(Value::Nested(json), &arena).unwrap_or_default();
        let keys: Vec<_> = members(pattern).iter().map(|(key, _)| *key).collect();
        let fields = members(issue);
        let cells: Vec<_> =
            keys.iter().map(|key| fields.iter().find(|field| field.0 == *key).map(|field| field.1)).collect();
        let mut json = Vec::new();
        Encoder::new(Format::Jsonl, &keys).push_object(cells, &mut json);
        String::from_utf8_lossy(&json).into_owned()
    }
}

/// The first few on each side that have no partner on the other.
fn unmatched(what: &str, wanted: &[impl AsRef<str>], found: &[impl AsRef<str>]) -> Vec<String> {
    let sides: [Vec<&str>; 2] =
        [wanted.iter().map(AsRef::as_ref).collect(), found.iter().map(AsRef::as_ref).collect()];
    if sides[0] == sides[1] {
        return Vec::new();
    }
    let keys = sides.each_ref().map(|side| side.iter().map(|line| canonical(line)).collect::<Vec<_>>());
    let mut lines = Vec::new();
    for (side, label) in [(0, "missing: expected"), (1, "unexpected: output")] {
        let mut partners = HashMap::<_, usize>::default();
        for key in &keys[1 - side] {
            *partners.entry(key).or_default() += 1;
        }
        let alone = keys[side].iter().enumerate().filter(|(_, key)| match partners.get_mut(key) {
            Some(left @ 1..) => {
                *left -= 1;
                false
            }
            _ => true,
        });
        lines.extend(
            alone
                .take(SHOWN_MAX)
                .map(|(index, _)| format!("{label} {what} {}: {}", index + 1, shown(sides[side][index]))),
        );
    }
    lines
}

fn shown(line: &str) -> String {
    shorten(line, 300)
}
