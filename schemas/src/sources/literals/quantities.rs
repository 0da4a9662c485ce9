//! Reads a number with all that belongs to it: a sign, a currency, a word such as `million`, a unit, or `#`.

use super::{
    Fact, Reading,
    locale::Locale,
    number_words,
    numbers::{self, Decimal, Numeral},
    tokens::{TokenKind, Tokens},
    units::{Unit, unit},
};

const ORDINAL_ENDINGS: [&str; 8] = ["st", "nd", "rd", "th", "o", "a", "er", "x"];
const PRERELEASES: [&str; 5] = ["rc", "alpha", "beta", "dev", "pre"];
/// A number after one of these may be written `#12`.
const NUMBERED: [&str; 17] = [
    "issues",
    "prs",
    "nr",
    "number",
    "no",
    "issue",
    "pr",
    "request",
    "id",
    "iid",
    "ticket",
    "bug",
    "número",
    "núm",
    "incidencia",
    "gh",
    "pull",
];
const RANGE_WORDS: [&str; 6] = ["-", "to", "and", "or", "a", "y"];

/// A number as far as it has been read.
struct Number {
    /// Without separators that are spaces.
    spelling: String,
    value: Option<Decimal>,
    /// The numbers that it may also be, side by side.
    parts: Vec<String>,
    /// Where its tokens end.
    end: usize,
}

pub(super) fn read(tokens: &Tokens<'_>, at: usize, locale: Locale) -> Option<Reading> {
    if let Some(reading) = reference(tokens, at).or_else(|| version(tokens, at)) {
        return Some(reading);
    }
    let is_negative = is_minus(tokens, at);
    let currency_at = at + usize::from(is_negative);
    let is_a_sign =
        |word: &str| word != "%" && (word.chars().count() == 1 || matches!(word, "usd" | "eur" | "gbp"));
    let currency =
        Some(tokens.word(currency_at)).filter(|word| is_a_sign(word) && tokens.is_numeral(currency_at + 1));
    let currency = currency.and_then(unit).filter(|unit| unit.is_strict);
    let start = currency_at + usize::from(currency.is_some());

    let Some(mut number) = in_digits(tokens, start, locale).or_else(|| in_words(tokens, start, locale))
    else {
        return lone_word(tokens.word(at));
    };
    let digits_end = number.end;
    let mut power = scale(tokens, &mut number.end, currency.is_some(), locale);
    let mut unit = currency.or_else(|| unit_after(tokens, &mut number.end));
    let is_bare = number.end == digits_end && currency.is_none();
    if number.end == digits_end
        && let Some(other_end) = end_of_range(tokens, start, &number, currency.is_some(), locale)
    {
        (power, unit) = (other_end.0, unit.or(other_end.1));
    }
    let sign = if is_negative { "-" } else { "" };
    let mut reading = facts(&number, sign, power, unit);

    let before = tokens.word(at.wrapping_sub(1));
    let is_in_a_range = (RANGE_WORDS.contains(&before)
        && tokens.is_numeral(at.wrapping_sub(2))
        && !is_a_year(tokens, at - 2))
        || (RANGE_WORDS.contains(&tokens.word(number.end)) && tokens.is_numeral(number.end + 1));
    reading.shows.extend(unit.filter(|_| is_in_a_range).map(|unit| Fact::Unit(unit.name)));
    if tokens.is_numeral(start) {
        let written = tokens.word(start);
        let spelt = |spelling: String, reading: &mut Reading| {
            reading.needs.push(vec![Fact::Spelling(spelling.clone())]);
            reading.shows.push(Fact::Spelling(spelling));
        };
        // "SHA-256" and "SHA 256" are `sha256`.
        let word_at = at.wrapping_sub(1 + usize::from(matches!(before, "-" | "/")));
        let word = tokens
            .get(word_at)
            .filter(|word| word.kind == TokenKind::Word && is_bare && !is_negative && unit.is_none());
        if let Some(word) = word.filter(|_| number.end == start + 1) {
            spelt(format!("{}{written}", word.lower), &mut reading);
        }
        if let Some(year) = end_of_year_range(tokens, at).filter(|_| is_bare) {
            reading.needs.push(vec![Fact::Digits(year.to_string())]);
            reading.shows.push(Fact::Digits(year.to_string()));
        }
        let label = tokens.word(at.wrapping_sub(1 + usize::from(matches!(before, ":" | "." | "-"))));
        if NUMBERED.contains(&label.rsplit('_').next().unwrap_or_default()) {
            reading.needs.push(vec![Fact::Reference(written.into())]);
            reading.shows.push(Fact::Reference(written.into()));
        }
        // In `shop,12,345` the commas are a CSV's.
        if (before == "," && tokens.joined(at) == written)
            || (tokens.joined(start + 1) == "," && !tokens.joined(start + 2).is_empty())
        {
            if written.contains(',') && is_bare && locale.decimal_mark != Some(',') {
                reading.shows.clear();
            }
            reading.shows.extend(written.split(',').flat_map(shown_by_part));
        }
        let ending = tokens.joined(number.end);
        if is_bare && !ending.is_empty() && ending.bytes().all(|byte| byte.is_ascii_lowercase()) {
            number.end += 1;
            // `3D` and `12b` are names.
            if !ORDINAL_ENDINGS.contains(&ending) {
                reading.needs.clear();
            }
            spelt(format!("{written}{ending}"), &mut reading);
        }
    } else if is_bare && number.spelling == "1" {
        // "one" and "una" are far more often a pronoun or an article.
        reading.needs.clear();
    }
    Some(Reading { tokens: number.end - at, ..reading })
}

