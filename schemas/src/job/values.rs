//! Small values that a job file is made of. Each refuses a wrong value as it is read, so that the
//! error carries its line.

use std::{borrow::Cow, fmt, ops::Deref, str::FromStr, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, value::MapAccessDeserializer, value::SeqAccessDeserializer},
};

use crate::text::quote;

/// A length of time, such as `30s`, `5m` or `3d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(Duration);

impl Period {
    const MAX: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn duration(self) -> Duration {
        self.0
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match humantime::parse_duration(text) {
            Ok(duration) if !duration.is_zero() && duration <= Self::MAX => Ok(Self(duration)),
            _ => Err(
                r#"expected a length of time up to 100 years, with its unit, such as "30s", "5m" or "3d""#,
            ),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

crate::stored_as_string!(Period, "^[0-9].*[A-Za-z]$");

/// A language tag, such as `en`, `es` or `pt-BR`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Language {
    tag: String,
    iso: isolang::Language,
}

impl Language {
    pub fn english_name(&self) -> &'static str {
        self.iso.to_name()
    }

    pub(crate) fn three_letter_code(&self) -> &'static str {
        self.iso.to_639_3()
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(tag: &str) -> Result<Self, String> {
        let well_formed = tag.len() <= 35 && tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let primary = tag.split('-').next().unwrap_or_default();
        let iso = isolang::Language::from_639_1(primary).or_else(|| isolang::Language::from_639_3(primary));
        iso.filter(|_| well_formed)
            .map(|iso| Self { tag: tag.to_owned(), iso })
            .ok_or_else(|| format!(r#"{} is not a language code, such as "en", "es" or "pt-BR""#, quote(tag)))
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tag)
    }
}

crate::stored_as_string!(Language, "^[a-z]{2,3}(-[A-Za-z0-9-]*)?$");

/// How many of something, both ends included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { min = 1, max = 5 }")]
pub struct Bounds {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
}

impl Bounds {
    pub fn least(self) -> usize {
        self.min.unwrap_or(0) as usize
    }

    pub fn most(self) -> usize {
        self.max.unwrap_or(u32::MAX) as usize
    }

    pub fn contains(self, count: usize) -> bool {
        (self.least()..=self.most()).contains(&count)
    }

    /// These bounds, with a default for each end that is left open.
    pub(crate) fn or(self, min: u32, max: u32) -> Self {
        let min = self.min.unwrap_or(min.min(self.max.unwrap_or(min)));
        Self { min: Some(min), max: Some(self.max.unwrap_or(max.max(min))) }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.least(), self.max) {
            (0, None) => write!(f, "any number"),
            (min, None) => write!(f, "at least {min}"),
            (min, Some(max)) if min == max as usize => write!(f, "exactly {min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Argv(#[schemars(length(min = 1))] Vec<String>);

impl<'de> Deserialize<'de> for Argv {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str =
            r#"a list of a program and its arguments, such as ["git", "log"] (there is no shell)"#;
        let words: Vec<String> = serde_untagged::UntaggedEnumVisitor::new()
            .expecting(EXPECTED)
            .seq(|words| words.deserialize())
            .deserialize(deserializer)?;
        if words.first().is_none_or(String::is_empty) || words.iter().any(|word| word.contains('\0')) {
            return Err(de::Error::custom(format!("expected {EXPECTED}")));
        }
        Ok(Self(words))
    }
}

impl Argv {
    pub fn program(&self) -> &str {
        &self.0[0]
    }
}

impl Deref for Argv {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OneOrMany<T>(pub Vec<T>);

// By hand, because an untagged enum would lose the line of an error inside the value.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("one value or a list of them")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }

        let items = deserializer.deserialize_any(Visitor(std::marker::PhantomData))?;
        if items.is_empty() { Err(de::Error::custom("the list is empty")) } else { Ok(Self(items)) }
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}
