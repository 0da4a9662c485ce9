//! Stands between a sender and the one request that has an effect, and makes it go wrong once.

use std::sync::{
    Mutex, MutexGuard,
    atomic::{AtomicBool, Ordering},
};

use crate::wait_until;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The service's own answer to something that it will never take.
    Refusal,
    /// The service's own answer to too many requests. Where it can name a wait, that is an hour.
    RateLimit,
    /// A proxy's cheerful page, and no effect.
    Impostor,
    /// The effect happens, and the connection closes without a word.
    LostReply,
    /// The connection closes, and the effect waits for [`Gate::land`].
    SlowLanding,
    /// Nothing happens until [`Gate::release`], and then the connection closes.
    StallBefore,
    /// The same, once the effect has happened.
    StallAfter,
}

#[derive(Default)]
pub struct Gate {
    fault: Mutex<Option<Fault>>,
    held: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    is_stalled: AtomicBool,
}

pub(crate) enum Passage<Answer> {
    Answered(Answer),
    /// The receiver answers this fault in its own words.
    Faked(Fault),
    Silent,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no panic in a receiver")
}

impl Gate {
    /// Applies to the next request that would have an effect.
    pub fn arm(&self, fault: Fault) {
        *lock(&self.fault) = Some(fault);
    }

    pub fn has_fired(&self) -> bool {
        lock(&self.fault).is_none()
    }

    pub fn land(&self) {
        // The lock is kept, so that on a slow machine no search overtakes the landing.
        let mut held = lock(&self.held);
        held.take().expect("a request is on its way")();
    }

    pub fn is_stalled(&self) -> bool {
        self.is_stalled.load(Ordering::SeqCst)
    }

    pub fn release(&self) {
        self.is_stalled.store(false, Ordering::SeqCst);
    }

    pub(crate) fn wait_for_landing(&self) {
        drop(lock(&self.held));
    }

    pub(crate) fn pass<Answer>(&self, act: impl FnOnce() -> Answer + Send + 'static) -> Passage<Answer> {
        let Some(fault) = lock(&self.fault).take() else { return Passage::Answered(act()) };
        match fault {
            Fault::Refusal | Fault::RateLimit | Fault::Impostor => return Passage::Faked(fault),
            Fault::LostReply | Fault::StallAfter => drop(act()),
            Fault::SlowLanding => *lock(&self.held) = Some(Box::new(|| drop(act()))),
            Fault::StallBefore => {}
        }
        if matches!(fault, Fault::StallBefore | Fault::StallAfter) {
            self.is_stalled.store(true, Ordering::SeqCst);
            wait_until("the gate is released", || !self.is_stalled());
        }
        Passage::Silent
    }
}