/// In `10-20 ms` and `$5 to 10 million`, the first number has the power of ten and the unit of the second.
fn end_of_range(
    tokens: &Tokens<'_>,
    at: usize,
    first: &Number,
    is_money: bool,
    locale: Locale,
) -> Option<(usize, Option<Unit>)> {
    let is_between = matches!(tokens.word(at.wrapping_sub(1 + usize::from(is_money))), "between" | "entre");
    let is_a_range =
        matches!((tokens.word(first.end), is_between), ("-" | "to" | "a", _) | ("and" | "y", true));
    let mut second =
        in_digits(tokens, first.end + 1, locale).filter(|_| is_a_range && !is_a_year(tokens, at))?;
    let power = scale(tokens, &mut second.end, is_money, locale);
    let size = |number: &Number| number.value.as_ref()?.value().parse::<f64>().ok();
    // "from 500 to 2 million"
    let power = if size(first) < size(&second) { power } else { 0 };
    Some((power, unit_after(tokens, &mut second.end)))
}

fn is_a_year(tokens: &Tokens<'_>, at: usize) -> bool {
    tokens.integer(at, 4..=4).is_some_and(|year| (1900..2100).contains(&year))
}

fn facts(number: &Number, sign: &str, power: usize, unit: Option<Unit>) -> Reading {
    let spelling =
        format!("{sign}{}{}", number.spelling, if power > 0 { format!("e{power}") } else { String::new() });
    let unit_name = unit.map_or("", |unit| unit.name);
    let mut shows = vec![Fact::Spelling(spelling.clone()), Fact::Amount(spelling.clone(), unit_name)];
    let mut needs = vec![Fact::Spelling(spelling.clone())];
    let mut amounts = vec![spelling];

    if let Some(decimal) = number.value.as_ref().map(|decimal| decimal.scaled(power)) {
        let (digits, value) = (format!("{sign}{}", decimal.digits()), format!("{sign}{}", decimal.value()));
        let is_a_quantity = decimal.is_grouped || power > 0 || unit.is_some();
        // The `=` keeps a value apart from a spelling that looks like it.
        shows.extend([Fact::Digits(digits.clone()), Fact::Value(value.clone())]);
        shows.push(Fact::Amount(format!("={value}"), unit_name));
        shows.extend(is_a_quantity.then(|| Fact::Quantity(value.clone())));
        needs.extend([Fact::Digits(digits), Fact::Quantity(value.clone())]);
        needs.extend(is_a_quantity.then(|| Fact::Value(value.clone())));
        amounts.push(format!("={value}"));
    }
    let mut needs: Vec<_> = match unit {
        None => needs.into_iter().map(|fact| vec![fact]).collect(),
        Some(unit) => {
            let with_unit = amounts.iter().map(|amount| vec![Fact::Amount(amount.clone(), unit.name)]);
            let bare = amounts.iter().map(|amount| {
                [Fact::Amount(amount.clone(), "")]
                    .into_iter()
                    .chain(unit.is_strict.then_some(Fact::Unit(unit.name)))
            });
            with_unit.chain(bare.map(Iterator::collect)).collect()
        }
    };
    if !number.parts.is_empty() {
        shows.extend(number.parts.iter().flat_map(|part| shown_by_part(part)));
        if unit.is_none() && power == 0 && sign.is_empty() {
            needs.push(number.parts.iter().map(|part| Fact::Spelling(part.clone())).collect());
        }
    }
    Reading { tokens: 0, needs, shows }
}

