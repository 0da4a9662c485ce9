//! Reads dates and times of day, in figures and in English or Spanish words.

use chrono::{Datelike, NaiveDate};

use super::{Fact, Reading, locale::Locale, quantities::shown_by_part, tokens::Tokens};

/// Each month's full names, then after the `|` its short ones.
const MONTHS: [&str; 12] = [
    "january enero|jan ene",
    "february febrero|feb",
    "march marzo|mar",
    "april abril|apr abr",
    "may mayo|",
    "june junio|jun",
    "july julio|jul",
    "august agosto|aug ago",
    "september septiembre setiembre|sep sept",
    "october octubre|oct",
    "november noviembre|nov",
    "december diciembre|dec dic",
];
/// In lower case, these are other words unless a year follows.
const ALSO_WORDS: [&str; 5] = ["may", "march", "mar", "ago", "august"];
/// `May` and `March` are verbs too, so by themselves they are dates only after one of these.
const BEFORE_A_MONTH: &str = "in since until last next this early late during from to through between and or by of for before after - ,";

#[derive(Clone, Copy)]
struct Date {
    year: Option<u32>,
    month: u32,
    day: Option<u32>,
}

impl Date {
    fn is_real(self) -> bool {
        // A leap year, if it has none.
        NaiveDate::from_ymd_opt(self.year.unwrap_or(2000) as i32, self.month, self.day.unwrap_or(1)).is_some()
    }

    fn reading(self, tokens: usize) -> Reading {
        let Self { year, month, day } = self;
        let mut needs = vec![vec![Fact::Date { year, month, day }]];
        // A report says "on 4 January", and gives the year elsewhere.
        needs.extend(year.map(|year| vec![Fact::Yearless { month, day }, Fact::Digits(year.to_string())]));
        let mut shows = Vec::new();
        for day in [day, None] {
            shows.extend([year, None].map(|year| Fact::Date { year, month, day }));
            shows.extend(year.is_none().then_some(Fact::Yearless { month, day }));
        }
        shows.extend(year.into_iter().flat_map(part_of_a_date));
        Reading { tokens, needs, shows }
    }
}

/// A year or a day bears out that number, but no amount of anything.
fn part_of_a_date(number: u32) -> [Fact; 2] {
    [Fact::Spelling(number.to_string()), Fact::Digits(number.to_string())]
}

pub(super) fn of_slot(date: NaiveDate) -> Vec<Fact> {
    Date { year: Some(date.year().unsigned_abs()), month: date.month(), day: Some(date.day()) }
        .reading(0)
        .shows
}

pub(super) fn read(tokens: &Tokens<'_>, at: usize, locale: Locale) -> Option<Reading> {
    if tokens.is_numeral(at) {
        in_figures(tokens, at)
            .or_else(|| time(tokens, at))
            .or_else(|| day_first(tokens, at))
            .or_else(|| in_characters(tokens, at))
    } else {
        month_first(tokens, at, locale)
    }
}

/// `2027-01-04`, `25/12/2026`, `25.12.2026`, and `03/04`, which is only itself.
fn in_figures(tokens: &Tokens<'_>, at: usize) -> Option<Reading> {
    let mark = tokens.joined(at + 1);
    let is_part =
        |at: usize| tokens.joined(at - 1) == mark && !tokens.joined(at).is_empty() && tokens.is_numeral(at);
    let count = match mark {
        "/" | "-" if is_part(at + 2) && is_part(at + 4) => 5,
        "/" if is_part(at + 2) => 3,
        _ => 1,
    };
    let written = tokens.written(at..at + count);
    let parts: Vec<_> = written.split(if count == 1 { "." } else { mark }).collect();
    let numbers: Vec<u32> = parts.iter().map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let lengths: Vec<_> = parts.iter().map(|part| part.len()).collect();
    let date = match (lengths.as_slice(), numbers.as_slice()) {
        ([4, 1 | 2, 1 | 2], &[year, month, day]) if count > 1 => Some((year, month, day)),
        ([1 | 2, 1 | 2, 4], &[day, month, year]) if day > 12 || day == month => Some((year, month, day)),
        ([1 | 2, 1 | 2, 4], &[month, day, year]) if day > 12 => Some((year, month, day)),
        ([1 | 2, 1 | 2, 4], _) => None,
        _ if mark == "/" && count > 1 => None,
        _ => return None,
    };
    let date = date.map(|(year, month, day)| Date { year: Some(year), month, day: Some(day) });
    if let Some(date) = date.filter(|date| date.is_real()) {
        return Some(date.reading(count));
    }
    let mut reading = Reading::of_one_fact(count, Fact::Spelling(written.into()));
    // "3 of 4" may come from `3/4`, but no 3 comes from `03/04`.
    let is_a_ratio = parts.len() == 2 && !parts.iter().any(|part| part.starts_with('0'));
    reading.shows.extend(
        parts.iter().filter(|part| is_a_ratio || part.len() == 4).flat_map(|part| shown_by_part(part)),
    );
    Some(reading)
}

