//! Brings the index up to date with the names in a job's folder.

use std::{collections::BTreeMap, io::ErrorKind};

use handoff_home::JobFolder;
use handoff_schemas::{Name, Problem, RunId};
use handoff_store::{Disposition, RunHistory, unavailable};
use serde::{Deserialize, Serialize};

use super::{Index, IndexEntry, PrunedRuns, RECENT_MAX};
use crate::World;

/// About twelve days. A run that is pruned, or comes in among older ones, has only its stretch read again.
const STRETCH_SECONDS: i64 = 1 << 20;

/// The runs of one stretch of time, in a few bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stretch {
    newest: RunId,
    count: usize,
    sum: u64,
}

impl Stretch {
    fn of(ids: &[RunId]) -> Option<Self> {
        let number = |id: &RunId| id.slot.time().timestamp().unsigned_abs() * 1000 + u64::from(id.revision());
        // Squared, so that two runs leaving and two others coming do not cancel out.
        let sum =
            ids.iter().map(number).fold(0_u64, |sum, number| sum.wrapping_add(number.wrapping_mul(number)));
        Some(Self { newest: *ids.last()?, count: ids.len(), sum })
    }

    fn key(id: RunId) -> i64 {
        id.slot.time().timestamp().div_euclid(STRETCH_SECONDS)
    }
}

impl Index {
    /// `last_refused` is the newest run that was refused permanently, when the index was last fresh.
    pub(super) fn list(
        &mut self,
        world: &dyn World,
        job: &Name,
        last_refused: Option<IndexEntry>,
    ) -> Result<(), Problem> {
        let folder = world.runs().job(job);
        let names = match world.disk().list(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| unavailable(&folder, &error))?,
        };
        let mut ids: Vec<RunId> = names.iter().filter_map(|(name, _)| name.parse().ok()).collect();
        ids.sort();

        let first_recent = ids.get(ids.len().saturating_sub(RECENT_MAX)).copied();
        let mut stretches = BTreeMap::new();
        let mut runs = Vec::new();
        let mut intact_count = 0;
        let mut read_count = 0;
        for stretch in ids.chunk_by(|a, b| Stretch::key(*a) == Stretch::key(*b)) {
            let key = Stretch::key(stretch[0]);
            let known_up_to = self.stretches.get(&key).and_then(|known| {
                let old = &stretch[..stretch.partition_point(|id| *id <= known.newest)];
                (Stretch::of(old) == Some(*known)).then_some(known.newest)
            });
            intact_count += usize::from(known_up_to.is_some());
            for &id in stretch {
                let is_known = Some(id) <= known_up_to;
                match self.entry(id).filter(|_| is_known) {
                    // A restore can put back the same names with older results.
                    Some(entry) if entry.state.is_success() && Some(id) >= first_recent => {
                        runs.push(IndexEntry::read(world, &folder, id));
                    }
                    Some(entry) => runs.push(*entry),
                    // An old success, which was dropped from the index.
                    None if is_known && Some(id) < first_recent => {}
                    None => {
                        read_count += 1;
                        runs.push(IndexEntry::read(world, &folder, id));
                    }
                }
            }
            stretches.extend(Stretch::of(stretch).map(|stretch| (key, stretch)));
        }
        if self.stamp.is_none() || intact_count < self.stretches.len() || self.stretches.is_empty() {
            self.read_pruned(world, job)?;
        }

        let attempt = |name: &str| {
            let (run, number) = JobFolder::split_failed_attempt(name)?;
            run.parse::<RunId>().ok().zip(number.parse::<u32>().ok())
        };
        let mut attempts: Vec<_> = names.iter().filter_map(|(name, _)| attempt(name)).collect();
        attempts.retain(|(run, _)| run.previous().is_none() && ids.binary_search(run).is_err());
        attempts.sort();
        self.failed_attempts = attempts.split_off(attempts.len().saturating_sub(RECENT_MAX));

        self.last_published = self.last_published.max(runs.iter().filter_map(IndexEntry::if_published).max());
        self.has_unchecked |= read_count >= RECENT_MAX;
        self.ledger_faults.retain(|id| ids.binary_search(id).is_ok());
        let is_gone = |id: RunId| ids.binary_search(&id).is_err();
        // One that was pruned has left its failure in `pruned.jsonl`.
        let is_lost = |entry: &IndexEntry| {
            is_gone(entry.id) && self.pruned.last_stop.as_ref().is_none_or(|stop| stop.0 < entry.id)
        };
        self.lost_refusal =
            last_refused.filter(|entry| is_gone(entry.id)).or(self.lost_refusal).filter(is_lost);
        self.runs = runs;
        self.stretches = stretches;
        Ok(())
    }

    fn read_pruned(&mut self, world: &dyn World, job: &Name) -> Result<(), Problem> {
        let now = world.now();
        let mut pruned = RunHistory::of(world.disk(), &world.runs(), job, now).pruned()?;
        pruned.sort_by_key(|summary| summary.run);
        let newest_with =
            |fate| pruned.iter().rev().find(|summary| summary.fate == fate).map(|summary| summary.run);
        self.last_published = self.last_published.max(newest_with(Disposition::Published));
        let successes = pruned
            .iter()
            .filter(|summary| matches!(summary.fate, Disposition::Published | Disposition::Skipped));
        let last_success = successes.max_by_key(|summary| (summary.run.slot.time() <= now, summary.run));
        self.pruned = PrunedRuns {
            newest: pruned[pruned.len().saturating_sub(RECENT_MAX)..]
                .iter()
                .map(|summary| summary.run)
                .collect(),
            last_success: last_success.map(|summary| (summary.run, summary.ended_at.unwrap_or_default())),
            last_stop: pruned.iter().rev().find_map(|summary| Some((summary.run, summary.stop.clone()?))),
        };
        Ok(())
    }
}
