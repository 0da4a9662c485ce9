//! Every interleaving of two executors, an operator and a receiver on one slot, within small bounds.
//!
//! The choices are made by the real `admit`, `decide` and `SlotState`. The ledger is two values, written
//! and synced, and time is two instants, days apart. It assumes that a wait outlasts any request in flight,
//! that days do not pass between a decision to send and the request's landing, and an honest operator.
//! Clocks that jump, torn files and lost ledgers are left to the seeded simulation.

mod executor;
mod properties;
mod state;

use std::sync::Arc;

use executor::{Move, Progress};
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    FORMAT,
    journal::{Event, Record, Witness},
};
pub use properties::NO_DUPLICATE;
use state::{Executor, Folder, News, Phase, Request, STEPS, State, Task};
use stateright::{Model, Property};

use crate::Flaw;

#[derive(Clone, Copy, Debug)]
pub struct Protocol {
    pub class: RecoveryStrategy,
    /// One or two.
    pub steps: usize,
    /// How many times an executor takes the lock.
    pub starts_max: u8,
    /// Crashes, power cuts and requests that get no good answer, together.
    pub faults_max: u8,
    pub flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Start(Folder),
    Advance(usize),
    Send(usize, Fate),
    Crash(usize),
    CutPower,
    Land(usize),
    SealRepair,
    Reject,
    LetDaysPass,
    Resolve,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Answered,
    RateLimited,
    Rejected,
    /// It times out, and never lands.
    Lost,
    /// It times out, and lands at any later point. At once, that is a lost reply.
    Slow,
}

impl Model for Protocol {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let may_fail = state.faults < self.faults_max;
        for (index, executor) in state.executors.iter().enumerate() {
            match executor {
                None => continue,
                Some(Executor { phase: Phase::Sending(_), must_sync: false, .. }) => {
                    let faults = [Fate::RateLimited, Fate::Rejected, Fate::Lost, Fate::Slow];
                    let fates = faults.into_iter().filter(|_| may_fail).chain([Fate::Answered]);
                    actions.extend(fates.map(|fate| Action::Send(index, fate)));
                }
                Some(_) => actions.push(Action::Advance(index)),
            }
            actions.extend(may_fail.then_some(Action::Crash(index)));
        }
        actions.extend(may_fail.then_some(Action::CutPower));
        actions.extend((0..state.in_flight.len()).map(Action::Land));
        if state.starts < self.starts_max {
            let exists = |folder: &Folder| match folder {
                Folder::Original | Folder::SecondPlan => true,
                // Until then, a copy is no different from the original.
                Folder::Copy => state.is_repair_sealed || state.is_rejected,
                Folder::Repair => state.is_repair_sealed,
            };
            // An executor reads the verdicts as it starts, so one that comes later is like one for the next.
            actions
                .extend((!state.is_rejected && state.running().next().is_none()).then_some(Action::Reject));
            actions.extend(Folder::ALL.into_iter().filter(exists).map(Action::Start));
        }
        actions.extend((!state.is_repair_sealed).then_some(Action::SealRepair));
        if state.in_flight.is_empty() {
            let is_sending = state.running().any(|executor| matches!(executor.phase, Phase::Sending(_)));
            actions.extend((!state.is_later && !is_sending).then_some(Action::LetDaysPass));
            actions.extend(state.running().next().is_none().then_some(Action::Resolve));
        }
    }

    fn next_state(&self, last: &State, action: Action) -> Option<State> {
        let mut state = State { news: None, ..last.clone() };
        match action {
            Action::Start(folder) => self.start(&mut state, folder)?,
            Action::Advance(index) => self.make_move(&mut state, index, |turn| Some(turn.advance()))?,
            Action::Send(index, fate) => {
                state.faults += u8::from(fate != Fate::Answered);
                self.make_move(&mut state, index, |turn| match turn.executor.phase {
                    Phase::Sending(task) => Some(turn.send(task, fate)),
                    _ => None,
                })?;
            }
            Action::Crash(index) => {
                let is_mid_attempt = matches!(state.executors[index].take()?.phase, Phase::Recording(..));
                state.news = is_mid_attempt.then_some(News::CrashedMidAttempt);
                state.faults += 1;
            }
            Action::CutPower => {
                state.executors = [None, None];
                state.written = state.synced.clone();
                state.faults += 1;
            }
            Action::Land(index) => {
                let request = state.in_flight.remove(index);
                self.land(&mut state, request);
            }
            Action::SealRepair => state.is_repair_sealed = true,
            Action::Reject => state.is_rejected = true,
            Action::LetDaysPass => state.is_later = true,
            Action::Resolve => self.resolve(&mut state)?,
        }
        Some(state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        properties::always().into_iter().chain(properties::sometimes(self.class)).collect()
    }
}

impl Protocol {
    fn start(&self, state: &mut State, folder: Folder) -> Option<()> {
        let free = state.executors.iter().position(Option::is_none)?;
        if state.running().next().is_some() && self.flaw != Some(Flaw::NoLock) {
            state.news = Some(News::LockedOut);
            return Some(());
        }
        // Taking the lock syncs whatever a dead executor left.
        self.sync(state);
        let view = state.written.clone();
        state.executors[free] =
            Some(Executor { folder, view, phase: Phase::Admitting, must_sync: false, met_fault: false });
        state.starts += 1;
        Some(())
    }

    fn make_move(
        &self,
        state: &mut State,
        index: usize,
        make: impl FnOnce(&mut Move<'_>) -> Option<Progress>,
    ) -> Option<()> {
        let mut executor = state.executors[index].take()?;
        match make(&mut Move { model: self, state, executor: &mut executor })? {
            Progress::Blocked => return None,
            Progress::GoesOn => state.executors[index] = Some(executor),
            Progress::Ends(ending) => {
                state.news =
                    Some(News::Ended { folder: executor.folder, ending, met_fault: executor.met_fault });
            }
        }
        Some(())
    }

    fn resolve(&self, state: &mut State) -> Option<()> {
        let step = state.written.first_doubt()?.to_string();
        let done = state.effects.iter().any(|effect| STEPS[effect.step] == step);
        let event = Event::Settled { step, by: Witness::Operator, done, url: None };
        let record = Record { format: FORMAT, seq: 0, at: state.now(), event };
        Arc::make_mut(&mut state.written).apply(&record);
        self.sync(state);
        state.news = Some(News::Resolved { done });
        Some(())
    }

    fn sync(&self, state: &mut State) {
        if self.flaw != Some(Flaw::NoSyncBeforeSend) {
            state.synced = state.written.clone();
        }
    }

    fn content(&self, folder: Folder, step: usize) -> u8 {
        folder.content(step + 1 == self.steps)
    }

    fn request(&self, state: &State, task: Task) -> Request {
        Request { step: task.step, content: self.content(task.of, task.step), is_later: state.is_later }
    }

    fn land(&self, state: &mut State, request: Request) {
        let is_remembered =
            |effect: &Request| effect.is_later == request.is_later || !properties::forgets_keys(self.class);
        if matches!(self.class, RecoveryStrategy::Keyed { .. })
            && state.effects_of(request.step).any(is_remembered)
        {
            state.news = Some(News::RepeatDropped);
        } else {
            state.effects.push(request);
        }
    }
}
