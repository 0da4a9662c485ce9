//! Keeps an executor that pauses and wakes from sending on a claim that has passed to another host.
//!
//! A database's lock ends with its connection, while the process may live on. So an intent carries a lease,
//! and no other host takes the job until that has ended or the intent has its outcome. The sender asks the
//! kernel to kill it when the lease ends. Unlike a check of the clock, that also stops a process that is
//! frozen just before its request leaves.

use std::time::Duration;

use handoff_schemas::{Code, Problem};
use nix::{
    sys::{
        signal::{SigEvent, SigevNotify, Signal},
        time::TimeSpec,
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

pub(crate) struct Lease {
    /// Read before the intent leaves for the database, so the lease ends here no later than it does there.
    began: TimeSpec,
    pub length: Duration,
}

impl Lease {
    pub fn begin(timeout: Duration) -> Result<Self, Problem> {
        let length = START_WITHIN + timeout + timeout.min(EXTRA_MAX);
        Ok(Self { began: CLOCK.now().map_err(no_timer)?, length })
    }

    /// This process is killed at the lease's end, unless the timer has been dropped.
    pub fn enforce(&self) -> Result<Timer, Problem> {
        let kill = SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGKILL, si_value: 0 });
        let mut timer = Timer::new(CLOCK, kill).map_err(no_timer)?;
        let age = Duration::from(CLOCK.now().map_err(no_timer)? - self.began);
        if age > START_WITHIN {
            let message = format!("{age:.0?} passed after its intent was made, which is too long to send on");
            return Err(Problem::new(Code::Unavailable, message, "the database or this host was held up"));
        }
        let end = Expiration::OneShot(self.began + self.length.into());
        timer.set(end, TimerSetTimeFlags::TFD_TIMER_ABSTIME).map_err(no_timer)?;
        Ok(timer)
    }
}

fn no_timer(error: nix::Error) -> Problem {
    let message = format!("the timer that ends a lease could not be set: {error}");
    Problem::new(Code::Unavailable, message, "allow this process `timer_create` and `clock_gettime`")
}
