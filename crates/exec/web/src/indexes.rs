//! Each job's index of runs, kept in memory, since no GET may write.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_monitor::{JobStatus, status_with};
use handoff_scheduler::folder_name;
use handoff_schemas::Name;
use handoff_status::index::{Entry, Index};

const REFRESH_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<Name, Index>>);

impl Indexes {
    /// A new run makes the index list its job's folder again. This does it before a reviewer has to wait.
    pub fn keep_fresh(&self, home: &Path) -> ! {
        loop {
            // Whatever fails here fails again for the next page, which says so.
            if let Ok(home) = Home::open(home) {
                let world = RealWorld::new(&home);
                home.job_names().iter().for_each(|name| drop(self.status(&world, name)));
            }
            thread::sleep(REFRESH_EVERY);
        }
    }

    /// The job's status, and its newest and open runs.
    pub fn status(&self, world: &RealWorld<'_>, name: &str) -> (JobStatus, Vec<Entry>, Vec<Entry>) {
        let job = folder_name(name);
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = indexes.entry(job.clone()).or_insert_with(|| Index::load(world, &job));
        let status = status_with(world, name, index);
        let open = index.entries().iter().filter(|entry| !entry.state.is_over()).copied().collect();
        (status, index.recent().to_vec(), open)
    }
}
