//! What a numeral such as `1,234.50` is worth. Values stay in digits, so none is too large or is rounded.

use super::locale::Locale;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Decimal {
    whole: String,
    fraction: String,
    /// It has separators of thousands, so it is no version.
    pub is_grouped: bool,
}

pub(super) enum Numeral<'a> {
    Number(Decimal),
    /// A version, or a number that could be either of two.
    Unclear,
    /// `12,345,7`: several, with commas between them.
    List(Vec<&'a str>),
}

impl Decimal {
    pub fn new(whole: &str, fraction: &str) -> Self {
        let digits: String = whole.chars().filter(char::is_ascii_digit).collect();
        Self { is_grouped: digits.len() < whole.len(), whole: digits, fraction: fraction.into() }
    }

    /// Times ten to that power.
    pub fn scaled(&self, power: usize) -> Self {
        let padded = format!("{:0<power$}", self.fraction);
        let (moved, fraction) = padded.split_at(power);
        Self { whole: format!("{}{moved}", self.whole), fraction: fraction.into(), ..*self }
    }

    /// With the zeros that end its fraction.
    pub fn digits(&self) -> String {
        self.with_fraction(&self.fraction)
    }

    pub fn value(&self) -> String {
        self.with_fraction(self.fraction.trim_end_matches('0'))
    }

    fn with_fraction(&self, fraction: &str) -> String {
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{:0>1}{point}{fraction}", self.whole.trim_start_matches('0'))
    }
}

pub(super) fn read(written: &str, locale: Locale) -> Numeral<'_> {
    let Some(at) = written.rfind(['.', ',']) else { return Numeral::Number(Decimal::new(written, "")) };
    let (before, after) = (&written[..at], &written[at + 1..]);
    let (mark, other) = if written[at..].starts_with('.') { ('.', ',') } else { (',', '.') };
    let is_the_only_mark = !before.contains(['.', ',']);
    let decimal = || Numeral::Number(Decimal::new(before, after));
    let thousands = || Numeral::Number(Decimal::new(written, ""));

    match locale.decimal_mark {
        // `1,000` is a thousand or one, by its language.
        Some(own) if is_the_only_mark && is_grouped(written, mark) && own != mark => thousands(),
        Some(_) if is_the_only_mark && is_grouped(written, mark) && !locale.is_a_guess => decimal(),
        _ if is_the_only_mark && is_grouped(written, mark) => Numeral::Unclear,
        Some('.') if is_the_only_mark && mark == ',' && !locale.is_a_guess => {
            Numeral::List(vec![before, after])
        }
        _ if is_the_only_mark => decimal(),
        _ if is_grouped(written, mark) => thousands(),
        _ if is_grouped(before, other) => decimal(),
        _ if written.contains(',') => Numeral::List(written.split(',').collect()),
        _ => Numeral::Unclear,
    }
}

/// `1,000` and `1.000`.
pub(super) fn is_ambiguous(written: &str) -> bool {
    written.matches(['.', ',']).count() == 1 && (is_grouped(written, '.') || is_grouped(written, ','))
}

/// Whether `mark` parts it into thousands.
fn is_grouped(written: &str, mark: char) -> bool {
    let mut groups = written.split(mark);
    let has_digits = |group: &str, lengths: &[usize]| {
        lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    // India writes 12,34,567.
    let in_between: &[usize] = if mark == ',' { &[2, 3] } else { &[3] };
    groups.next().is_some_and(|first| has_digits(first, &[1, 2, 3]) && !first.starts_with('0'))
        && groups.next_back().is_some_and(|last| has_digits(last, &[3]))
        && groups.all(|group| has_digits(group, in_between))
}
