//! The ledger: the one authority on what was done.
//!
//! It is found from a job and a slot, never from a run's folder, so a copy or a repair meets the same
//! record. Only the holder of a job's lock can append to it, and an append returns once it is durable.

mod lines;
mod newest;

use std::{
    io,
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use handoff_disk::{Disk, Lock};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, FORMAT, Name, Problem, Slot,
    journal::{Event, Intent, Record},
};
pub use lines::{Damage, Lines};

/// About 100,000 attempts on one slot.
const SLOT_BYTES_MAX: usize = 64 << 20;

/// One job's ledger, to read.
#[derive(Clone)]
pub struct Ledger<'a> {
    disk: &'a dyn Disk,
    job: Name,
    folder: PathBuf,
}

impl<'a> Ledger<'a> {
    pub fn new(disk: &'a dyn Disk, root: &Path, job: &Name) -> Self {
        Self { disk, job: job.clone(), folder: root.join(&**job) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn read(&self, slot: Slot) -> Result<Lines, Problem> {
        let path = self.path(slot);
        let bytes =
            self.disk.read_if_present(&path, SLOT_BYTES_MAX).map_err(|error| unavailable(&path, &error))?;
        match Lines::parse(bytes.unwrap_or_default()) {
            (lines, None) => Ok(lines),
            (_, Some(Damage::NewerFormat(format))) => {
                let message =
                    format!("{} has format {format}, and this version reads up to {FORMAT}", path.display());
                Err(Problem::new(Code::NewerFormat, message, "upgrade Handoff on this host"))
            }
            (_, Some(Damage::Line { number, cause })) => {
                let message =
                    format!("{}, line {number}: {cause}. Only this slot is stopped", path.display());
                let hint = format!(
                    "restore the file, or move it aside and take the run's own copy with `executor adopt {}/{slot}`",
                    self.job
                );
                Err(Problem::new(Code::LedgerDamaged, message, hint))
            }
        }
    }

    /// Takes the job's lock and reads a slot, to append to it.
    pub fn lock(&self, slot: Slot) -> Result<LockedSlot<'a>, Problem> {
        let lock = self.lock_job()?;
        let lines = self.read(slot)?;
        let state = SlotState::of(lines.records());
        if !lines.records().is_empty() {
            // An executor that died between its write and its sync left lines that we are about to rely on.
            let synced = self.disk.sync(&self.path(slot)).and_then(|()| self.disk.sync(&self.folder));
            synced.map_err(|error| unavailable(&self.path(slot), &error))?;
        }
        Ok(LockedSlot { ledger: self.clone(), slot, lines, state, _lock: lock })
    }

    /// Keeps every other executor off the job.
    pub fn lock_job(&self) -> Result<Lock, Problem> {
        let locked = self.disk.create_folders(&self.folder).and_then(|()| self.try_lock());
        locked.map_err(|error| unavailable(&self.folder, &error))?.ok_or_else(|| {
            let message = format!("another executor is working on `{}`; this one sent nothing", self.job);
            Problem::new(Code::Locked, message, "run this again when it has finished")
        })
    }

    /// Whether an executor is at work on the job. Asking takes the lock for an instant.
    pub fn is_locked(&self) -> bool {
        matches!(self.try_lock(), Ok(None))
    }

    fn try_lock(&self) -> io::Result<Option<Lock>> {
        self.disk.try_lock(&self.folder.join(".lock"))
    }

    fn path(&self, slot: Slot) -> PathBuf {
        self.folder.join(format!("{slot}.jsonl"))
    }
}

pub struct LockedSlot<'a> {
    ledger: Ledger<'a>,
    slot: Slot,
    lines: Lines,
    state: SlotState,
    _lock: Lock,
}

/// Proof that an intent is on disk. A destination cannot send without one, nor twice with the same
/// one, nor after the lock is gone.
pub struct DurableIntent<'lock>(&'lock Lines);

impl DurableIntent<'_> {
    /// The slot's ledger, up to and including this intent.
    pub fn lines(&self) -> &Lines {
        self.0
    }
}

impl LockedSlot<'_> {
    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    pub fn state(&self) -> &SlotState {
        &self.state
    }

    pub fn begin(
        &mut self,
        step: &str,
        intent: Intent,
        now: DateTime<Utc>,
    ) -> Result<DurableIntent<'_>, Problem> {
        self.append(Event::Intent { step: step.to_owned(), intent }, now)?;
        Ok(DurableIntent(&self.lines))
    }

    pub fn append(&mut self, event: Event, at: DateTime<Utc>) -> Result<(), Problem> {
        self.append_all([(event, at)])
    }

    /// Appends in one write. A crash may keep only the first few.
    pub fn append_all(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>)>,
    ) -> Result<(), Problem> {
        let numbered = events.into_iter().zip(self.lines.next_seq()..);
        let records: Vec<_> =
            numbered.map(|((event, at), seq)| Record { format: FORMAT, seq, at, event }).collect();
        let text: String = records.iter().map(lines::encode).collect();
        let path = self.ledger.path(self.slot);
        let may_act = records
            .iter()
            .any(|record| !matches!(record.event, Event::Refused { .. } | Event::TookOver { .. }));
        self.write(&path, text.as_bytes(), may_act).map_err(|error| unavailable(&path, &error))?;
        records.iter().for_each(|record| self.state.apply(record));
        self.lines.extend(records, text.as_bytes());
        Ok(())
    }

    fn write(&self, path: &Path, text: &[u8], may_act: bool) -> io::Result<()> {
        let (disk, length) = (self.ledger.disk, self.lines.bytes().len());
        if length + text.len() > SLOT_BYTES_MAX {
            return Err(io::Error::other(format!(
                "the slot's ledger is at its limit of {} MiB",
                SLOT_BYTES_MAX >> 20
            )));
        }
        let has_new_name = self.ledger.note_slot(self.slot, may_act)? || length == 0;
        // Writing at `length` also drops a torn last line.
        let written = disk.append_at(path, length, text).and_then(|()| disk.sync(path));
        let durable =
            written.and_then(|()| if has_new_name { disk.sync(&self.ledger.folder) } else { Ok(()) });
        // After a failed sync the line may be readable and yet not on disk. Nothing may build on it.
        durable.inspect_err(|_| drop(disk.append_at(path, length, &[])))
    }
}

fn unavailable(path: &Path, error: &io::Error) -> Problem {
    let hint = "check the ledger's permissions and the disk's free space, then run this again";
    Problem::new(Code::Unavailable, format!("{}: {error}", path.display()), hint)
}
