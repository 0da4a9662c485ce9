//! Each job's index of runs, kept in memory, since no GET may write.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use handoff_execution::index::Index;
use handoff_home::Home;
use handoff_schemas::{Name, Problem};

const REFRESH_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<Name, Index>>);

impl Indexes {
    /// A new run makes the index list its job's folder again. This does it before a reviewer has to wait.
    pub fn keep_fresh(&self, home: &Path) -> ! {
        loop {
            // Whatever fails here fails again for the next page, which says so.
            if let Ok(home) = Home::open(home) {
                let jobs = home.job_names().into_iter().filter_map(|name| name.parse().ok());
                jobs.for_each(|job| drop(self.refreshed(&home, &job)));
            }
            thread::sleep(REFRESH_EVERY);
        }
    }

    pub fn refreshed(&self, home: &Home, job: &Name) -> Result<Index, Problem> {
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.entry(job.clone()).or_insert_with(|| Index::load(home, job));
        index.refresh(home, job).map(|()| index.clone())
    }
}
