//! An executor's loop, cut at each point where it can crash or be overtaken.
//!
//! Every choice is the real protocol's. This file only carries the choices out.

use std::sync::Arc;

use handoff_protocol::{
    Admission, Attempted, Finding, RunFacts, StepAction, StepFacts, StepState, admit, decide,
};
use handoff_schemas::{
    Code, FORMAT, Problem,
    journal::{Event, Intent, Outcome, Record, Witness},
};

use super::{
    Fate, Protocol,
    state::{Ending, Executor, Folder, News, Phase, Request, STEPS, State, Task, digest},
};
use crate::Flaw;

/// One executor's move, made on a copy of the state.
pub struct Move<'a> {
    pub model: &'a Protocol,
    pub state: &'a mut State,
    pub executor: &'a mut Executor,
}

pub enum Progress {
    GoesOn,
    /// It is waiting for requests to land.
    Blocked,
    Ends(Ending),
}

impl Move<'_> {
    /// Any move but a send.
    pub fn advance(&mut self) -> Progress {
        if std::mem::take(&mut self.executor.must_sync) {
            self.model.sync(self.state);
            return Progress::GoesOn;
        }
        match self.executor.phase.clone() {
            Phase::Admitting => self.admit(),
            Phase::Deciding(task) => self.decide(task),
            Phase::Sending(_) => Progress::Blocked,
            Phase::Recording(mut task, outcome) => {
                let is_refused = matches!(outcome, Outcome::Failed { .. });
                task.facts.note_attempt(if is_refused { Attempted::Refused } else { Attempted::Otherwise });
                self.append(Event::Outcome { step: STEPS[task.step].into(), outcome });
                self.enter(Phase::Deciding(task))
            }
        }
    }

    pub fn send(&mut self, task: Task, fate: Fate) -> Progress {
        let request = self.model.request(self.state, task);
        match fate {
            Fate::Answered => self.model.land(self.state, request),
            Fate::Slow => self.state.in_flight.push(request),
            Fate::RateLimited | Fate::Rejected | Fate::Lost => {}
        }
        let outcome = match fate {
            Fate::Answered => Outcome::Done { url: None },
            Fate::Rejected => Outcome::Failed { problem: problem(Code::SendFailed) },
            Fate::Lost | Fate::Slow if self.model.flaw != Some(Flaw::TimeoutReadAsFailure) => {
                Outcome::maybe_sent("")
            }
            Fate::RateLimited | Fate::Lost | Fate::Slow => Outcome::not_sent(problem(Code::Unavailable)),
        };
        self.executor.met_fault |= fate != Fate::Answered;
        self.enter(Phase::Recording(task, outcome))
    }

    fn admit(&mut self) -> Progress {
        let folder = self.executor.folder;
        let view = self.executor.view.clone();
        let task = |step, of, is_settling| Task { step, of, is_settling, facts: StepFacts::default() };
        let refusal = |code| Event::Refused { of: folder.id(), problem: problem(code) };
        match admit(&view, &self.run_facts()) {
            Admission::Finished => Progress::Ends(Ending::Published),
            Admission::Settle { step } => {
                let sender = view.step(&step).intent.as_ref().map(|intent| intent.by);
                let of = Folder::ALL.into_iter().find(|folder| Some(folder.id()) == sender);
                let step = STEPS.iter().position(|name| **name == *step);
                self.decide(task(step.expect("a known step"), of.expect("a known run"), true))
            }
            Admission::Act => self.decide(task(0, folder, false)),
            Admission::TakeOver => self.append(Event::TookOver { by: folder.id() }),
            Admission::Replaced if view.refusal(folder.id()).is_none() => {
                self.append(refusal(Code::Replaced))
            }
            Admission::Rejected => self.append(refusal(Code::Rejected)),
            Admission::Expired => self.append(refusal(Code::Expired)),
            Admission::Replaced | Admission::AlreadyRefused | Admission::ChangesFinished { .. } => {
                Progress::Ends(Ending::Refused)
            }
            other @ (Admission::Invalid
            | Admission::NothingToDo
            | Admission::Stale
            | Admission::Waiting
            | Admission::Failed
            | Admission::AlreadySent) => {
                unreachable!("no fact in the model leads to {other:?}")
            }
        }
    }

    fn run_facts(&self) -> RunFacts {
        let folder = self.executor.folder;
        let step = |step: usize| (STEPS[step].into(), digest(self.model.content(folder, step)));
        RunFacts {
            id: folder.id(),
            steps: (0..self.model.steps).map(step).collect(),
            is_valid: true,
            is_repaired: folder == Folder::Original && self.state.is_repair_sealed,
            is_expired: folder != Folder::Repair && self.state.is_later,
            is_overtaken: false,
            is_rejected: folder == Folder::Original && self.state.is_rejected,
            awaits_review: false,
            has_failed: false,
            repeats_items: false,
        }
    }

    fn decide(&mut self, mut task: Task) -> Progress {
        let name = STEPS[task.step];
        let record = self.executor.view.step(STEPS[task.step]);
        if task.is_settling && !record.is_in_doubt() {
            return self.admit_again();
        }
        let step_state = record.state_for(task.of.id());
        match decide(step_state, self.model.class, task.facts, self.state.now()) {
            StepAction::Nothing if step_state == StepState::Failed => Progress::Ends(Ending::Failed),
            StepAction::Nothing if task.step + 1 == self.model.steps => Progress::Ends(Ending::Published),
            StepAction::Nothing => {
                self.decide(Task { step: task.step + 1, facts: StepFacts::default(), ..task })
            }
            StepAction::Send => {
                self.append(Event::Intent { step: name.into(), intent: self.intent(task) });
                self.enter(Phase::Sending(task))
            }
            StepAction::Wait(_) if self.must_wait() => Progress::Blocked,
            StepAction::Wait(_) => {
                task.facts.note_wait();
                self.enter(Phase::Deciding(task))
            }
            StepAction::Search => {
                task.facts.finding = Some(self.search(task));
                self.enter(Phase::Deciding(task))
            }
            StepAction::Settle { done } => {
                self.append(Event::Settled { step: name.into(), by: Witness::Search, done, url: None });
                self.enter(Phase::Deciding(task))
            }
            StepAction::Defer => Progress::Ends(Ending::Deferred),
            StepAction::InDoubt => Progress::Ends(Ending::InDoubt),
        }
    }

    fn admit_again(&mut self) -> Progress {
        self.executor.phase = Phase::Admitting;
        self.admit()
    }

    fn must_wait(&self) -> bool {
        !self.state.in_flight.is_empty() && self.model.flaw != Some(Flaw::AbsenceTrustedAtOnce)
    }

    fn search(&mut self, task: Task) -> Finding {
        let content = self.model.content(task.of, task.step);
        let is_ours = |request: &Request| (request.step, request.content) == (task.step, content);
        if self.state.effects.iter().any(is_ours) {
            self.state.news = Some(News::FoundBySearch);
            return Finding::Present;
        }
        self.state.news = self.state.in_flight.iter().any(is_ours).then_some(News::AbsentWhileInFlight);
        Finding::Absent
    }

    fn intent(&self, task: Task) -> Intent {
        let content = digest(self.model.content(task.of, task.step));
        let to = "receiver".parse().expect("a valid name");
        Intent { by: task.of.id(), key: digest(0), to, identity: digest(0), content, sent: content }
    }

    /// Writes at the length that this executor knows, as the real ledger does.
    fn append(&mut self, event: Event) -> Progress {
        let record = Record { format: FORMAT, seq: 0, at: self.state.now(), event };
        Arc::make_mut(&mut self.executor.view).apply(&record);
        self.state.written = self.executor.view.clone();
        self.executor.must_sync = true;
        Progress::GoesOn
    }

    fn enter(&mut self, phase: Phase) -> Progress {
        self.executor.phase = phase;
        Progress::GoesOn
    }
}

fn problem(code: Code) -> Problem {
    Problem::new(code, "", "")
}
