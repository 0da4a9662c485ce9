//! `planner tick`, for one job: plans what its agenda owes.

use std::{path::PathBuf, time::Duration};

use chrono::{DateTime, Utc};
use handoff_home::Home;
use handoff_scheduler::{Due, ScheduleState, TickReporter, folder_name, within};
use handoff_schemas::{Code, Name, Problem, RunId, Slot, Status, job::Job, result::Line, text};
use handoff_store::{JobRuns, Pause, RunHistory};
use handoff_sys::disk::{Disk, RealDisk};

use crate::{
    Planner,
    attempt::{Attempt, Author},
    by_model::{ByModel, require_prompt},
    engine_seat::EngineSeat,
    memory::Memory,
};

/// Added to a job's own time limits, for a model's download and the job's checks.
const SPARE_TIME: Duration = Duration::from_secs(3600);

/// Whether a job needs a worker. It takes no lock and writes nothing.
pub fn due(home: &Home, name: &str) -> Due {
    let (job, Ok(schedule_state)) =
        (usable(home, name), ScheduleState::load(&RealDisk, &home.runs(), &folder_name(name)))
    else {
        return Some("unreadable".into());
    };
    let is_changed = job.as_ref().err() != schedule_state.unusable.as_ref();
    let has_work = |job: &Job| {
        let is_time = schedule_state.next_work(job).is_some_and(|time| time <= home.now());
        let is_paused = || matches!(Pause::on_job(&RealDisk, &home.runs(), job), Ok(Some(_)));
        (is_time || !schedule_state.knows(job) || schedule_state.under_way().is_some()) && !is_paused()
    };
    (is_changed || job.as_ref().is_ok_and(has_work)).then(|| format!("{schedule_state:?}"))
}

fn usable(home: &Home, name: &str) -> Result<Job, Problem> {
    let job = home.job(name)?.plannable()?;
    job.schedule.as_ref().map_or(Ok(()), |_| require_prompt(&job)).map(|()| job)
}

