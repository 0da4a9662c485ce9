//! What every page knows of its visit: where it is, and who is reading.

use std::{fmt::Display, path::PathBuf};

use askama::filters::Safe;
use handoff_schemas::text::with_home;
use handoff_status::{Hint, HintPart};

use crate::page::{code, escaped, worded};

#[derive(Clone, Default)]
pub(crate) struct Chrome {
    /// The way back to the inbox. Links are relative, so that a proxy may put a prefix before them.
    pub root: String,
    pub home: PathBuf,
    pub is_signed_in: bool,
    /// The name of a reviewer who has a token of their own.
    pub reviewer: Option<String>,
}

impl Chrome {
    pub fn job_link(&self, job: impl Display) -> String {
        format!("{}jobs/{job}", self.root)
    }

    pub fn run_link(&self, job: impl Display, id: impl Display) -> String {
        format!("{}runs/{job}/{id}", self.root)
    }

    /// Whose verdict it is. A reviewer who has a token of their own cannot give another name.
    pub fn name_of<'a>(&'a self, typed: &'a str) -> &'a str {
        self.reviewer.as_deref().unwrap_or(if typed.is_empty() {
            "a visitor to the review page"
        } else {
            typed
        })
    }

    /// So that it can be pasted in any folder.
    pub fn command(&self, command: impl Display) -> String {
        with_home(&command.to_string(), &self.home)
    }

    /// One of our own sentences, which may name commands.
    pub fn advice(&self, text: &str) -> Safe<String> {
        worded(&self.command(text))
    }

    /// A hint for a `<pre>`, with each command set as code.
    pub fn hint(&self, hint: &Hint) -> Safe<String> {
        let part = |part: &HintPart| match part {
            HintPart::Text(text) => self.advice(text).0,
            HintPart::Mention(command) | HintPart::Command(command) => code(self.command(command)),
            HintPart::Choice(command, None) => format!("\n  {}", code(self.command(command))),
            HintPart::Choice(command, Some(outcome)) => {
                format!("\n  {}    # {}", code(self.command(command)), escaped(outcome))
            }
        };
        Safe(hint.parts().iter().map(part).collect())
    }
}

#[cfg(test)]
mod tests {
    use handoff_status::NextCommand;

    use super::*;

    #[test]
    fn a_hint_has_its_commands_as_code_with_their_home_and_brings_no_markup() {
        let hint = Hint::new("see <b>, since the planner checks it:")
            .choice_for(NextCommand::Run("<a>/b".into()), "sends");
        assert_eq!(
            Chrome { home: "/srv/h".into(), ..Chrome::default() }.hint(&hint).0,
            "see &#60;b&#62;, since the planner checks it:\n  <code>executor --home /srv/h run &#60;a&#62;/b</code>    # sends"
        );
    }
}
