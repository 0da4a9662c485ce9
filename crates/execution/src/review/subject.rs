//! A run as a reviewer can see it: in its home, in a home whose ledger is closed to them, or as a copy.
//!
//! What is out of sight is named in `not_checked`. The executor looks at all of it again before it acts.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use handoff_ledger::Lines;
use handoff_review::{Policy, Tally};
use handoff_schemas::{
    Code, Problem, RunId, Status,
    job::{Review, SealedJob, Zone},
    journal::{JOURNAL_FILE, Record},
    plan::JOB_FILE,
    result::{Line, RunResult, Scope, StepResult},
};
use handoff_store::{SEAL_FILE, SealedRun};

use crate::{
    World, admission,
    case::{Case, shell_word, with_seal},
};

pub(super) struct Subject<'w> {
    pub world: &'w dyn World,
    place: Place<'w>,
}

enum Place<'w> {
    Home(Box<Case<'w>>),
    Copy { run: Box<SealedRun>, no_job: Problem },
}

/// Where a run stands, by the best record in sight.
pub(super) struct Standing {
    pub line: Line,
    pub steps: Vec<StepResult>,
    pub records: Vec<Record>,
    pub is_from_ledger: bool,
}

impl<'w> Subject<'w> {
    pub fn open(world: &'w dyn World, folder: &Path) -> Result<Self, Problem> {
        let place = match Case::open(world, folder) {
            Ok(case) => Place::Home(case.into()),
            Err(no_job) => Place::Copy { run: SealedRun::open(world.disk(), folder)?.into(), no_job },
        };
        Ok(Self { world, place })
    }

