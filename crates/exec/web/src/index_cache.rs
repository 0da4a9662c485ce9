//! Each job's index of runs, kept in memory, since no GET may write.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use handoff_home::Home;
use handoff_scheduler::folder_name;
use handoff_schemas::Name;
use handoff_status::{
    JobStatus, JobWorld,
    index::{Index, IndexEntry},
    job_status_with,
};

use crate::Backend;

const REFRESH_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct IndexCache(Mutex<HashMap<Name, Index>>);

impl IndexCache {
    /// A new run makes the index list its job's folder again. This does it before a reviewer has to wait.
    pub fn keep_fresh(&self, home: &Path, backend: &dyn Backend) -> ! {
        loop {
            // Whatever fails here fails again for the next page, which says so.
            if let Ok(home) = Home::open(home) {
                let world = backend.world(&home);
                for name in home.job_names() {
                    self.status(&*world, &name);
                }
            }
            thread::sleep(REFRESH_EVERY);
        }
    }

    /// The job's status, and its newest and open runs.
    pub fn status(&self, world: &dyn JobWorld, name: &str) -> (JobStatus, Vec<IndexEntry>, Vec<IndexEntry>) {
        let job = folder_name(name);
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.entry(job.clone()).or_insert_with(|| Index::load(world, &job));
        let status = job_status_with(world, name, index);
        let open = index.entries().iter().filter(|entry| !entry.state.is_over()).copied().collect();
        (status, index.recent().to_vec(), open)
    }
}
