//! What to do next, as a value. `Display` words it for a terminal, and a page words the same parts for itself.

use std::fmt;

use handoff_protocol::EffectId;
use handoff_schemas::{Name, Slot, text::shell_word};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hint(Vec<HintPart>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HintPart {
    Text(String),
    /// A command inside a sentence.
    Mention(NextCommand),
    /// A command that ends a sentence, after a colon.
    Command(NextCommand),
    /// A command on a line of its own, with what it leads to where there are several.
    Choice(NextCommand, Option<&'static str>),
}

/// A command that a hint offers. Each `String` is a run as an operator would type it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextCommand {
    Run(String),
    Show(String),
    Approve(String),
    /// It asks for the reason.
    Reject(String),
    Edit(String),
    Adopt(String),
    Resolve(String, EffectId, ResolveFlags),
    Repair(String, RepairMode),
    /// Seals the same content again, and runs that.
    RenewAndRun(String),
    Plan(Name, Option<Slot>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResolveFlags {
    Done,
    DoneAt(String),
    /// The operator is to supply the address.
    DoneAtSomeUrl,
    NotDone,
    DoneOrNotDone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepairMode {
    ByModel,
    WithNote,
    Keep,
    FromFolder,
}

impl Hint {
    pub fn new(text: impl Into<String>) -> Self {
        Self::default().text(text)
    }

    pub fn parts(&self) -> &[HintPart] {
        &self.0
    }

    #[must_use]
    pub fn text(self, text: impl Into<String>) -> Self {
        self.with(HintPart::Text(text.into()))
    }

    #[must_use]
    pub fn mention(self, command: NextCommand) -> Self {
        self.with(HintPart::Mention(command))
    }

    #[must_use]
    pub fn command(self, command: NextCommand) -> Self {
        self.with(HintPart::Command(command))
    }

    #[must_use]
    pub fn choice(self, command: NextCommand) -> Self {
        self.with(HintPart::Choice(command, None))
    }

    #[must_use]
    pub fn choice_for(self, command: NextCommand, outcome: &'static str) -> Self {
        self.with(HintPart::Choice(command, Some(outcome)))
    }

    fn with(mut self, part: HintPart) -> Self {
        self.0.push(part);
        self
    }
}

impl From<Hint> for String {
    fn from(hint: Hint) -> Self {
        hint.to_string()
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            HintPart::Text(text) => f.write_str(text),
            HintPart::Mention(command) => write!(f, "`{command}`"),
            HintPart::Command(command) => write!(f, "{command}"),
            HintPart::Choice(command, None) => write!(f, "\n  {command}"),
            HintPart::Choice(command, Some(outcome)) => write!(f, "\n  {command}    # {outcome}"),
        })
    }
}

impl fmt::Display for NextCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => write!(f, "executor run {run}"),
            Self::Show(run) => write!(f, "executor show {run}"),
            Self::Approve(run) => write!(f, "executor approve {run}"),
            Self::Reject(run) => write!(f, "executor reject {run}"),
            Self::Edit(run) => write!(f, "executor edit {run}"),
            Self::Adopt(run) => write!(f, "executor adopt {run}"),
            Self::Resolve(run, effect, flags) => {
                write!(f, "executor resolve {run} --step {} {flags}", shell_word(effect))
            }
            Self::Repair(run, RepairMode::ByModel) => write!(f, "planner repair {run}"),
            Self::Repair(run, RepairMode::WithNote) => write!(f, "planner repair {run} --note TEXT"),
            Self::Repair(run, RepairMode::Keep) => write!(f, "planner repair {run} --keep"),
            Self::Repair(run, RepairMode::FromFolder) => write!(f, "planner repair {run} --from DIR"),
            Self::RenewAndRun(run) => write!(f, "planner repair {run} --keep | executor run -"),
            Self::Plan(job, None) => write!(f, "planner plan {job}"),
            Self::Plan(job, Some(slot)) => write!(f, "planner plan {job} --slot {slot}"),
        }
    }
}

impl fmt::Display for ResolveFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => f.write_str("--done"),
            Self::DoneAt(url) => write!(f, "--done --url {}", shell_word(url)),
            Self::DoneAtSomeUrl => f.write_str("--done --url URL"),
            Self::NotDone => f.write_str("--not-done"),
            Self::DoneOrNotDone => f.write_str("--done or --not-done"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_from_a_model_or_a_service_stays_one_word_in_a_shell() {
        let flags = ResolveFlags::DoneAt("https://example.org/?a=1&b=$(id)".into());
        let hint =
            Hint::new("record it:").choice(NextCommand::Resolve("a/b".into(), "label[4]".into(), flags));
        assert_eq!(
            hint.to_string(),
            "record it:\n  executor resolve a/b --step 'label[4]' --done --url 'https://example.org/?a=1&b=$(id)'"
        );
    }
}
