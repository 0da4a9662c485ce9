//! Statuses, error codes and exit codes. Scripts depend on all three, so they are only added to.

use std::{fmt, io, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Sealed,
    Published,
    Skipped,
    Finished,
    Failed,
    Invalid,
    Stopped,
    Error,
    Refused,
    Waiting,
    InDoubt,
    Deferred,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Sealed | Self::Published | Self::Skipped | Self::Finished => 0,
            Self::Failed | Self::Invalid | Self::Stopped => 1,
            Self::Error => 2,
            Self::Refused => 3,
            Self::Waiting => 4,
            Self::InDoubt => 5,
            Self::Deferred => 75,
        }
    }
}

/// Why a command stopped. Each code belongs to exactly one status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(transform = only_known_codes)]
pub enum Code {
    InputFailed,
    ModelFailed,
    InvalidReply,
    CheckFailed,
    GaveUp,
    TokenLimit,
    TimeLimit,
    PromptTooLong,
    Interrupted,
    SendFailed,
    UnexpectedResult,
    LedgerDamaged,
    Unfinished,

    BadInput,
    BrokeContract,
    Mismatch,
    TooManyIssues,
    NotAdmitted,

    NoSkill,
    AmbiguousSkill,
    DataLimit,

    Usage,
    BadJob,
    BadContract,
    BadPipeline,

    Unsealed,
    Tampered,
    NewerFormat,
    ViolatesPlan,
    JobChanged,
    Stale,
    Expired,
    Rejected,
    Replaced,
    LedgerBehind,
    AlreadySent,

    Waiting,

    InDoubt,

    Locked,
    Paused,
    Condition,
    RateLimited,
    Unavailable,
    Auth,

    /// A code that a later version wrote. It is read, shown and written again as itself.
    #[serde(untagged)]
    #[schemars(skip)]
    Other(OtherCode),
}

/// `Other` makes the schema a choice of one. Editors and scripts look for the plain list.
fn only_known_codes(schema: &mut schemars::Schema) {
    if let Some(serde_json::Value::Object(known)) =
        schema.remove("anyOf").map(|mut choices| choices[0].take())
    {
        schema.ensure_object().extend(known);
    }
}

/// The name of a code that this version does not know. It is kept inline, so that `Code` stays `Copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct OtherCode([u8; 31]);

impl TryFrom<String> for OtherCode {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let mut padded = [0; 31];
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_plain || !(1..=padded.len()).contains(&name.len()) {
            return Err("an error code is up to 31 lower-case letters, digits and underscores");
        }
        padded[..name.len()].copy_from_slice(name.as_bytes());
        Ok(Self(padded))
    }
}

impl From<OtherCode> for String {
    fn from(code: OtherCode) -> Self {
        code.0.into_iter().take_while(|byte| *byte != 0).map(char::from).collect()
    }
}

impl Code {
    pub fn status(self) -> Status {
        use Code::*;
        match self {
            InputFailed | ModelFailed | InvalidReply | CheckFailed | GaveUp | TokenLimit | TimeLimit
            | PromptTooLong | Interrupted | SendFailed | UnexpectedResult | LedgerDamaged | Unfinished => {
                Status::Failed
            }
            BadInput | BrokeContract | Mismatch | TooManyIssues | NotAdmitted => Status::Invalid,
            NoSkill | AmbiguousSkill | DataLimit => Status::Stopped,
            Usage | BadJob | BadContract | BadPipeline => Status::Error,
            Unsealed | Tampered | NewerFormat | ViolatesPlan | JobChanged | Stale | Expired | Rejected
            | Replaced | LedgerBehind | AlreadySent | Other(_) => Status::Refused,
            Waiting => Status::Waiting,
            InDoubt => Status::InDoubt,
            Locked | Paused | Condition | RateLimited | Unavailable | Auth => Status::Deferred,
        }
    }
}

/// What happened, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(deny_unknown_fields)]
#[error("{message}")]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    /// A file that could not be read or written. Trying again may work.
    pub fn of_file(path: &Path, error: &io::Error, hint: &str) -> Self {
        Self::new(Code::Unavailable, format!("{}: {error}", path.display()), hint)
    }

    /// Whether the hint names a command of `planner` or `executor`, which must then be run in the same home.
    ///
    /// It goes by the hint's words, since a problem that was read back from a result or the ledger has no more.
    pub fn hint_names_a_command(&self) -> bool {
        ["executor ", "planner "].iter().any(|binary| self.hint.contains(binary))
    }

    /// Says what the problem is about, in front of its message.
    #[must_use]
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_names_a_command_when_a_word_follows_a_binary() {
        let names_one = |hint| Problem::new(Code::Usage, "run `executor list`", hint).hint_names_a_command();
        assert!(names_one("to go on, run `executor unpause digest`"));
        assert!(names_one("make a new one with `planner repair digest/2027-01-04T070000Z`"));
        assert!(!names_one("wait for it to finish"));
        assert!(!names_one("check the executor's clock"));
        assert!(!names_one(""));
    }
}
