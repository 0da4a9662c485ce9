//! A run as a reviewer can see it: in its home, in a home whose ledger is closed to them, or as a copy.
//!
//! What cannot be read is named in `not_checked`. The executor looks at all of it again before it acts.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use handoff_approvals::{Policy, Tally};
use handoff_schemas::{
    Code, Name, Problem, RunId,
    check::{self, Faults},
    job::{ReviewPolicy, SealedJob, Zone},
    journal::Event,
    plan::JOB_FILE,
    result::Scope,
    sources::SourcesFile,
    text::shell_word,
};
use handoff_store::{SEAL_FILE, SealedRun, stored_result};
use indexmap::IndexMap;

use super::status::ReviewStatus;
use crate::{
    Hint, NextCommand, RunContext, RunState, World,
    checks::{scope_on_opening, with_seal},
};

pub struct ReviewTarget<'w> {
    pub world: &'w dyn World,
    location: Location<'w>,
    /// For a run that has no job to be checked against, or that fails it.
    sources_by_folder: OnceCell<Result<IndexMap<Name, SourcesFile>, Faults>>,
}

enum Location<'w> {
    Home(Box<RunContext<'w>>),
    Copy { run: Box<SealedRun>, no_job: Problem },
}

impl<'w> ReviewTarget<'w> {
    pub fn open(world: &'w dyn World, folder: &Path) -> Result<Self, Problem> {
        let location = match RunContext::open(world, folder) {
            Ok(context) => Location::Home(context.into()),
            Err(no_job) => Location::Copy { run: SealedRun::open(world.disk(), folder)?.into(), no_job },
        };
        Ok(Self { world, location, sources_by_folder: OnceCell::new() })
    }

