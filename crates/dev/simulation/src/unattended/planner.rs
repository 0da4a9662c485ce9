//! A planner with no model. It keeps the real agenda, asks the real `RunHistory` what has been seen, and seals.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};
use handoff_scheduler::ScheduleState;
use handoff_schemas::{
    Code, Problem, RunId, Slot,
    check::Inputs,
    decision::{Action, Choice},
    job::Job,
    json,
    plan::{JOB_FILE, PLAN_FILE, Plan, PlannedInput, TRANSCRIPT_FILE, artifact_file, input_file},
};
use handoff_status::World;
use handoff_store::{JobRuns, Pause, RunHistory};

use super::{
    Case, Flaw,
    job_file::{Condition, FEED, JOB, TEXT, name},
    machine::{Outage, folder},
    process::Process,
};

/// How long an attempt may take. One that is killed is not overdue before then.
const TIME_LIMIT: TimeDelta = TimeDelta::minutes(5);
/// A feed shows its newest few items.
const FEED_LENGTH: u32 = 4;

#[derive(Default)]
pub struct Feed {
    /// The items are numbered from zero.
    count: u32,
    editions: u32,
    /// What counted as seen when the run before was planned.
    old_view: BTreeSet<String>,
}

/// The items that a text is about.
pub fn items_in(body: &str) -> impl Iterator<Item = &str> {
    body.split([' ', '.']).filter(|word| word.starts_with("item"))
}