impl Planner<'_> {
    pub fn tick(&self, name: &str, reporter: &TickReporter<'_>) -> Result<(), Problem> {
        let (home, folder) = (self.home, folder_name(name));
        let runs = match JobRuns::lock(&RealDisk, &home.runs(), &folder) {
            Err(problem) if problem.code == Code::Locked => return Ok(()),
            locked => locked?,
        };
        let mut schedule_state = ScheduleState::load(&RealDisk, &home.runs(), &folder)?;
        let (before, job) = (schedule_state.clone(), usable(home, name));
        schedule_state.unusable = job.as_ref().err().cloned();
        match job {
            Ok(job) => self.catch_up(&job, &runs, &mut schedule_state, reporter)?,
            Err(problem) if schedule_state != before => reporter.failure(problem),
            Err(_) => {}
        }
        if schedule_state == before { Ok(()) } else { self.publish(&schedule_state, &folder) }
    }

    fn catch_up(
        &self,
        job: &Job,
        runs: &JobRuns<'_>,
        schedule_state: &mut ScheduleState,
        reporter: &TickReporter<'_>,
    ) -> Result<(), Problem> {
        // Pruning needs the lock too, so this holds for as long as we catch up.
        let closed = self.closed_slots(job)?;
        let has_run =
            |slot| runs.holds(RunId::first(slot)).map(|is_held| is_held || closed.contains_key(&slot));
        // A job that was renamed owes what it owed under its last name.
        if *schedule_state == ScheduleState::default() {
            for name in &job.formerly {
                let earlier = ScheduleState::load(&RealDisk, &self.home.runs(), name)?;
                if earlier.watermark() > schedule_state.watermark() {
                    *schedule_state = earlier;
                    schedule_state.unusable = None;
                }
            }
        }
        // We hold the lock, so the planner that began this attempt is gone.
        match schedule_state.under_way() {
            Some(slot) if has_run(Slot::at(slot))? => schedule_state.served(slot),
            Some(_) => self.fail(job, schedule_state, interrupted(), reporter),
            None => {}
        }
        // Slots that fall due meanwhile are the next worker's, which reads the job afresh.
        let now = Slot::at(self.home.now()).time();
        let is_new_job = *schedule_state == ScheduleState::default();
        let mut memory = None;
        while Pause::on_job(&RealDisk, &self.home.runs(), job)?.is_none() {
            let missed_before = schedule_state.missed_total;
            let slot = schedule_state.advance(job, now);
            if let Some(missed) =
                schedule_state.missed.filter(|_| schedule_state.missed_total > missed_before)
            {
                reporter.remark(&format!("{}: {missed}", job.name));
            }
            match slot {
                Some(slot) if has_run(Slot::at(slot))? => schedule_state.served(slot),
                Some(slot) if is_new_job && let Some(old) = self.served_by_removed_job(slot) => {
                    reporter.remark(&format!(
                        "{}: {} is not planned, because `{old}` served it and may be this job's old name",
                        job.name,
                        text::time(slot)
                    ));
                    schedule_state.served(slot);
                }
                Some(slot) => self.attempt(job, runs, schedule_state, slot, &mut memory, reporter)?,
                None => break,
            }
        }
        Ok(())
    }

    /// A job that is renamed just after a slot looks like a new job that owes that slot.
    fn served_by_removed_job(&self, slot: DateTime<Utc>) -> Option<String> {
        let runs = self.home.runs();
        // If the folder cannot be listed, the attempt that follows fails and says so.
        let mut names = RealDisk.list(&runs).ok()?.into_iter().map(|(name, _)| name);
        names.find(|name| {
            self.home.paths().runs().run(name, RunId::first(Slot::at(slot))).exists()
                && !self.home.job_path(name).exists()
        })
    }

    fn attempt(
        &self,
        job: &Job,
        runs: &JobRuns<'_>,
        schedule_state: &mut ScheduleState,
        slot: DateTime<Utc>,
        memory: &mut Option<Memory>,
        reporter: &TickReporter<'_>,
    ) -> Result<(), Problem> {
        let seat = EngineSeat::for_job(self.home, job)?;
        let limit = time_limit(job);
        schedule_state.begin(slot, self.home.now() + limit);
        schedule_state.save(&RealDisk, &self.home.runs(), &job.name)?;
        let run = RunId::first(Slot::at(slot));
        let mut author = ByModel::new(self, job, None).with_seat(seat);
        match within(limit, || self.plan_remembering(job, runs, run, &mut author, memory)) {
            Ok(folder) => {
                schedule_state.served(slot);
                reporter.line(&Line::new(&folder, Status::Sealed));
            }
            Err(problem) => self.fail(job, schedule_state, problem, reporter),
        }
        self.publish(schedule_state, &job.name)
    }

    /// Plans one slot of a backlog. `kept` is the memory that served the slot before.
    fn plan_remembering(
        &self,
        job: &Job,
        runs: &JobRuns<'_>,
        run: RunId,
        author: &mut dyn Author,
        kept: &mut Option<Memory>,
    ) -> Result<PathBuf, Problem> {
        let memory = match kept.take().filter(|memory| memory.serves(run.slot)) {
            Some(memory) => kept.insert(memory),
            None => kept.insert(Memory::of(self.home, job, run)?),
        };
        let folder = Attempt::start(self, job, runs, run, memory)?.make(author, None)?;
        match RunHistory::of(&RealDisk, &self.home.runs(), &job.name, self.home.now()).summary(run) {
            Ok(Some(summary)) => memory.reserve(&summary),
            // The run is sealed all the same. The next slot reads the past again, and reports what is wrong.
            Ok(None) | Err(_) => *kept = None,
        }
        Ok(folder)
    }

    fn fail(
        &self,
        job: &Job,
        schedule_state: &mut ScheduleState,
        problem: Problem,
        reporter: &TickReporter<'_>,
    ) {
        let problem = Problem { message: self.home.secrets.redact(&problem.message), ..problem };
        if let Some(failure) = schedule_state.fail(job, problem, self.home.now()) {
            reporter.failure(failure.told(&job.name));
        }
    }

    /// Saves the agenda, and has the executor look at it and at any new run.
    fn publish(&self, schedule_state: &ScheduleState, job: &Name) -> Result<(), Problem> {
        let runs = self.home.runs();
        schedule_state.save(&RealDisk, &runs, job).inspect(|()| handoff_store::wake(&RealDisk, &runs))
    }
}

fn time_limit(job: &Job) -> Duration {
    let inputs = job.inputs.values().map(|input| input.timeout());
    let models = job.models.iter().map(|model| model.budget().time);
    inputs.chain(models).map(|period| period.duration()).sum::<Duration>() + SPARE_TIME
}

fn interrupted() -> Problem {
    Problem::new(
        Code::Interrupted,
        "its planner was ended, or outlasted all its time limits. Nothing was sealed",
        "look in the system's log for a reboot, a kill or a lack of memory",
    )
}