/// `4 January 2027`, `4th of Jan`, `4 de enero de 2027`, `4-6 January`
fn day_first(tokens: &Tokens<'_>, at: usize) -> Option<Reading> {
    let (day, next) = day(tokens, at)?;
    let (last_day, mut next) =
        last_day(tokens, day, next).map_or((None, next), |(last, end)| (Some(last), end));
    next += usize::from(matches!(tokens.word(next), "of" | "de") || tokens.joined(next) == "-");
    let (month, after_month) = month(tokens, next, true)?;
    with_day(tokens, at, Date { year: None, month, day: Some(day) }, last_day, after_month)
}

/// `January 4, 2027`, `Jan. 4th`, `enero de 2027`, `in January`
fn month_first(tokens: &Tokens<'_>, at: usize, locale: Locale) -> Option<Reading> {
    let (month, next) = month(tokens, at, true)?;
    let is_an_amount = |end: usize| tokens.word(end) == "%" || tokens.joined(end) == ":";
    // In Spanish the day comes first, so "en enero 30 personas" has none.
    if let Some((day, end)) = day(tokens, next).filter(|(_, end)| !is_an_amount(*end) && !locale.is_spanish())
        && let (last_day, end) = last_day(tokens, day, end)
            .filter(|_| tokens.word(end) == "-")
            .map_or((None, end), |(last, end)| (Some(last), end))
        && let Some(reading) = with_day(tokens, at, Date { year: None, month, day: Some(day) }, last_day, end)
    {
        return Some(reading);
    }
    if let Some((year, end)) = year(tokens, next) {
        return Some(Date { year: Some(year), month, day: None }.reading(end - at));
    }
    self::month(tokens, at, false)?;
    let mut reading = Date { year: None, month, day: None }.reading(1);
    let before = tokens.word(at.wrapping_sub(1));
    if matches!(tokens.word(at), "may" | "march") && !BEFORE_A_MONTH.split(' ').any(|word| word == before) {
        reading.needs.clear();
    }
    Some(reading)
}

fn with_day(
    tokens: &Tokens<'_>,
    at: usize,
    date: Date,
    last_day: Option<u32>,
    next: usize,
) -> Option<Reading> {
    let (year, end) = year(tokens, next).map_or((None, next), |(year, end)| (Some(year), end));
    let mut reading = Some(Date { year, ..date }).filter(|date| date.is_real())?.reading(end - at);
    // For "on the 4th".
    reading.shows.extend(part_of_a_date(date.day?));
    if let Some(day) = last_day {
        let last = Some(Date { year, day: Some(day), ..date }).filter(|date| date.is_real())?.reading(0);
        reading.needs = reading
            .needs
            .iter()
            .flat_map(|first| last.needs.iter().map(move |last| [&first[..], last].concat()))
            .collect();
        reading.shows.extend(last.shows.into_iter().chain(part_of_a_date(day)));
    }
    Some(reading)
}

/// The `al 20` of `del 14 al 20 de diciembre`.
fn last_day(tokens: &Tokens<'_>, first: u32, at: usize) -> Option<(u32, usize)> {
    day(tokens, at + 1)
        .filter(|(last, _)| *last > first && matches!(tokens.word(at), "-" | "to" | "and" | "al" | "y"))
}

