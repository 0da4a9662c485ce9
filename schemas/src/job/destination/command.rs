//! `kind = "command"`.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Idempotent, Identity, Kind, Limits, LintError, Timing};
use crate::{
    job::{Argv, Period, Secret, Setting},
    placeholder::{self, Placeholder},
};

/// Runs a program, with the artifact on stdin.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// It may hold {PARAM}, {PARAM:json} and {steps.ID.url}.
    pub argv: Argv,
    #[serde(default)]
    pub env: IndexMap<String, Setting>,
    #[serde(default)]
    pub idempotent: Idempotent,
    /// Exits 0 if the effect is there, and 1 if it is absent.
    pub probe: Option<Argv>,
    /// The exit codes by which the program says that it has certainly done nothing.
    #[serde(default)]
    pub exits: Exits,
    /// How long the effect may still appear once the command has ended. By default 30s, or a shorter timeout.
    lands_within: Option<Period>,
    /// By default 10m.
    timeout: Option<Period>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Exits {
    /// The run is deferred, and tried again.
    pub not_sent: Vec<u8>,
    /// The step has failed.
    pub failed: Vec<u8>,
}

impl Kind for Command {
    fn identity(&self) -> Identity {
        let written_out = self.env.iter().filter(|(_, value)| value.secret().is_none());
        let env = written_out.map(|(name, value)| (name.clone(), value.to_string())).collect();
        Identity { argv: Some(self.argv.clone()), env, ..Identity::default() }
    }

    fn secrets(&self) -> Vec<&Secret> {
        self.env.values().filter_map(Setting::secret).collect()
    }

    fn lint(&self) -> Option<LintError> {
        let Exits { not_sent, failed } = &self.exits;
        if not_sent.iter().chain(failed).any(|code| *code == 0 || *code > 128) {
            let cause =
                "0 means done, and a shell gives a code above 128 for a program that was killed at its work";
            return Some(LintError::new("exits", cause, "use codes from 1 to 128"));
        }
        let code = not_sent.iter().find(|code| failed.contains(code))?;
        Some(LintError::new("exits", format!("{code} is in both lists"), "keep it in one"))
    }

    fn takes_params(&self) -> bool {
        true
    }

    fn step_placeholders(&self) -> Vec<Placeholder> {
        std::iter::once(&self.argv)
            .chain(&self.probe)
            .flat_map(|argv| placeholder::in_command_line(argv))
            .collect()
    }

    fn limits(&self) -> Limits {
        Limits::NONE
    }

    fn timing(&self) -> Timing {
        Timing::of_program(self.timeout.map_or(Duration::from_secs(600), Period::duration), self.lands_within)
    }
}
