//! `verify`, `run --dry-run` and `list`: they take no lock, write nothing and send nothing.

use std::{io::ErrorKind, path::Path};

use handoff_destinations::Envelope;
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Digest, FORMAT, Name, Problem, Status,
    journal::Record,
    result::{Line, RunResult, Scope},
};
use serde::Serialize;

use crate::{World, admission::Verdict, case::Case, report::Ending, step::Step};

#[derive(Debug, Serialize)]
pub struct Verified {
    #[serde(flatten)]
    pub line: Line,
    pub seal: Option<Digest>,
    pub checks: Scope,
}

/// Checks the seal, the plan against today's job, and the artifacts. It does not read the ledger.
pub fn verify(world: &dyn World, folder: &Path) -> Verified {
    let case = Case::open(world, folder);
    let seal = case.as_ref().ok().map(|case| case.run.id().seal);
    match case.and_then(|case| case.check_fully()) {
        Ok(checks) => Verified { line: Line::new(folder, Status::Sealed), seal, checks },
        Err(problem) => {
            Verified { line: Line::stopped(Some(folder), problem), seal, checks: Scope::default() }
        }
    }
}

#[derive(Debug, Serialize)]
pub struct DryRun {
    /// `sealed` if a run would act; otherwise what a run would say.
    #[serde(flatten)]
    pub line: Line,
    pub would_send: Vec<Preview>,
}

#[derive(Debug, Serialize)]
pub struct Preview {
    pub step: String,
    pub to: Name,
    #[serde(flatten)]
    pub envelope: Envelope,
}

pub fn dry_run(world: &dyn World, folder: &Path) -> DryRun {
    let attempt = || {
        let case = Case::open(world, folder)?;
        let (_, state) = case.read_ledger()?;
        let line = case.line(case.result(&state, case.standing(&state)));
        if !matches!(line.status, Status::Sealed | Status::Waiting) {
            return Ok(DryRun { line, would_send: Vec::new() });
        }
        case.check_fully()?;
        let unsent = case.plan().effects().filter(|(_, expected)| !state.step(&expected.step).is_done());
        let would_send = unsent.filter_map(|(effect, expected)| {
            let envelope = Step::new(&case, &case.run, effect, &expected.step, &state)?.parcel().envelope();
            Some(Preview { step: expected.step.clone(), to: effect.to.clone(), envelope })
        });
        Ok(DryRun { would_send: would_send.collect(), line })
    };
    attempt().unwrap_or_else(|problem| DryRun {
        line: Line::stopped(Some(folder), problem),
        would_send: Vec::new(),
    })
}

#[derive(Debug, Serialize)]
pub struct Listed {
    /// `JOB/ID`.
    pub id: String,
    #[serde(flatten)]
    pub line: Line,
    pub title: Option<String>,
    #[serde(skip)]
    pub is_being_sent: bool,
}

/// Each run of one job or of all, oldest first, as the ledger and today's job see it now.
pub fn list<'w>(
    world: &'w dyn World,
    job: Option<&Name>,
) -> Result<impl Iterator<Item = Listed> + use<'w>, Problem> {
    let (disk, runs) = (world.disk(), world.runs());
    let found = |folder: &Path, error: std::io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(()),
        _ => Err(Problem::of_file(folder, &error, "check the folder's permissions")),
    };
    let folders = disk.list(&runs).or_else(|error| found(&runs, error).map(|()| Vec::new()))?;
    let mut jobs: Vec<Name> = folders.iter().filter_map(|(name, _)| name.parse().ok()).collect();
    jobs.retain(|name| job.is_none_or(|job| job == name));
    jobs.sort();
    let mut labels = Vec::new();
    for job in jobs {
        let folder = runs.join(&*job);
        let ids = handoff_store::run_ids(disk, &folder)
            .or_else(|error| found(&folder, error).map(|()| Vec::new()))?;
        labels.extend(ids.iter().map(|id| format!("{job}/{id}")));
    }
    Ok(labels.into_iter().map(move |id| listed(world, id)))
}

/// Where the run `JOB/ID` stands.
pub fn listed(world: &dyn World, id: String) -> Listed {
    let folder = world.runs().join(&id);
    let (mut title, mut is_being_sent) = (None, false);
    let line = Case::open(world, &folder).and_then(|case| {
        title = case.plan().decision.content.values().find_map(|content| content.title.clone());
        let (lines, state) = case.read_ledger()?;
        is_being_sent = case.is_being_sent(&lines);
        Ok(case.line(case.present_result(&state)?))
    });
    Listed {
        id,
        line: line.unwrap_or_else(|problem| Line::stopped(Some(&folder), problem)),
        title,
        is_being_sent,
    }
}

impl Case<'_> {
    /// The result as it would be now, with nothing sent.
    pub fn present_result(&self, state: &SlotState) -> Result<RunResult, Problem> {
        let now = self.result(state, self.standing(state));
        // A run that looks free to act may have been put off, or have met a changed pin. Only its result knows.
        let has_pins = self.job.inputs.values().any(|input| input.pin);
        let still_holds = |code: Code| match code {
            Code::Paused => false,
            Code::Stale => has_pins,
            _ => code.status() == Status::Deferred,
        };
        let earlier = self.earlier_result()?.filter(|earlier| {
            now.status == Status::Sealed && earlier.error.as_ref().is_some_and(|stop| still_holds(stop.code))
        });
        Ok(earlier.unwrap_or(now))
    }

    /// Where a run would stop before it sent anything.
    pub fn standing(&self, state: &SlotState) -> Ending {
        Ending { stopped: self.first_stop(state.clone()).err().map(Into::into), ..Ending::new(self) }
    }

    fn first_stop(&self, mut state: SlotState) -> Result<(), Problem> {
        let stop = loop {
            match self.verdict(&state)? {
                Verdict::Conclude => break None,
                Verdict::Stop(problem) => break Some(problem),
                Verdict::Record(event) => {
                    state.apply(&Record { format: FORMAT, seq: 0, at: self.world.now(), event })
                }
                Verdict::Settle { step } => break self.step_in_doubt(&step, &state)?.first_stop(&state),
                Verdict::Act => {
                    self.require_no_pause()?;
                    let next =
                        self.plan().effects().find(|(_, expected)| !state.step(&expected.step).is_done());
                    let step =
                        next.and_then(|(effect, to)| Step::new(self, &self.run, effect, &to.step, &state));
                    break step.and_then(|step| step.first_stop(&state));
                }
            }
        };
        stop.map_or(Ok(()), Err)
    }
}
