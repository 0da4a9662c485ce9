//! A planner with no model. It keeps the real agenda, asks the real `RunHistory` what has been seen, and seals.

use chrono::{DateTime, TimeDelta, Utc};
use handoff_scheduler::ScheduleState;
use handoff_schemas::{
    Code, Name, Problem, RunId, Slot,
    check::Inputs,
    decision::{Action, Choice, StepChoice},
    job::Job,
    json,
    plan::{
        AlreadyDone, JOB_FILE, PLAN_FILE, PlannedInput, StoredPlan, TRANSCRIPT_FILE, artifact_file,
        input_file, unwritten_file,
    },
};
use handoff_status::World;
use handoff_store::{JobRuns, Pause, RunHistory, SeenItems};

use super::{
    Case, Flaw,
    job_file::{Condition, FEED, FEED_LENGTH, ITEM, JOB, Shape, name},
    machine::{Outage, folder},
    process::Process,
};

/// How long an attempt may take. One that is killed is not overdue before then.
const TIME_LIMIT: TimeDelta = TimeDelta::minutes(5);

#[derive(Default)]
pub struct Feed {
    /// The items are numbered from zero.
    count: u32,
    editions: u32,
    /// What counted as seen when the run before was planned.
    old_view: SeenItems,
}

/// What a run is made from.
struct Offer {
    items: Vec<String>,
    seen: SeenItems,
    seals_ids: bool,
    /// The run whose texts are kept.
    keeps: Option<RunId>,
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
        let shown = machine.volume.bytes(&folder(run).join(input_file(&name(FEED))));
        let items: Vec<String> = json::read(&shown).unwrap_or_default();
        let Some(repair) = run.next().filter(|_| !items.is_empty()) else { return Ok(()) };
        let offer = Offer {
            items,
            seen: self.seen(&job, run.slot)?,
            seals_ids: true,
            keeps: keeps_text.then_some(run),
        };
        machine.count(Case::Repaired);
        self.seal(&job, &runs, repair, &offer)
    }

    fn seen(&self, job: &Job, slot: Slot) -> Result<SeenItems, Problem> {
        let mut others = self.past().summaries_cached()?;
        others.retain(|summary| summary.run.slot != slot);
        Ok(SeenItems::of(job, &others))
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
        let mut seen = self.seen(job, slot)?;
        let old_view = std::mem::replace(&mut machine.feed.borrow_mut().old_view, seen.clone());
        let has_old_view = machine.dice.fault_one_in(8) && old_view != seen;
        if has_old_view {
            machine.meet(Case::OldViewOfRuns, "");
            seen = old_view;
        }

        let is_each = machine.settings().shape == Shape::Each;
        let fresh = u32::from(!machine.dice.fault_one_in(6)) + u32::from(is_each && machine.dice.one_in(3));
        let count = machine.feed.borrow().count + fresh;
        machine.feed.borrow_mut().count = count;
        let feed = (count.saturating_sub(FEED_LENGTH)..count).map(|number| format!("item{number}"));
        let items = feed
            .filter(|item| seen.reserved.get(FEED).is_none_or(|reserved| !reserved.contains(item)))
            .collect();
        let flaw = if is_each { Flaw::ItemsOfStepsNotSealed } else { Flaw::ItemsNotSealed };
        let seals_ids = !(has_old_view && machine.has_flaw(flaw));
        self.seal(job, runs, RunId::first(slot), &Offer { items, seen, seals_ids, keeps: None })
    }

    /// With `each`, every step for every item that it has not acted on.
    fn choose(&self, job: &Job, offer: &Offer) -> (Choice, AlreadyDone) {
        let action = if offer.items.is_empty() { Action::Skip } else { Action::Act };
        let (mut choice, mut done) =
            (Choice { action: Some(action), ..Choice::default() }, AlreadyDone::new());
        for step in job.steps.iter().filter(|_| job.has_each()) {
            for item in &offer.items {
                if offer.seen.has_acted(&name(FEED), item, &step.id) {
                    self.machine.count(Case::ItemOfferedForOtherSteps);
                    done.entry(step.id.clone()).or_default().push(item.as_str().into());
                } else {
                    let params = [(name(ITEM), item.as_str().into())].into();
                    choice.steps.push(StepChoice { id: step.id.clone(), to: None, send: None, params });
                }
            }
        }
        (choice, done)
    }

    /// `None` for an item that the model cannot answer.
    fn write_text(&self, text: &Name, offer: &Offer) -> Option<String> {
        let machine = self.machine;
        let kept = offer.keeps.map(|run| machine.volume.bytes(&folder(run).join(artifact_file(text))));
        if let Some(kept) = kept.filter(|kept| !kept.is_empty()) {
            return Some(String::from_utf8_lossy(&kept).into_owned());
        }
        if let Some(item) = text.item() {
            if offer.seen.has_failed(&name(FEED), item) {
                machine.count(Case::ItemOfferedAgain);
            }
            if machine.dice.fault_one_in(8) {
                machine.meet(Case::TextUnwritten, text);
                return None;
            }
        }
        let mut feed = machine.feed.borrow_mut();
        feed.editions += 1;
        Some(format!(
            "Edition {} has {}.",
            feed.editions,
            text.item().map_or_else(|| offer.items.join(" "), str::to_owned)
        ))
    }

    /// A run with no items is a skip.
    fn seal(&self, job: &Job, runs: &JobRuns<'_>, run: RunId, offer: &Offer) -> Result<(), Problem> {
        let machine = self.machine;
        let feed = name(FEED);
        let inputs = Inputs::from([(feed.clone(), json::line(&offer.items))]);
        let (choice, done) = self.choose(job, offer);
        let decision = choice.resolve(job, &inputs).expect("the choice is within the job");
        let item_ids = if offer.seals_ids { offer.items.clone() } else { Vec::new() };
        let input =
            PlannedInput { file: Some(input_file(&feed)), item_ids, ..PlannedInput::new(feed.clone()) };
        let plan = StoredPlan::new(job, run, machine.clock.now(), vec![input], decision)
            .completed(job, &inputs, done);
        let plan_text = json::pretty(&plan);
        let texts: Vec<_> =
            plan.decision.content.keys().map(|text| (text, self.write_text(text, offer))).collect();
        machine.note_plan(&plan, &plan_text, |sent| {
            texts.iter().any(|(text, body)| *text == sent && body.is_some())
        });

        let mut draft = runs.draft(run)?;
        draft.append(JOB_FILE, &job.source)?;
        draft.append(&input_file(&feed), inputs[0].as_bytes())?;
        draft.append(PLAN_FILE, plan_text.as_bytes())?;
        draft.append(TRANSCRIPT_FILE, &[])?;
        for (text, body) in &texts {
            match body {
                Some(body) => draft.append(&artifact_file(text), body.as_bytes())?,
                None => draft.append(&unwritten_file(text), b"the model gave no answer")?,
            }
        }
        draft.seal()?;
        let bodies: Vec<_> = texts.iter().map(|(_, body)| body).collect();
        machine.meet(Case::RunSealed, format_args!("{run}: {bodies:?}"));
        Ok(())
    }
}