    pub fn context(&self) -> Option<&RunContext<'w>> {
        self.context_or_cause().ok()
    }

    /// The error says why the current job file cannot be read.
    pub fn context_or_cause(&self) -> Result<&RunContext<'w>, &Problem> {
        match &self.location {
            Location::Home(context) => Ok(context),
            Location::Copy { no_job, .. } => Err(no_job),
        }
    }

    pub fn run(&self) -> &SealedRun {
        match &self.location {
            Location::Home(context) => &context.run,
            Location::Copy { run, .. } => run,
        }
    }

    /// The run as the reviewer would type it.
    pub fn name(&self) -> String {
        match self.context() {
            Some(context) => context.name(),
            None if self.broken_job().is_some() => self.run().plan().label(),
            None => shell_word(&self.run().folder().to_string_lossy()),
        }
    }

    pub fn zone(&self) -> Zone {
        let sealed = || self.run().files().get(JOB_FILE).map(|job| SealedJob::read(job).zone());
        self.context().map(|context| context.job.zone.clone()).or_else(sealed).unwrap_or_default()
    }

    pub fn expiry(&self) -> DateTime<Utc> {
        let plan = self.run().plan();
        self.context().map_or(plan.expires_at, |context| plan.expiry_under(&context.job))
    }

    pub fn policy(&self) -> Policy {
        self.policy_of(self.run())
    }

    /// For this run, or another of its slot.
    pub(super) fn policy_of(&self, run: &SealedRun) -> Policy {
        let in_home = |context: &RunContext<'_>| {
            Policy::new(&context.job, run, |path| self.world.path(path), &self.world.runs())
        };
        self.context().map_or_else(|| Policy::of_copy(run), in_home)
    }

    /// Why its job's file cannot be used, for a run that is in its place in this home.
    pub fn broken_job(&self) -> Option<&Problem> {
        let is_at_home = self.run().folder() == self.world.runs().join(self.run().plan().label());
        self.context_or_cause().err().filter(|problem| is_at_home && problem.code == Code::BadJob)
    }

    /// For a run that is over: the verdicts that counted when it first tried to send, and what was checked then.
    pub(super) fn as_it_was(&self, status: &ReviewStatus) -> Result<Option<(Tally, Option<Scope>)>, Problem> {
        let (disk, run) = (self.world.disk(), self.run());
        let began = status
            .records
            .iter()
            .find(|it| matches!(&it.event, Event::Intent { intent, .. } if intent.by == run.id()));
        let Some(began) = began.filter(|_| status.apparent.is_over()) else { return Ok(None) };
        let tally = Tally::read(disk, run, &self.policy(), began.at)?;
        let Some(result) = stored_result(disk, run.folder())?.filter(|result| result.seal == run.id().seal)
        else {
            return Ok(Some((tally, None)));
        };
        let tally =
            tally.as_recorded(&result.checks, Tally::read(disk, run, &Policy::of_copy(run), began.at)?);
        Ok(Some((tally, (status.apparent == RunState::Published).then_some(result.checks))))
    }

    pub fn tally(&self) -> Result<Tally, Problem> {
        Tally::read(self.world.disk(), self.run(), &self.policy(), self.world.now())
    }

    pub fn needs_review(&self) -> bool {
        let plan = self.run().plan();
        let checked = self.context().and_then(|context| context.checked.as_ref().ok());
        let as_sealed =
            || (plan.review == ReviewPolicy::Required && !plan.result.is_empty()) || !self.flags().is_empty();
        checked.map_or_else(as_sealed, |checked| checked.needs_review)
    }

    /// Each text's blocks and flags, as they were found again. What a sources file merely claims is never shown.
    pub(super) fn sources(&self) -> Result<&IndexMap<Name, SourcesFile>, &Faults> {
        if let Some(Ok(checked)) = self.context().map(|context| &context.checked) {
            return Ok(&checked.sources);
        }
        let (plan, files) = (self.run().plan(), self.run().files());
        let by_folder =
            || if plan.texts.is_empty() { Ok(IndexMap::new()) } else { check::verify_sources(plan, files) };
        self.sources_by_folder.get_or_init(by_folder).as_ref()
    }

    /// Each flag, after the name of its file.
    pub fn flags(&self) -> Vec<String> {
        match self.sources() {
            Ok(sources) => sources.values().flat_map(SourcesFile::named_flags).collect(),
            Err(faults) => faults.iter().map(ToString::to_string).collect(),
        }
    }

    /// The folder of another sealed run of this slot.
    pub fn relative(&self, id: RunId) -> Option<PathBuf> {
        let beside = || vec![self.run().folder().with_file_name(id.to_string())];
        let places = self.context().map_or_else(beside, |context| context.folders_of(id).into());
        places.into_iter().find(|folder| self.world.disk().exists(&folder.join(SEAL_FILE)).unwrap_or(false))
    }

    pub fn repair(&self) -> Option<RunId> {
        self.run().id().run.next().filter(|next| self.relative(*next).is_some())
    }

    pub(super) fn scope(&self, review_status: &ReviewStatus) -> Scope {
        let mut scope = match &self.location {
            Location::Home(context) => scope_on_opening(context),
            Location::Copy { run, no_job } => {
                let mut scope = with_seal(run, Scope::default());
                scope
                    .not_checked
                    .push(format!("the plan, its texts and its verdicts against the job ({no_job})"));
                scope
            }
        };
        let plan = self.run().plan();
        for artifact in &plan.artifacts {
            let of_text =
                plan.constraints.artifacts.get(artifact.name.artifact()).map(|limits| &limits.check);
            let check = of_text
                .or(plan.edits.get(&artifact.name).map(|limits| &limits.check))
                .and_then(Option::as_ref);
            scope.not_checked.extend(check.map(|argv| {
                format!(
                    "{}: the job's own check, {}, which runs before sending",
                    artifact.file,
                    argv.program()
                )
            }));
        }
        if !review_status.is_from_ledger {
            scope.not_checked.push("the ledger: what has been sent is told from this folder alone".into());
        }
        scope.with_items_together()
    }

    pub fn replaced(&self) -> Option<Problem> {
        let repair = format!("{}/{}", self.run().plan().job, self.repair()?);
        let message = format!("this run was replaced by its repair, {repair}");
        Some(Problem::new(
            Code::Replaced,
            message,
            Hint::new("review the repair: ").mention(NextCommand::Show(repair)),
        ))
    }
}
