//! Notices a ledger that was restored, lost or damaged under runs that are over, and so are never run again.
//!
//! A restore loses the newest records, so the newest runs are held against the ledger each time. Only when
//! one of them has newly failed that are all the others looked for.

use handoff_ledger::{Ledger, SlotLog};
use handoff_protocol::RunState;
use handoff_schemas::{Name, Problem, RunId, journal::JOURNAL_FILE};
use handoff_store::{RunHistory, read_report};

use super::{Index, IndexEntry};
use crate::World;

impl Index {
    /// Fails if the ledger cannot be read at all.
    pub fn check_ledger(&mut self, world: &dyn World, job: &Name) -> Result<(), Problem> {
        let ledger = world.ledger(job);
        let recent = self.recent().iter().filter(|entry| entry.state.is_over()).map(|entry| entry.id);
        let mut suspects = self.ledger_faults.clone();
        suspects.extend(recent.chain(self.last_published));
        let mut faults = self.lacking(world, job, &ledger, suspects)?;

        if self.has_unchecked || faults.iter().any(|run| !self.ledger_faults.contains(run)) {
            let slots = ledger.slots()?;
            let mut runs = RunHistory::of(world.disk(), &world.runs(), job, world.now()).runs()?;
            runs.retain(|run| slots.binary_search(&run.slot).is_err());
            faults.extend(self.lacking(world, job, &ledger, runs)?);
        }
        self.ledger_faults = faults.into_iter().collect();
        self.has_unchecked = false;
        Ok(())
    }

    /// Those of the runs whose folders know more than the ledger.
    fn lacking(
        &self,
        world: &dyn World,
        job: &Name,
        ledger: &Ledger<'_>,
        runs: impl IntoIterator<Item = RunId>,
    ) -> Result<Vec<RunId>, Problem> {
        let job_folder = world.runs().job(job);
        let mut found = Vec::new();
        for run in runs {
            // The folder first: an executor writes the ledger before it.
            let journal = read_report(world.disk(), &job_folder.run(run), JOURNAL_FILE)?;
            if journal.is_none() && IndexEntry::read(world, &job_folder, run).state != RunState::Published {
                continue;
            }
            let is_lacking = match ledger.read(run.slot) {
                Ok(log) => match journal {
                    Some(bytes) if log.bytes().starts_with(&bytes) => false,
                    Some(bytes) => !log.bytes().starts_with(SlotLog::parse(bytes).0.bytes()),
                    None => log.records().is_empty(),
                },
                Err(error) if error.is_inaccessible() => return Err(error.into()),
                // The slot is damaged, or its records are in another ledger or a newer format.
                Err(_) => true,
            };
            if is_lacking {
                found.push(run);
            }
        }
        Ok(found)
    }
}
