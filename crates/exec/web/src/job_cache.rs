//! Each job's index and catalog of runs, kept in memory, since no GET may write.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use handoff_home::Home;
use handoff_scheduler::folder_name;
use handoff_schemas::{Name, Problem};
use handoff_status::{JobStatus, JobWorld, catalog::Catalog, index::Index, job_status_with};

use crate::Backend;

const REFRESH_EVERY: Duration = Duration::from_secs(10);
/// The longest that a page waits for the reading that goes on behind it.
const TURN: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct JobCaches(Mutex<HashMap<Name, Arc<JobCache>>>);

pub(crate) struct JobCache {
    job: Name,
    index: Mutex<Option<Index>>,
    catalog: Mutex<Catalog>,
}

impl JobCaches {
    pub fn of(&self, name: &str) -> Arc<JobCache> {
        let job = folder_name(name);
        let new =
            || Arc::new(JobCache { job: job.clone(), index: Mutex::default(), catalog: Mutex::default() });
        Arc::clone(lock(&self.0).entry(job.clone()).or_insert_with(new))
    }

    /// A new run means that its job's folder must be listed again. This does it before a reviewer has to wait.
    pub fn keep_fresh(&self, home: &Path, backend: &dyn Backend) -> ! {
        loop {
            // Whatever fails here fails again for the next page, which says so.
            if let Ok(home) = Home::open(home) {
                let world = backend.world(&home);
                for name in home.job_names() {
                    let cache = self.of(&name);
                    cache.status(&*world, &name, |_| ());
                    while cache.catalog(&*world, TURN).is_ok_and(|catalog| catalog.unread() > 0) {
                        // A lock is not handed to whoever has waited longest.
                        thread::sleep(Duration::from_millis(1));
                    }
                }
            }
            thread::sleep(REFRESH_EVERY);
        }
    }
}

impl JobCache {
    /// The job's status, and whatever else is wanted of the index as that has left it.
    pub fn status<T>(
        &self,
        world: &dyn JobWorld,
        name: &str,
        take: impl FnOnce(&Index) -> T,
    ) -> (JobStatus, T) {
        let mut index = lock(&self.index);
        let index = index.get_or_insert_with(|| Index::load(world, &self.job));
        (job_status_with(world, name, index), take(index))
    }

    /// Its results are as fresh as the last [`Self::status`]. It reads folders for no longer than `patience`.
    pub fn catalog(
        &self,
        world: &dyn JobWorld,
        patience: Duration,
    ) -> Result<MutexGuard<'_, Catalog>, Problem> {
        let mut catalog = lock(&self.catalog);
        catalog.list(world, &self.job)?;
        lock(&self.index).iter().for_each(|index| catalog.note_results(index.entries()));
        catalog.read_until(world, &self.job, Instant::now() + patience);
        Ok(catalog)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
