//! A run as a reviewer can see it: in its home, in a home whose ledger is closed to them, or as a copy.
//!
//! What is out of sight is named in `not_checked`. The executor looks at all of it again before it acts.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use handoff_approvals::{Policy, Tally};
use handoff_schemas::{
    Code, Problem, RunId,
    job::{Review, SealedJob, Zone},
    plan::JOB_FILE,
    result::Scope,
    text::shell_word,
};
use handoff_store::{SEAL_FILE, SealedRun};

use super::standing::Standing;
use crate::{
    World,
    case::{Case, with_seal},
};

pub(super) struct ReviewTarget<'w> {
    pub world: &'w dyn World,
    place: Place<'w>,
}

enum Place<'w> {
    Home(Box<Case<'w>>),
    Copy { run: Box<SealedRun>, no_job: Problem },
}

impl<'w> ReviewTarget<'w> {
    pub fn open(world: &'w dyn World, folder: &Path) -> Result<Self, Problem> {
        let place = match Case::open(world, folder) {
            Ok(case) => Place::Home(case.into()),
            Err(no_job) => Place::Copy { run: SealedRun::open(world.disk(), folder)?.into(), no_job },
        };
        Ok(Self { world, place })
    }

    pub fn case(&self) -> Option<&Case<'w>> {
        self.case_or_cause().ok()
    }

    /// The error says why today's job is out of sight.
    pub fn case_or_cause(&self) -> Result<&Case<'w>, &Problem> {
        match &self.place {
            Place::Home(case) => Ok(case),
            Place::Copy { no_job, .. } => Err(no_job),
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

    pub fn replaced(&self) -> Option<Problem> {
        let repair = format!("{}/{}", self.run().plan().job, self.repair()?);
        let message = format!("this run was replaced by its repair, {repair}");
        Some(Problem::new(Code::Replaced, message, format!("review the repair: `executor show {repair}`")))
    }
}
