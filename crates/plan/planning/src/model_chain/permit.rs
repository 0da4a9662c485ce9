//! A semaphore across processes, so that many jobs in one slot do not each load an embedded model at once.

use std::{
    thread,
    time::{Duration, Instant},
};

use handoff_home::Home;
use handoff_schemas::{
    Problem,
    job::{Job, Model},
};
use handoff_store::unavailable;
use handoff_sys::disk::{Disk, Lock, RealDisk};

use crate::error::PlanError;

/// Embedded models in memory at once, across all ticks.
const PERMITS: usize = 2;
/// A fallback waits inside its attempt's time limit, which has an hour to spare.
const FALLBACK_WAIT_MAX: Duration = Duration::from_secs(1800);

/// One attempt's right to have an embedded model in memory.
pub(crate) struct EmbeddedPermit<'a> {
    home: &'a Home,
    lock: Option<Lock>,
}

impl<'a> EmbeddedPermit<'a> {
    /// If the job's first model is embedded, waits for as long as it takes, before the attempt's clock starts.
    pub fn for_job(home: &'a Home, job: &Job) -> Result<Self, Problem> {
        let mut permit = Self::not_yet_taken(home);
        if job.prompt.is_some()
            && let Some(first) = job.models.first()
        {
            permit.acquire_within(first, Duration::MAX)?;
        }
        Ok(permit)
    }

    pub fn not_yet_taken(home: &'a Home) -> Self {
        Self { home, lock: None }
    }

    /// Takes the permit or gives it up, as the model that is about to be opened needs.
    pub fn switch_to(&mut self, model: &Model) -> Result<(), Problem> {
        self.acquire_within(model, FALLBACK_WAIT_MAX)
    }

    fn acquire_within(&mut self, model: &Model, wait_max: Duration) -> Result<(), Problem> {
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
                return Err(PlanError::NoPermit {
                    model: model.to_string(),
                    running: PERMITS,
                    waited: wait_max,
                }
                .into());
            }
            thread::sleep(Duration::from_millis(200));
            self.lock = self.try_lock()?;
        }
        Ok(())
    }

    fn try_lock(&self) -> Result<Option<Lock>, Problem> {
        for number in 1..=PERMITS {
            let path = self.home.runs().inference_seat(number);
            let lock = RealDisk.try_lock(&path).map_err(|error| unavailable(&path, &error))?;
            if lock.is_some() {
                return Ok(lock);
            }
        }
        Ok(None)
    }
}