impl Process<'_> {
    /// `planner tick`.
    pub fn plan_what_is_owed(&self) -> Result<(), Problem> {
        let job = self.machine.job_file.borrow().read();
        // The planner ticks only for the files that it finds.
        if self.machine.settings().condition == Condition::Missing {
            return Ok(());
        }
        let runs = JobRuns::lock(self, &self.runs(), &name(JOB))?;
        let mut schedule_state = ScheduleState::load(self, &self.runs(), &name(JOB))?;
        let before = schedule_state.clone();
        schedule_state.unusable = job.as_ref().err().cloned();
        if let Ok(job) = job {
            self.catch_up(&job, &runs, &mut schedule_state)?;
        }
        if schedule_state == before { Ok(()) } else { schedule_state.save(self, &self.runs(), &name(JOB)) }
    }

    fn catch_up(
        &self,
        job: &Job,
        runs: &JobRuns<'_>,
        schedule_state: &mut ScheduleState,
    ) -> Result<(), Problem> {
        let now = self.machine.clock.now();
        if Pause::on(self, &self.runs(), &job.name)?.is_some() {
            return Ok(());
        }
        if !schedule_state.knows(job) {
            self.machine.diary.borrow_mut().agenda_begun = Some(now);
        }
        match schedule_state.slot_in_progress() {
            Some(slot) if self.has_run(runs, slot)? => schedule_state.mark_planned(slot),
            Some(_) => {
                schedule_state.fail(job, Problem::new(Code::Interrupted, "it was ended", "look"), now);
            }
            None => {}
        }
        while let Some(slot) = schedule_state.advance(job, now) {
            if self.has_run(runs, slot)? {
                schedule_state.mark_planned(slot);
                continue;
            }
            schedule_state.begin(slot, now + TIME_LIMIT);
            self.machine.diary.borrow_mut().planning_limits.push(now + TIME_LIMIT);
            schedule_state.save(self, &self.runs(), &job.name)?;
            match self.plan(job, runs, Slot::at(slot)) {
                Ok(()) => schedule_state.mark_planned(slot),
                Err(problem) => {
                    self.machine.meet(Case::PlanningFailed, &problem);
                    schedule_state.fail(job, problem, now);
                }
            }
            schedule_state.save(self, &self.runs(), &job.name)?;
        }
        Ok(())
    }

    /// `planner plan --slot`.
    pub fn plan_by_hand(&self, slot: Slot) -> Result<(), Problem> {
        let job = self.machine.job_file.borrow().read()?;
        let runs = JobRuns::lock(self, &self.runs(), &job.name)?;
        if self.has_run(&runs, slot.time())? { Ok(()) } else { self.plan(&job, &runs, slot) }
    }

    /// `planner repair`, which keeps the items. It keeps the text too, or has it written again.
    pub fn repair(&self, run: RunId, keeps_text: bool) -> Result<(), Problem> {
        let machine = self.machine;
        let job = machine.job_file.borrow().read()?;
        let runs = JobRuns::lock(self, &self.runs(), &job.name)?;
        let kept = machine.volume.bytes(&folder(run).join(artifact_file(&name(TEXT))));
        let kept = String::from_utf8_lossy(&kept).into_owned();
        let items: Vec<_> = items_in(&kept).map(str::to_owned).collect();
        let Some(repair) = run.next().filter(|_| !items.is_empty()) else { return Ok(()) };
        let body = if keeps_text { kept } else { self.write_about(&items) };
        machine.count(Case::Repaired);
        self.seal(&job, &runs, repair, items, Some(body))
    }

    fn past(&self) -> RunHistory<'_> {
        RunHistory::of(self, &self.runs(), &name(JOB), self.machine.clock.now())
    }

    fn has_run(&self, runs: &JobRuns<'_>, slot: DateTime<Utc>) -> Result<bool, Problem> {
        let slot = Slot::at(slot);
        Ok(runs.holds(RunId::first(slot))? || self.past().pruned_slots()?.contains(&slot))
    }

    fn plan(&self, job: &Job, runs: &JobRuns<'_>, slot: Slot) -> Result<(), Problem> {
        let machine = self.machine;
        if machine.is_out(Outage::Model) {
            return Err(Problem::new(Code::ModelFailed, "the model does not answer", "try again"));
        }
        let summaries = self.past().summaries_cached()?;
        let others = summaries.iter().filter(|summary| summary.run.slot != slot);
        let mut seen: BTreeSet<_> =
            others.flat_map(|one| one.reserved_items()).map(|(_, id)| id.clone()).collect();
        let old_view = std::mem::replace(&mut machine.feed.borrow_mut().old_view, seen.clone());
        let has_old_view = machine.dice.fault_one_in(8) && old_view != seen;
        if has_old_view {
            machine.meet(Case::OldViewOfRuns, "");
            seen = old_view;
        }

        let count = machine.feed.borrow().count + u32::from(!machine.dice.fault_one_in(6));
        machine.feed.borrow_mut().count = count;
        let feed = (count.saturating_sub(FEED_LENGTH)..count).map(|number| format!("item{number}"));
        let mut items: Vec<_> = feed.filter(|item| !seen.contains(item)).collect();
        let body = (!items.is_empty()).then(|| self.write_about(&items));
        if has_old_view && machine.has_flaw(Flaw::ItemsNotSealed) {
            items.clear();
        }
        self.seal(job, runs, RunId::first(slot), items, body)
    }

    fn write_about(&self, items: &[String]) -> String {
        let mut feed = self.machine.feed.borrow_mut();
        feed.editions += 1;
        format!("Edition {} has {}.", feed.editions, items.join(" "))
    }

    /// A run with no body is a skip.
    fn seal(
        &self,
        job: &Job,
        runs: &JobRuns<'_>,
        run: RunId,
        items: Vec<String>,
        body: Option<String>,
    ) -> Result<(), Problem> {
        let machine = self.machine;
        let feed = name(FEED);
        let shown = json::line(&items);
        let action = if body.is_some() { Action::Act } else { Action::Skip };
        let choice = Choice { action: Some(action), ..Choice::default() };
        let inputs = Inputs::from([(feed.clone(), shown.clone())]);
        let decision = choice.resolve(job, &inputs).expect("the job leaves no choice");
        let input = PlannedInput {
            file: Some(input_file(&feed)),
            item_ids: items,
            ..PlannedInput::new(feed.clone())
        };
        let plan = Plan::new(job, run, machine.clock.now(), vec![input], decision);
        let plan_text = json::pretty(&plan);
        machine.note_plan(&plan, &plan_text);

        let mut draft = runs.draft(run)?;
        draft.append(JOB_FILE, &job.source)?;
        draft.append(&input_file(&feed), shown.as_bytes())?;
        draft.append(PLAN_FILE, plan_text.as_bytes())?;
        draft.append(TRANSCRIPT_FILE, &[])?;
        if let Some(body) = &body {
            draft.append(&artifact_file(&name(TEXT)), body.as_bytes())?;
        }
        draft.seal()?;
        machine.meet(Case::RunSealed, format_args!("{run}: {}", body.as_deref().unwrap_or("a skip")));
        Ok(())
    }
}
