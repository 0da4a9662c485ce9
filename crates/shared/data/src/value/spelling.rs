//! Reads a number as people write it, and never guesses whether `1,234` is over a thousand.

use bumpalo::Bump;
use handoff_schemas::{data::DecimalMark, text::quote};

use super::number;
use crate::error::{RowError, RowResult};

/// What is known of the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    StatedResult(DecimalMark),
    /// Nothing, but `1.234` is a fraction, as in JSON.
    LikelyPoint,
    /// Nothing. Spreadsheets save with semicolons just where `1.234` is over a thousand.
    Unknown,
}

/// The digits of a JSON number.
#[inline]
pub fn read<'a>(text: &'a str, marks: Marks, arena: &'a Bump) -> RowResult<&'a str> {
    let has_plain_point = matches!(marks, Marks::LikelyPoint | Marks::StatedResult(DecimalMark::Point));
    if number::end(text.as_bytes(), 0) == Some(text.len()) && (has_plain_point || !text.contains('.')) {
        return Ok(text);
    }
    respell(text, marks).map(|digits| &*arena.alloc_str(&digits))
}

fn respell(text: &str, marks: Marks) -> RowResult<String> {
    let trimmed = text.trim();
    let unsigned = trimmed.strip_prefix(['+', '-', '−']).unwrap_or(trimmed);
    let sign = if trimmed.starts_with(['-', '−']) { "-" } else { "" };
    let (mantissa, power) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let mark = decimal_mark(mantissa, marks).ok_or_else(|| {
        RowError::new(
            format!("{} is ambiguous: its mark may set off thousands or a fraction", quote(text)),
            r#"state the decimal mark: "decimal_mark": "." or "," in the contract, or number(x, '.') in a skill"#,
        )
    })?;
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let thousands = if mark == '.' { ',' } else { '.' };
    let groups: Vec<_> = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_well_grouped = match groups.as_slice() {
        // India groups by two above the thousands.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => !whole.is_empty() || !fraction.is_empty(),
    };
    let whole = groups.concat();
    let is_digits = whole.bytes().all(|byte| byte.is_ascii_digit());
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    let point = if fraction.is_empty() { "" } else { "." };
    let digits = format!("{sign}{whole}{point}{fraction}{power}");
    if is_well_grouped && is_digits && number::end(digits.as_bytes(), 0) == Some(digits.len()) {
        return Ok(digits);
    }
    let hint = "fix the value, or read the field as text and clean it in the skill";
    Err(RowError::new(format!("{} is not a number", quote(text)), hint))
}

/// `None` when either mark would make sense.
fn decimal_mark(mantissa: &str, marks: Marks) -> Option<char> {
    let last = match marks {
        Marks::StatedResult(DecimalMark::Point) => return Some('.'),
        Marks::StatedResult(DecimalMark::Comma) => return Some(','),
        Marks::LikelyPoint | Marks::Unknown => mantissa.rfind(['.', ',']),
    };
    let Some(last) = last else { return Some('.') };
    let before = &mantissa[..last];
    let after = &mantissa[last + 1..];
    let (mark, other) = if mantissa[last..].starts_with('.') { ('.', ',') } else { (',', '.') };
    if before.contains(mark) {
        return Some(other);
    }
    let may_be_thousands = after.len() == 3
        && (1..=3).contains(&before.len())
        && !before.starts_with('0')
        && before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_digit());
    (!may_be_thousands || (mark == '.' && marks == Marks::LikelyPoint)).then_some(mark)
}
