//! Which of a job's runs may still need something, found without opening the others.
//!
//! It is a cache of the folders' own results. Deleting it costs one reading of each.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use handoff_disk::RealDisk;
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, RunId, Status};
use handoff_store::state;
use serde::{Deserialize, Serialize};

const RECENT_MAX: usize = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Of the job's folder, when it was last listed.
    stamp: Option<Stamp>,
    /// How many runs were listed then. If more are now as old as the newest, one came in among them.
    count: usize,
    /// A sum of their ids, since one may also have been pruned.
    sum: u64,
    /// The newest runs and every open one, oldest first.
    runs: Vec<Entry>,
    last_published: Option<RunId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: RunId,
    /// As its folder says; `sealed` until it has a result.
    pub status: Status,
    pub code: Option<Code>,
}

impl Entry {
    pub fn is_done(&self) -> bool {
        matches!(self.status, Status::Published | Status::Skipped)
    }

    /// Whether it may still be sent, or needs a person before it can be.
    pub fn is_open(&self) -> bool {
        !self.is_done() && !self.code.is_some_and(Code::ends_a_run)
    }

    fn if_published(&self) -> Option<RunId> {
        (self.status == Status::Published).then_some(self.id)
    }

    fn read(folder: &Path, id: RunId) -> Self {
        // A folder that cannot be read stays open, and running it says why.
        let result = handoff_store::stored_result(&RealDisk, &folder.join(id.to_string())).ok().flatten();
        let status = result.as_ref().map_or(Status::Sealed, |result| result.status);
        Self { id, status, code: result.and_then(|result| Some(result.error?.code)) }
    }
}

impl Index {
    /// As the last tick left it, or empty. It needs [`Index::refresh`].
    pub fn load(home: &Home, job: &Name) -> Self {
        state::load(&RealDisk, &path(home, job)).ok().flatten().unwrap_or_default()
    }

    pub fn save(&self, home: &Home, job: &Name) -> Result<(), Problem> {
        state::save(&RealDisk, &path(home, job), self)
    }

    /// Takes in new runs and new results. It writes nothing.
    pub fn refresh(&mut self, home: &Home, job: &Name) -> Result<(), Problem> {
        let folder = home.runs().join(&**job);
        for entry in self.runs.iter_mut().filter(|entry| !entry.is_done()) {
            *entry = Entry::read(&folder, entry.id);
            self.last_published = self.last_published.max(entry.if_published());
        }
        let stamp = Stamp::of(&folder);
        if stamp.is_none() || stamp != self.stamp {
            self.list(&folder)?;
            self.stamp = stamp;
        }
        Ok(())
    }

    /// The runs that are new, waiting, deferred, in doubt, or refused in a way that can be mended.
    pub fn open(&self) -> impl Iterator<Item = RunId> {
        self.runs.iter().filter(|entry| entry.is_open()).map(|entry| entry.id)
    }

    /// The newest runs, oldest first.
    pub fn recent(&self) -> &[Entry] {
        &self.runs[self.runs.len().saturating_sub(RECENT_MAX)..]
    }

    /// The newest runs and every open one, oldest first.
    pub fn entries(&self) -> &[Entry] {
        &self.runs
    }

    pub fn last_published(&self) -> Option<RunId> {
        self.last_published
    }

    pub fn has_success_after(&self, run: RunId) -> bool {
        self.runs.iter().rev().take_while(|entry| entry.id > run).any(Entry::is_done)
    }

    /// The newest run that failed or was refused for good, if none has succeeded since.
    pub fn last_stop(&self) -> Option<RunId> {
        let is_stop =
            |entry: &&Entry| !entry.is_open() && !matches!(entry.code, Some(Code::Rejected | Code::Replaced));
        self.runs.iter().rev().take_while(|entry| !entry.is_done()).find(is_stop).map(|entry| entry.id)
    }

    fn list(&mut self, folder: &Path) -> Result<(), Problem> {
        let ids = match handoff_store::run_ids(&RealDisk, folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| handoff_store::unavailable(folder, &error))?,
        };
        let known: BTreeMap<_, _> = self.runs.iter().map(|entry| (entry.id, *entry)).collect();
        let newest = known.keys().next_back().copied();
        let old = &ids[..ids.partition_point(|id| Some(*id) <= newest)];
        let unchanged = if (old.len(), sum(old)) == (self.count, self.sum) { old.len() } else { 0 };
        let first_recent = ids.len().saturating_sub(RECENT_MAX);
        let entry = |(place, id): (usize, &RunId)| {
            let is_recent = place >= first_recent;
            let unknown = || (place >= unchanged || is_recent).then(|| Entry::read(folder, *id));
            let entry = known.get(id).copied().or_else(unknown)?;
            self.last_published = self.last_published.max(entry.if_published());
            (is_recent || entry.is_open()).then_some(entry)
        };
        self.runs = ids.iter().enumerate().filter_map(entry).collect();
        (self.count, self.sum) = (ids.len(), sum(&ids));
        Ok(())
    }
}

fn sum(ids: &[RunId]) -> u64 {
    let number = |id: &RunId| id.slot.time().timestamp().unsigned_abs() * 1000 + u64::from(id.revision());
    // Squared, so that two runs leaving and two others coming do not cancel out.
    ids.iter().map(number).fold(0, |sum, number| sum.wrapping_add(number.wrapping_mul(number)))
}

fn path(home: &Home, job: &Name) -> PathBuf {
    home.ledger().join(&**job).join(".index.json")
}

/// When a file or a folder's list of names last changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(i64);

impl Stamp {
    pub const ABSENT: Self = Self(0);
    /// The coarsest step of the clock that Linux stamps files with.
    const GRAIN: Duration = Duration::from_millis(20);

    /// It waits a moment for a change that was just made, so that looking twice gives one answer.
    pub fn of(path: &Path) -> Option<Self> {
        Self::settled(path).or_else(|| {
            thread::sleep(Self::GRAIN);
            Self::settled(path)
        })
    }

    /// `None` if it cannot be told, or if the change is so fresh that the next might get the same time.
    fn settled(path: &Path) -> Option<Self> {
        let metadata = match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Some(Self::ABSENT),
            found => found.ok()?,
        };
        // The inode's own time, since rsync and tar put the other one back.
        let (seconds, nanoseconds) = (metadata.ctime(), metadata.ctime_nsec());
        let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.unsigned_abs(), nanoseconds as u32);
        let grain = if nanoseconds == 0 { Duration::from_secs(2) } else { Self::GRAIN };
        let age = changed.elapsed().unwrap_or_else(|ahead| ahead.duration());
        (age > grain).then(|| Self(seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds)))
    }
}
