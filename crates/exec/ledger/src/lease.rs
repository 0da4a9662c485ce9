//! Keeps an executor that pauses and wakes from sending on a claim that has passed to another host.
//!
//! A database's lock ends with its connection, while the process may live on. So an intent carries a lease,
//! and no other host takes the job until that has ended or the intent has its outcome. The sender asks the
//! kernel to kill it when the lease ends. Unlike a check of the clock, that also stops a process that is
//! frozen just before its request leaves.

use std::{any::Any, rc::Rc, time::Duration};

use handoff_schemas::{Code, Problem};
use nix::{
    sys::{
        signal::{SigEvent, SigevNotify, Signal},
        timer::{Expiration, Timer, TimerSetTimeFlags},
    },
    time::ClockId,
};

/// It never steps, and goes on while the machine is suspended.
const CLOCK: ClockId = ClockId::CLOCK_BOOTTIME;
/// For making the intent durable. A send that would start later might be cut short.
const START_WITHIN: Duration = Duration::from_secs(5);
/// A send may make several requests, each with the destination's time-out.
const EXTRA_MAX: Duration = Duration::from_secs(60);

/// The kernel's part in a lease.
pub trait LeaseClock {
    /// The time since some fixed moment. It never steps.
    fn now(&self) -> Result<Duration, Problem>;

    /// Kills this process at that time, unless what it returns has been dropped.
    fn kill_at(&self, end: Duration) -> Result<Box<dyn Any>, Problem>;
}

pub struct Lease {
    clock: Rc<dyn LeaseClock>,
    /// Read before the intent leaves for the database, so the lease ends here no later than it does there.
    began: Duration,
    pub length: Duration,
}

impl Lease {
    pub(crate) fn begin(clock: Rc<dyn LeaseClock>, timeout: Duration) -> Result<Self, Problem> {
        let length = START_WITHIN + timeout + timeout.min(EXTRA_MAX);
        Ok(Self { began: clock.now()?, clock, length })
    }

    /// This process is killed at the lease's end, unless the timer has been dropped.
    pub(crate) fn enforce(&self) -> Result<Box<dyn Any>, Problem> {
        let age = self.clock.now()? - self.began;
        if age > START_WITHIN {
            let message = format!("{age:.0?} passed after its intent was made, which is too long to send on");
            return Err(Problem::new(Code::Unavailable, message, "the database or this host was held up"));
        }
        self.clock.kill_at(self.began + self.length)
    }
}

pub(crate) struct KernelClock;

impl LeaseClock for KernelClock {
    fn now(&self) -> Result<Duration, Problem> {
        CLOCK.now().map(Duration::from).map_err(no_timer)
    }

    fn kill_at(&self, end: Duration) -> Result<Box<dyn Any>, Problem> {
        let kill = SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGKILL, si_value: 0 });
        let mut timer = Timer::new(CLOCK, kill).map_err(no_timer)?;
        timer.set(Expiration::OneShot(end.into()), TimerSetTimeFlags::TFD_TIMER_ABSTIME).map_err(no_timer)?;
        Ok(Box::new(timer))
    }
}

fn no_timer(error: nix::Error) -> Problem {
    let message = format!("the timer that ends a lease could not be set: {error}");
    Problem::new(Code::Unavailable, message, "allow this process `timer_create` and `clock_gettime`")
}
