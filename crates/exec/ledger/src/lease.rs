//! Keeps an executor that pauses and wakes from sending on a claim that has passed to another host.
//!
//! A database's lock ends with its connection, while the process may live on. So an intent carries a lease,
//! and no other host takes the job until that has ended or the intent has its outcome. The sender asks the
//! kernel to kill it when the lease ends. Unlike a check of the clock, that also stops a process that is
//! frozen just before its request leaves.

use std::{any::Any, rc::Rc, time::Duration};

use nix::{
    sys::{
        signal::{SigEvent, SigevNotify, Signal},
        timer::{Expiration, Timer, TimerSetTimeFlags},
    },
    time::ClockId,
};

use crate::error::{LedgerError, Unavailable};

/// It never steps, and goes on while the machine is suspended.
const CLOCK: ClockId = ClockId::CLOCK_BOOTTIME;
/// The time allowed for making the intent durable. A send that started later might be killed halfway.
const START_WITHIN: Duration = Duration::from_secs(5);
/// A send may make several requests, each with the destination's time-out.
const EXTRA_TIME_MAX: Duration = Duration::from_secs(60);

/// The clock and the timer of a lease. A simulation has its own.
pub trait LeaseClock {
    /// The time since some fixed moment. It never steps.
    fn now(&self) -> Result<Duration, LedgerError>;

    /// Kills this process at that time, unless what it returns has been dropped.
    fn kill_at(&self, end: Duration) -> Result<Box<dyn Any>, LedgerError>;
}

pub struct Lease {
    clock: Rc<dyn LeaseClock>,
    /// Read before the intent leaves for the database, so the lease ends here no later than it does there.
    started_at: Duration,
    pub length: Duration,
}

impl Lease {
    pub(crate) fn begin(clock: Rc<dyn LeaseClock>, timeout: Duration) -> Result<Self, LedgerError> {
        let length = START_WITHIN + timeout + timeout.min(EXTRA_TIME_MAX);
        let started_at = clock.now()?;
        Ok(Self { clock, started_at, length })
    }

    /// This process is killed at the lease's end, unless the timer has been dropped.
    pub(crate) fn arm_kill_timer(&self) -> Result<Box<dyn Any>, LedgerError> {
        let age = self.clock.now()? - self.started_at;
        if age > START_WITHIN {
            return Err(Unavailable::IntentTooOld { age }.into());
        }
        self.clock.kill_at(self.started_at + self.length)
    }
}

pub(crate) struct KernelClock;

impl LeaseClock for KernelClock {
    fn now(&self) -> Result<Duration, LedgerError> {
        CLOCK.now().map(Duration::from).map_err(timer_error)
    }

    fn kill_at(&self, end: Duration) -> Result<Box<dyn Any>, LedgerError> {
        let kill = SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGKILL, si_value: 0 });
        let mut timer = Timer::new(CLOCK, kill).map_err(timer_error)?;
        timer
            .set(Expiration::OneShot(end.into()), TimerSetTimeFlags::TFD_TIMER_ABSTIME)
            .map_err(timer_error)?;
        Ok(Box::new(timer))
    }
}

fn timer_error(error: nix::Error) -> LedgerError {
    Unavailable::LeaseTimer(error).into()
}
