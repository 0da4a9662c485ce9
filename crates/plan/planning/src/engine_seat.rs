//! Ticks take turns with the embedded model, so that many jobs in one slot do not each hold gigabytes at once.

use std::{
    thread,
    time::{Duration, Instant},
};

use handoff_home::Home;
use handoff_schemas::{
    Code, Problem,
    job::{Job, Model},
};
use handoff_store::unavailable;
use handoff_sys::disk::{Disk, Lock, RealDisk};

/// Embedded models in memory at once, across all ticks.
const ENGINES_MAX: usize = 2;
/// A fallback waits inside its attempt's time limit, which has an hour to spare.
const FALLBACK_WAIT_MAX: Duration = Duration::from_secs(1800);

/// One attempt's right to have an embedded model in memory.
pub(crate) struct EngineSeat<'a> {
    home: &'a Home,
    lock: Option<Lock>,
}

impl<'a> EngineSeat<'a> {
    /// If the job's first model is embedded, waits for as long as it takes, before the attempt's clock starts.
    pub fn for_job(home: &'a Home, job: &Job) -> Result<Self, Problem> {
        let mut seat = Self { home, lock: None };
        if let Some(first) = job.models.first().filter(|_| job.prompt.is_some()) {
            seat.take_within(first, Duration::MAX)?;
        }
        Ok(seat)
    }

    /// Takes the seat or gives it up, as the model that is about to be opened needs.
    pub fn switch_to(&mut self, model: &Model) -> Result<(), Problem> {
        self.take_within(model, FALLBACK_WAIT_MAX)
    }

    fn take_within(&mut self, model: &Model, wait_max: Duration) -> Result<(), Problem> {
        if !matches!(model, Model::Embedded(_)) {
            self.lock = None;
            return Ok(());
        }
        if self.lock.is_none() {
            self.lock = self.try_lock()?;
        }
        let began = Instant::now();
        while self.lock.is_none() {
            if began.elapsed() > wait_max {
                let minutes = wait_max.as_secs() / 60;
                let message =
                    format!("model {model}: {ENGINES_MAX} others were running for {minutes} minutes");
                return Err(Problem::new(Code::Unavailable, message, "spread the jobs' schedules"));
            }
            thread::sleep(Duration::from_millis(200));
            self.lock = self.try_lock()?;
        }
        Ok(())
    }

    fn try_lock(&self) -> Result<Option<Lock>, Problem> {
        let try_seat = |number| {
            let path = self.home.paths().runs().inference_seat(number);
            RealDisk.try_lock(&path).map_err(|error| unavailable(&path, &error)).transpose()
        };
        (1..=ENGINES_MAX).find_map(try_seat).transpose()
    }
}
