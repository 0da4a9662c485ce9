//! A run in a line, for a list of those that need someone.

use std::path::Path;

use handoff_protocol::RunState;
use handoff_schemas::{Problem, text};

use super::{effects, material, span, status::ReviewStatus, target::ReviewTarget};
use crate::{World, observe};

const GIST_CHARS_MAX: usize = 240;

pub struct RunSummary {
    pub state: RunState,
    /// `state`, unless that is unknown. Then it is what the folder alone shows.
    pub apparent: RunState,
    pub title: String,
    /// What it will do or, if it has stopped, why.
    pub gist: String,
    /// Until a run that waits expires.
    pub time_left: Option<String>,
}

pub fn summarize(world: &dyn World, folder: &Path) -> RunSummary {
    let attempt = || {
        let target = ReviewTarget::open(world, folder)?;
        let plan = target.run().plan();
        let tally = target.tally()?;
        let ReviewStatus { state, apparent, line, .. } = ReviewStatus::of(&target, &tally)?;
        let is_waiting = apparent == RunState::Waiting;
        let mut gist = line.error.as_ref().filter(|_| !is_waiting).map_or_else(|| effects::gist(plan), why);
        if let flags @ 1.. = target.flags().len()
            && is_waiting
        {
            gist = format!("{}; {gist}", super::counted(flags as u64, "flag"));
        }
        if is_waiting && tally.approvals_needed > 1 {
            gist += &format!(" ({} of {} approvals)", tally.approvals, tally.approvals_needed);
        }
        Ok(RunSummary {
            state,
            apparent,
            title: material::title(target.run()),
            gist,
            time_left: is_waiting.then(|| span(target.expiry() - world.now())),
        })
    };
    attempt().unwrap_or_else(|problem: Problem| {
        let seen = observe(world, folder);
        RunSummary {
            state: seen.state,
            apparent: seen.state,
            gist: why(seen.line.error.as_ref().unwrap_or(&problem)),
            title: "A run that cannot be opened".into(),
            time_left: None,
        }
    })
}

fn why(problem: &Problem) -> String {
    text::shorten(problem.message.lines().next().unwrap_or_default(), GIST_CHARS_MAX)
}
