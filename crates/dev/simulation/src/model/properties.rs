//! What holds in every state, and the hard cases that some state must reach.
//!
//! None is an `eventually`, which Stateright can miss on a cycle. Progress is put as safety instead: an
//! executor that meets no fault is never deferred, and is in doubt only where no program could know.

use std::time::Duration;

use handoff_protocol::RecoveryStrategy;
use stateright::Property;

use super::{
    Protocol,
    state::{Ending, Folder, News, Phase, STEPS, State},
};

pub const NO_DUPLICATE: &str = "no step has two effects";

pub fn always() -> Vec<Property<Protocol>> {
    vec![
        Property::always(NO_DUPLICATE, |model: &Protocol, state: &State| {
            (0..model.steps).all(|step| state.effects_of(step).count() <= 1)
        }),
        Property::always("every request is on the durable record", |_, state: &State| {
            state.effects.iter().chain(&state.in_flight).all(|request| {
                let record = state.synced.step(STEPS[request.step]);
                record.is_done() || record.is_in_doubt()
            })
        }),
        Property::always(
            "a step that is recorded as done has its effect",
            |model: &Protocol, state: &State| {
                let is_done = |step: &usize| state.written.step(STEPS[*step]).is_done();
                (0..model.steps).filter(is_done).all(|step| state.effects_of(step).next().is_some())
            },
        ),
        Property::always(
            "published means that the run's own content is out",
            |model: &Protocol, state: &State| {
                ended(state, Ending::Published).is_none_or(|folder| {
                    (0..model.steps).all(|step| {
                        state.effects_of(step).any(|out| out.content == model.content(folder, step))
                    })
                })
            },
        ),
        Property::always("a refusal never hides the run's own doubt", |_, state: &State| {
            ended(state, Ending::Refused).is_none_or(|folder| {
                let mut doubts = state.written.steps().filter(|(_, record)| record.is_in_doubt());
                doubts.all(|(_, record)| record.intent.as_ref().is_none_or(|intent| intent.by != folder.id()))
            })
        }),
        Property::always(
            "a rejected run starts no step, from any copy once it is on record",
            |_, state: &State| {
                state.running().all(|executor| {
                    let is_recorded = state.written.refusal(executor.folder.id()).is_some();
                    let is_stopped =
                        is_recorded || (executor.folder == Folder::Original && state.is_rejected);
                    !is_stopped || !matches!(executor.phase, Phase::Sending(task) if !task.is_settling)
                })
            },
        ),
        Property::always("an executor that meets no fault finishes, if any could", |model, state: &State| {
            match state.news {
                Some(News::Ended { ending: Ending::Deferred, met_fault, .. }) => met_fault,
                Some(News::Ended { ending: Ending::InDoubt, met_fault, .. }) => {
                    met_fault || needs_a_person(model, state)
                }
                _ => true,
            }
        }),
    ]
}

pub fn sometimes(class: RecoveryStrategy) -> Vec<Property<Protocol>> {
    let mut cases = vec![
        Property::sometimes("an executor is locked out", |_, state: &State| {
            state.news == Some(News::LockedOut)
        }),
        Property::sometimes("a crash falls between an effect and its record", |_, state: &State| {
            state.news == Some(News::CrashedMidAttempt) && !state.effects.is_empty()
        }),
        Property::sometimes("a copy publishes after an earlier attempt", |_, state: &State| {
            ended(state, Ending::Published) == Some(Folder::Copy) && state.written.step(STEPS[0]).attempts > 1
        }),
        Property::sometimes("a rejection stops a copy that lacks it", |_, state: &State| {
            ended(state, Ending::Refused) == Some(Folder::Copy)
                && !state.is_repair_sealed
                && !state.is_later
                && state.written.holder().is_none()
        }),
        Property::sometimes("a second plan is refused", |_, state: &State| {
            ended(state, Ending::Refused) == Some(Folder::SecondPlan) && !state.is_later
        }),
        Property::sometimes("a repair publishes after an earlier attempt", |_, state: &State| {
            ended(state, Ending::Published) == Some(Folder::Repair)
                && state.written.step(STEPS[0]).attempts > 1
        }),
        Property::sometimes("an operator finds the effect", |_, state: &State| {
            state.news == Some(News::Resolved { done: true })
        }),
        Property::sometimes("an operator finds no effect", |_, state: &State| {
            state.news == Some(News::Resolved { done: false })
        }),
    ];
    if class != RecoveryStrategy::Blind {
        cases.push(Property::sometimes("a repair settles another run's attempt", |_, state: &State| {
            state.running().any(|executor| {
                matches!(executor.phase, Phase::Deciding(task) if task.of != Folder::Repair)
                    && executor.folder == Folder::Repair
            })
        }));
    }
    if let RecoveryStrategy::Keyed { .. } = class {
        cases.push(Property::sometimes("the receiver drops a repeat", |_, state: &State| {
            state.news == Some(News::RepeatDropped)
        }));
    }
    if let RecoveryStrategy::Searchable { .. } = class {
        cases.push(Property::sometimes("a search finds the effect", |_, state: &State| {
            state.news == Some(News::FoundBySearch)
        }));
        cases.push(Property::sometimes("a search misses a request in flight", |_, state: &State| {
            state.news == Some(News::AbsentWhileInFlight)
        }));
    }
    if class == RecoveryStrategy::Blind || forgets_keys(class) {
        cases.push(Property::sometimes(
            "a run is in doubt for want of any way to know",
            |_, state: &State| {
                matches!(state.news, Some(News::Ended { ending: Ending::InDoubt, met_fault: false, .. }))
            },
        ));
    }
    cases
}

pub fn forgets_keys(class: RecoveryStrategy) -> bool {
    matches!(class, RecoveryStrategy::Keyed { remembers, .. } if remembers != Duration::MAX)
}

fn needs_a_person(model: &Protocol, state: &State) -> bool {
    let is_old = |step: &str| state.written.step(step).doubt().is_some_and(|doubt| doubt.first < state.now());
    model.class == RecoveryStrategy::Blind
        || (forgets_keys(model.class) && state.written.first_doubt().is_some_and(|step| is_old(step)))
}

fn ended(state: &State, wanted: Ending) -> Option<Folder> {
    match state.news {
        Some(News::Ended { folder, ending, .. }) if ending == wanted => Some(folder),
        _ => None,
    }
}
