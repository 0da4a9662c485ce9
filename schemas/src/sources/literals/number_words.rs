//! Numbers that are written in words, in English and in Spanish.

use super::{locale::Locale, tokens::Tokens};

/// Each word is worth its place in the list. Spellings of one number are parted by `/`.
const ENGLISH: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen";
const ENGLISH_TENS: &str = "- - twenty thirty forty fifty sixty seventy eighty ninety";
const SPANISH: &str = "cero un/uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce \
    quince dieciséis/dieciseis diecisiete dieciocho diecinueve veinte veintiuno/veintiuna/veintiún \
    veintidós/veintidos veintitrés/veintitres veinticuatro veinticinco veintiséis/veintiseis veintisiete \
    veintiocho veintinueve";
const SPANISH_TENS: &str = "- - - treinta cuarenta cincuenta sesenta setenta ochenta noventa";
const SPANISH_HUNDREDS: &str = "- cien/ciento doscientos/doscientas trescientos/trescientas \
    cuatrocientos/cuatrocientas quinientos/quinientas seiscientos/seiscientas setecientos/setecientas \
    ochocientos/ochocientas novecientos/novecientas";
const ORDINALS: &str = "- first/primer/primero/primera second/segundo/segunda third/tercer/tercero/tercera \
    fourth/cuarto/cuarta fifth/quinto/quinta sixth/sexto/sexta seventh/séptimo/séptima eighth/octavo/octava \
    ninth/noveno/novena tenth/décimo/décima eleventh twelfth/dozen/docena thirteenth fourteenth fifteenth sixteenth \
    seventeenth eighteenth nineteenth twentieth";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Vocabulary {
    English,
    Spanish,
    Ordinal,
}

fn look_up(word: &str) -> Option<(u64, Vocabulary)> {
    use Vocabulary::{English, Ordinal, Spanish};
    static WORDS: std::sync::LazyLock<std::collections::HashMap<&str, (u64, Vocabulary)>> =
        std::sync::LazyLock::new(|| {
            let lists = [
                (ENGLISH, 1, English),
                (ENGLISH_TENS, 10, English),
                (SPANISH, 1, Spanish),
                (SPANISH_TENS, 10, Spanish),
                (SPANISH_HUNDREDS, 100, Spanish),
                (ORDINALS, 1, Ordinal),
            ];
            let entries = lists.into_iter().flat_map(|(list, step, vocabulary)| {
                let numbers = list.split_whitespace().zip(0..).filter(|(spellings, _)| *spellings != "-");
                numbers.flat_map(move |(all, place)| {
                    all.split('/').map(move |word| (word, (place * step, vocabulary)))
                })
            });
            entries.collect()
        });
    WORDS.get(word).copied()
}

fn cardinal(word: &str, locale: Locale) -> Option<u64> {
    match look_up(word)? {
        (value, Vocabulary::English) if locale.may_be_english() => Some(value),
        // These two are English words as well.
        (_, Vocabulary::Spanish) if matches!(word, "once" | "dos") && !locale.is_spanish() => None,
        (value, Vocabulary::Spanish) if locale.may_be_spanish() => Some(value),
        _ => None,
    }
}

/// A word that a passage may have for a text's `3rd`, but that in a text is no figure: "the first thing".
pub(super) fn ordinal(word: &str) -> Option<u64> {
    look_up(word).filter(|(_, vocabulary)| *vocabulary == Vocabulary::Ordinal).map(|(value, _)| value)
}

/// The power of ten that a word such as `million` stands for.
pub(super) fn power(word: &str, locale: Locale) -> Option<usize> {
    Some(match word {
        "hundred" => 2,
        "thousand" => 3,
        "mil" if locale.may_be_spanish() => 3,
        "万" | "만" => 4,
        "million" | "mn" | "millón" | "millon" | "millones" => 6,
        "億" | "亿" | "억" => 8,
        "billion" | "bn" => 9,
        "trillion" | "billón" | "billones" => 12,
        _ => return None,
    })
}

/// The number that starts at this token, and how many tokens it takes.
pub(super) fn read(tokens: &Tokens<'_>, at: usize, locale: Locale) -> Option<(u64, usize)> {
    // `total` is what a word such as `thousand` has closed, and `group` what has been said since.
    let (mut total, mut group, mut end) = (0_u64, 0, at);
    let mut room = u64::MAX;
    let mut last_power = usize::MAX;
    loop {
        let is_joiner = end > at && matches!(tokens.word(end), "-" | "y" | "and");
        let next = end + usize::from(is_joiner);
        let word = tokens.word(next);
        if let Some(value) = cardinal(word, locale).filter(|value| *value < room) {
            // "twenty and five" are two numbers, and "a hundred and five" is one.
            if tokens.word(end) == "and" && room < 100 {
                break;
            }
            group += value;
            room = match value {
                100.. => 100,
                20.. if value % 10 == 0 => 10,
                _ => 0,
            };
        } else if let Some(power) =
            power(word, locale).filter(|_| !is_joiner && (end > at || stands_alone(word)))
        {
            let factor = 10_u64.pow(power as u32);
            match power {
                2 if group < 100 => group = group.max(1) * factor,
                _ if power < last_power && power > 2 => total += std::mem::take(&mut group).max(1) * factor,
                // "mil millones"
                6 if last_power == 3 => total = (total + std::mem::take(&mut group)).checked_mul(factor)?,
                _ => break,
            }
            last_power = if power > 2 { power } else { last_power };
            room = factor.min(1000);
        } else {
            break;
        }
        end = next + 1;
    }
    (end > at).then_some((total + group, end - at))
}

/// "a million" and "mil" are figures, and "millones de personas" is not.
fn stands_alone(word: &str) -> bool {
    matches!(word, "hundred" | "thousand" | "million" | "billion" | "trillion" | "mil" | "millón")
}