/// The facts of a bare number that has no separator but a decimal point.
pub(super) fn shown_by_part(written: &str) -> Vec<Fact> {
    let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
    let value = (!fraction.contains('.')).then(|| Decimal::new(whole, fraction));
    facts(&Number { spelling: written.into(), value, parts: Vec::new(), end: 0 }, "", 0, None).shows
}

fn in_digits(tokens: &Tokens<'_>, at: usize, locale: Locale) -> Option<Number> {
    let written = tokens.is_numeral(at).then(|| tokens.word(at))?;
    // `1 000 000`. After its last group may come a fraction.
    let is_a_group = |at: &usize| {
        let (group, _) = tokens.word(*at).split_once(['.', ',']).unwrap_or((tokens.word(*at), ""));
        tokens.is_numeral(*at)
            && group.len() == 3
            && tokens.integer(at - 1, 1..=3).is_some()
            && !group.starts_with('v')
    };
    let groups = if written.starts_with('0') { 0 } else { (at + 1..).take_while(is_a_group).count() };
    let end = at + 1 + groups;
    if groups > 0 {
        let mut parts: Vec<_> = (at..end).map(|at| tokens.word(at).to_owned()).collect();
        let joined = parts.join(" ");
        let (whole, fraction) = joined.split_once(['.', ',']).unwrap_or((&joined, ""));
        let value = (!fraction.contains(['.', ','])).then(|| Decimal::new(whole, fraction));
        if parts.iter().any(|part| part.starts_with('0')) {
            parts.clear();
        }
        return Some(Number { spelling: joined, value, parts, end });
    }
    let (value, parts) = match numbers::read(written, locale) {
        Numeral::Number(decimal) => (Some(decimal), Vec::new()),
        Numeral::Unclear => (None, Vec::new()),
        Numeral::List(parts) => (None, parts.into_iter().map(str::to_owned).collect()),
    };
    Some(Number { spelling: written.into(), value, parts, end })
}

fn in_words(tokens: &Tokens<'_>, at: usize, locale: Locale) -> Option<Number> {
    let (value, count) = number_words::read(tokens, at, locale)?;
    let spelling = value.to_string();
    Some(Number { value: Some(Decimal::new(&spelling, "")), spelling, parts: Vec::new(), end: at + count })
}

/// A word that is no literal, but may bear one out.
fn lone_word(word: &str) -> Option<Reading> {
    let shows = match number_words::ordinal(word) {
        Some(value) => shown_by_part(&value.to_string()),
        None => vec![Fact::Unit(unit(word).filter(|unit| unit.is_strict)?.name)],
    };
    Some(Reading { tokens: 1, needs: Vec::new(), shows })
}

fn is_minus(tokens: &Tokens<'_>, at: usize) -> bool {
    let opens =
        tokens.joined(at).is_empty() || matches!(tokens.word(at.wrapping_sub(1)), "(" | "=" | ":" | ",");
    let has_currency = unit(tokens.joined(at + 1)).is_some_and(|unit| unit.is_strict);
    let digits = tokens.joined(at + 1 + usize::from(has_currency));
    let is_spelt = tokens.word(at) == "minus" && tokens.is_numeral(at + 1);
    is_spelt
        || tokens.word(at) == "-"
            && opens
            && digits.starts_with(|c: char| c.is_ascii_digit())
            && tokens.is_numeral(at + 1 + usize::from(has_currency))
}

