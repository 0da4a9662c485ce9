//! `kind = "command"`.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Idempotent, Identity, Kind, Limits, Timing};
use crate::job::{Argv, Period, Secret, Setting};

/// Runs a program, with the artifact on stdin.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// It may hold {PARAM} and {steps.ID.url}.
    pub argv: Argv,
    #[serde(default)]
    pub env: IndexMap<String, Setting>,
    #[serde(default)]
    pub idempotent: Idempotent,
    /// Exits 0 if the effect is there, and 1 if it is absent.
    pub probe: Option<Argv>,
    /// How long the effect may still appear once the command has ended. By default 30s, or a shorter timeout.
    lands_within: Option<Period>,
    /// By default 10m.
    timeout: Option<Period>,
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

    fn takes_params(&self) -> bool {
        true
    }

    fn limits(&self) -> Limits {
        Limits::NONE
    }

    fn timing(&self) -> Timing {
        Timing::of_program(self.timeout.map_or(Duration::from_secs(600), Period::duration), self.lands_within)
    }
}