/// `2027年1月4日`
fn in_characters(tokens: &Tokens<'_>, at: usize) -> Option<Reading> {
    let part = |at: usize, marks: [&str; 2], digits| {
        tokens.integer(at, digits).filter(|_| marks.contains(&tokens.word(at + 1)))
    };
    let year = part(at, ["年", "년"], 4..=4);
    let month_at = at + if year.is_some() { 2 } else { 0 };
    let month = part(month_at, ["月", "월"], 1..=2)?;
    let day = part(month_at + 2, ["日", "일"], 1..=2);
    let end = month_at + if day.is_some() { 4 } else { 2 };
    Some(Date { year, month, day }).filter(|date| date.is_real()).map(|date| date.reading(end - at))
}

fn day(tokens: &Tokens<'_>, at: usize) -> Option<(u32, usize)> {
    let day = tokens.integer(at, 1..=2)?;
    match tokens.joined(at + 1) {
        "st" | "nd" | "rd" | "th" | "o" => Some((day, at + 2)),
        ending if ending.starts_with(char::is_alphabetic) => None,
        _ => Some((day, at + 1)),
    }
}

/// The month's number, and where its name ends.
fn month(tokens: &Tokens<'_>, at: usize, may_be_short: bool) -> Option<(u32, usize)> {
    let token = tokens.get(at).filter(|token| (3..=10).contains(&token.lower.len()))?;
    let word = token.lower.as_str();
    let (index, is_short) = MONTHS.iter().enumerate().find_map(|(index, names)| {
        let (full, short) = names.contains(word).then(|| names.split_once('|'))??;
        let is_among = |names: &str| names.split(' ').any(|name| name == word);
        let is_short = may_be_short && is_among(short);
        (is_short || is_among(full)).then_some((index, is_short))
    })?;
    let end = at + 1 + usize::from(is_short && tokens.joined(at + 1) == ".");
    let is_another_word = ALSO_WORDS.contains(&token.text) && year(tokens, end).is_none();
    (!is_another_word).then_some((index as u32 + 1, end))
}

fn year(tokens: &Tokens<'_>, at: usize) -> Option<(u32, usize)> {
    let at =
        at + usize::from(matches!(tokens.word(at), "," | "de" | "del" | "of") || tokens.joined(at) == "-");
    tokens.integer(at, 4..=4).filter(|year| (1000..2200).contains(year)).map(|year| (year, at + 1))
}

/// `7:30`, `07:30:15`, `7:30 pm`, `7 p.m.`
fn time(tokens: &Tokens<'_>, at: usize) -> Option<Reading> {
    let hour = tokens.integer(at, 1..=2)?;
    let after_colon = |at: usize| {
        tokens
            .integer(at + 1, 2..=2)
            .filter(|_| tokens.joined(at) == ":" && !tokens.joined(at + 1).is_empty())
    };
    let minute = after_colon(at + 1);
    let second = minute.and(after_colon(at + 3));
    let end = at + 1 + 2 * [minute, second].iter().flatten().count();
    let (half, end) = match [0, 1, 2].map(|offset| tokens.word(end + offset)) {
        [half @ ("am" | "pm"), ..] => (half, end + 1),
        [half @ ("a" | "p"), ".", "m"] => (half, end + 3),
        _ => minute.map(|_| ("", end))?,
    };
    let of_day = match half.chars().next() {
        Some(half) if hour <= 12 => hour % 12 + if half == 'p' { 12 } else { 0 },
        _ => hour,
    };
    let to_the_minute = |hour: u32| format!("{hour}:{:02}", minute.unwrap_or(0));
    let seconds =
        second.filter(|second| *second > 0).map(|second| format!(":{second:02}")).unwrap_or_default();
    let mut reading = Reading::of_one_fact(end - at, Fact::Spelling(to_the_minute(of_day) + &seconds));
    reading.shows.extend([of_day, hour].map(|hour| Fact::Spelling(to_the_minute(hour))));
    Some(reading)
}