/// Takes `million`, `mil millones` or the `k` of `5k`, and returns its power of ten.
fn scale(tokens: &Tokens<'_>, end: &mut usize, is_money: bool, locale: Locale) -> usize {
    let letter = tokens
        .get(*end)
        .filter(|token| token.is_joined || tokens.joined(*end + 1) == "€")
        .map(|token| token.text);
    let of_letter = match letter {
        Some("k" | "K") => Some(3),
        Some("M") => Some(6),
        Some("B") => Some(9),
        Some("m") if is_money => Some(6),
        Some("b") if is_money => Some(9),
        _ => None,
    };
    let Some(first) = of_letter.or_else(|| number_words::power(tokens.word(*end), locale)) else { return 0 };
    let second = number_words::power(tokens.word(*end + 1), locale).filter(|second| *second > first);
    *end += 1 + usize::from(second.is_some());
    first + second.unwrap_or(0)
}

fn unit_after(tokens: &Tokens<'_>, end: &mut usize) -> Option<Unit> {
    if matches!((tokens.word(*end), tokens.word(*end + 1)), ("per", "cent") | ("por", "ciento" | "cien")) {
        *end += 2;
        return unit("%");
    }
    if matches!(tokens.word(*end), "°" | "degrees" | "grados") {
        let scale = tokens.word(*end + 1);
        return unit(&format!("°{scale}")).or_else(|| unit(scale)).inspect(|_| *end += 2);
    }
    // "a 5-year plan", "5 millones de euros"
    let is_linked = tokens.joined(*end) == "-" || tokens.word(*end) == "de";
    let at = *end + usize::from(is_linked);
    let found = unit(tokens.word(at)).filter(|unit| unit.is_strict || tokens.word(*end) != "de")?;
    // In "in 2024 $5 was enough", the sign is the next number's.
    if found.is_strict && found.name != "%" && tokens.is_numeral(at + 1) && !tokens.joined(at + 1).is_empty()
    {
        return None;
    }
    *end = at + 1;
    Some(found)
}

/// `#12`
fn reference(tokens: &Tokens<'_>, at: usize) -> Option<Reading> {
    let digits = tokens.joined(at + 1);
    (tokens.word(at) == "#" && !digits.is_empty() && tokens.is_numeral(at + 1)).then_some(())?;
    let mut reading = Reading::of_one_fact(2, Fact::Reference(digits.into()));
    // In a CSV, the next field follows the comma.
    if let Some((number, later)) = digits.split_once(',') {
        reading
            .shows
            .extend(later.split(',').flat_map(shown_by_part).chain([Fact::Reference(number.into())]));
    }
    Some(reading)
}

/// `v2.4`, which is `2.4` in any language, and `2.4.0-rc.1`, which is not `2.4.0`.
fn version(tokens: &Tokens<'_>, at: usize) -> Option<Reading> {
    let written = tokens.is_numeral(at).then(|| tokens.word(at))?;
    let label = tokens.joined(at + 2).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_early = tokens.joined(at + 1) == "-" && PRERELEASES.contains(&label);
    let count = match is_early {
        true if tokens.joined(at + 3) == "."
            && tokens.is_numeral(at + 4)
            && !tokens.joined(at + 4).is_empty() =>
        {
            5
        }
        true => 3,
        false if written.starts_with('v') => 1,
        false => return None,
    };
    let spelling = tokens.written(at..at + count).to_lowercase();
    Some(Reading::of_one_fact(count, Fact::Spelling(spelling.trim_start_matches('v').into())))
}

/// The 2017 that `2016-17` ends in.
fn end_of_year_range(tokens: &Tokens<'_>, at: usize) -> Option<u32> {
    let first = tokens.integer(at.checked_sub(2)?, 4..=4).filter(|_| tokens.word(at - 1) == "-")?;
    let last = first / 100 * 100 + tokens.integer(at, 2..=2)?;
    (last > first).then_some(last)
}