    pub fn case(&self) -> Option<&Case<'w>> {
        match &self.place {
            Place::Home(case) => Some(case),
            Place::Copy { .. } => None,
        }
    }

    pub fn run(&self) -> &SealedRun {
        match &self.place {
            Place::Home(case) => &case.run,
            Place::Copy { run, .. } => run,
        }
    }

    /// The run as the reviewer would type it.
    pub fn name(&self) -> String {
        self.case().map_or_else(|| shell_word(&self.run().folder().to_string_lossy()), Case::name)
    }

    pub fn zone(&self) -> Zone {
        let sealed = || self.run().files().get(JOB_FILE).map(|job| SealedJob::read(job).zone());
        self.case().map(|case| case.job.zone.clone()).or_else(sealed).unwrap_or_default()
    }

    pub fn expiry(&self) -> DateTime<Utc> {
        let plan = self.run().plan();
        self.case().map_or(plan.expires_at, |case| plan.expiry_under(&case.job))
    }

    pub fn policy(&self) -> Policy {
        self.case().map_or_else(|| Policy::of_copy(self.run()), Case::policy)
    }

    pub fn tally(&self) -> Result<Tally, Problem> {
        Tally::read(self.world.disk(), self.run(), &self.policy(), self.world.now())
    }

    pub fn needs_review(&self) -> bool {
        let plan = self.run().plan();
        let checked = self.case().and_then(|case| case.checked.as_ref().ok());
        let as_sealed = plan.constraints.review == Review::Required && !plan.result.is_empty();
        checked.map_or(as_sealed, |checked| checked.needs_review)
    }

    /// The folder of another sealed run of this slot.
    pub fn relative(&self, id: RunId) -> Option<PathBuf> {
        let beside = || vec![self.run().folder().with_file_name(id.to_string())];
        let places = self.case().map_or_else(beside, |case| case.places_of(id).into());
        places.into_iter().find(|folder| self.world.disk().exists(&folder.join(SEAL_FILE)).unwrap_or(false))
    }

    pub fn repair(&self) -> Option<RunId> {
        self.run().id().run.next().filter(|next| self.relative(*next).is_some())
    }

    pub fn scope(&self, standing: &Standing) -> Scope {
        let mut scope = match &self.place {
            Place::Home(case) => case.scope(),
            Place::Copy { run, no_job } => {
                let mut scope = with_seal(run, Scope::default());
                scope
                    .not_checked
                    .push(format!("the plan, its texts and its verdicts against the job ({no_job})"));
                scope
            }
        };
        for artifact in &self.run().plan().artifacts {
            let limits = self.run().plan().constraints.artifacts.get(&artifact.name);
            let check = limits.and_then(|limits| limits.check.as_ref());
            scope.not_checked.extend(check.map(|argv| {
                format!(
                    "{}: the job's own check, {}, which runs before sending",
                    artifact.file,
                    argv.program()
                )
            }));
        }
        if !standing.is_from_ledger {
            scope.not_checked.push("the ledger: what has been sent is told from this folder alone".into());
        }
        scope
    }

    pub fn standing(&self, tally: &Tally) -> Result<Standing, Problem> {
        let by_ledger = self.case().map(|case| {
            let state = case.read_state()?;
            let records = case.ledger.read(case.plan().run.slot)?.records().to_vec();
            Ok::<_, Problem>((case.result(&state, case.standing(&state)), records))
        });
        // A ledger that is closed to this user is no fault of the run's. One that is damaged or behind is.
        let fault = by_ledger.as_ref().and_then(|read| read.as_ref().err().cloned());
        let fault = fault.filter(|problem| problem.code != Code::Unavailable);
        let earlier = handoff_store::stored_result(self.world.disk(), self.run().folder())?;
        let earlier = earlier.filter(|result| result.seal == self.run().id().seal);
        let (result, records, is_from_ledger) = match by_ledger {
            // A run that is free to act may have been put off last time, which only its result remembers.
            Some(Ok((now, records))) => {
                let put_off =
                    earlier.filter(|it| (now.status, it.status) == (Status::Sealed, Status::Deferred));
                (Some(put_off.unwrap_or(now)), records, true)
            }
            _ => (earlier, Lines::parse(self.read_report(JOURNAL_FILE)?).0.records().to_vec(), false),
        };
        let folder = self.run().folder();
        let line = match (fault, &result) {
            (Some(fault), _) => Line::stopped(Some(folder), fault),
            (_, Some(RunResult { status, url, error, .. })) if is_from_ledger || is_past_review(*status) => {
                Line { url: url.clone(), error: error.clone(), ..Line::new(folder, *status) }
            }
            _ if self.run().plan().result.is_empty() => Line::new(folder, Status::Skipped),
            _ => self
                .stop_in_sight(tally)
                .map_or(Line::new(folder, Status::Sealed), |stop| Line::stopped(Some(folder), stop)),
        };
        Ok(Standing {
            line,
            steps: result.map(|result| result.steps).unwrap_or_default(),
            records,
            is_from_ledger,
        })
    }

    /// What would stop the run, as far as can be told without the ledger.
    fn stop_in_sight(&self, tally: &Tally) -> Option<Problem> {
        let (name, expiry) = (self.name(), self.expiry());
        let is_waiting = self.needs_review() && tally.approvals_missing() > 0;
        admission::rejected(&name, tally)
            .or_else(|| self.replaced())
            .or_else(|| self.case()?.checked.as_ref().err().cloned())
            .or_else(|| (self.world.now() >= expiry).then(|| admission::expired(&name, expiry)))
            .or_else(|| is_waiting.then(|| admission::waiting(&name, tally, expiry)))
    }

    pub fn replaced(&self) -> Option<Problem> {
        let repair = format!("{}/{}", self.run().plan().job, self.repair()?);
        let message = format!("this run was replaced by its repair, {repair}");
        Some(Problem::new(Code::Replaced, message, format!("review the repair: `executor show {repair}`")))
    }

    fn read_report(&self, file: &str) -> Result<Vec<u8>, Problem> {
        Ok(self.run().read_report(self.world.disk(), file)?.unwrap_or_default())
    }
}

/// Whether a result says something that the verdicts and the clock cannot.
fn is_past_review(status: Status) -> bool {
    matches!(status, Status::Published | Status::Failed | Status::InDoubt | Status::Refused)
}
