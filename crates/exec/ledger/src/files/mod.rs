//! The ledger in files: `JOB/SLOT.jsonl`, under a lock that lasts as long as its process.

mod items;
mod newest;
mod unsettled;

use std::{
    io,
    path::{Path, PathBuf},
};

use handoff_schemas::{Code, Name, Problem, Slot, plan::Items, result::Scope};
use handoff_sys::disk::{Disk, Lock};

use crate::{
    LeasePolicy, SLOT_BYTES_MAX, SlotLog,
    store::{Addition, Claim, Slots, Store, Wanted, locked},
};

/// In the ledger's root, from the moment that an import starts.
pub(crate) const MOVED_FILE: &str = ".moved";

pub(crate) struct Files<'a> {
    disk: &'a dyn Disk,
    pub job: Name,
    pub folder: PathBuf,
}

impl<'a> Files<'a> {
    pub fn new(disk: &'a dyn Disk, root: &Path, job: &Name) -> Self {
        Self { disk, job: job.clone(), folder: root.join(&**job) }
    }

    pub fn path(&self, slot: Slot) -> PathBuf {
        self.folder.join(format!("{slot}.jsonl"))
    }

    pub fn lock_path(&self) -> PathBuf {
        self.folder.join(".lock")
    }

    pub fn lock(&self) -> Result<Lock, Problem> {
        let taken =
            self.disk.create_folders(&self.folder).and_then(|()| self.disk.try_lock(&self.lock_path()));
        taken.map_err(|error| unavailable(&self.folder, &error))?.ok_or_else(|| locked(&self.job))
    }

    /// Oldest first.
    pub fn slots(&self) -> io::Result<Vec<Slot>> {
        let files = match self.disk.list(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        let mut slots: Vec<_> =
            files.iter().filter_map(|(name, _)| name.strip_suffix(".jsonl")?.parse().ok()).collect();
        slots.sort();
        Ok(slots)
    }

    /// A slot's lines, up to any damage.
    fn good_lines(&self, slot: Slot) -> io::Result<SlotLog> {
        let bytes = self.disk.read_if_present(&self.path(slot), SLOT_BYTES_MAX)?;
        Ok(SlotLog::parse(bytes.unwrap_or_default()).0)
    }

    /// An executor that went on with these files would be a second ledger, and so a second effect.
    fn require_not_moved(&self) -> Result<(), Problem> {
        let marker = self.folder.with_file_name(MOVED_FILE);
        if !self.disk.exists(&marker).map_err(|error| unavailable(&marker, &error))? {
            return Ok(());
        }
        Err(Problem::new(
            Code::LedgerBehind,
            format!("{} says that this ledger has moved to PostgreSQL. Nothing was sent", marker.display()),
            "name the database as `ledger` in handoff.toml. `executor ledger export` is the way back to files",
        ))
    }
}

impl Store for Files<'_> {
    fn place(&self) -> String {
        self.folder.display().to_string()
    }

    fn read(&self, slot: Slot) -> Result<SlotLog, Problem> {
        let path = self.path(slot);
        let bytes =
            self.disk.read_if_present(&path, SLOT_BYTES_MAX).map_err(|error| unavailable(&path, &error))?;
        match SlotLog::parse(bytes.unwrap_or_default()) {
            (lines, None) => Ok(lines),
            (_, Some(damage)) => Err(damage.problem(
                &path.display().to_string(),
                "restore the file, or move it aside",
                &format!("{}/{slot}", self.job),
            )),
        }
    }

    fn all_slots(&self) -> Result<Vec<Slot>, Problem> {
        self.slots().map_err(|error| unavailable(&self.folder, &error))
    }

    fn find_newest(&self, range: Slots, is_wanted: Wanted<'_>) -> Result<Option<Slot>, Problem> {
        self.search_back(range, is_wanted)
    }

    fn doubt_candidates(&self) -> Result<Vec<Slot>, Problem> {
        self.unsettled_slots().map_err(|error| unavailable(&self.folder, &error))
    }

    fn item_candidates(&self, items: &Items) -> Result<Vec<Slot>, Problem> {
        self.slots_naming(items).map_err(|error| unavailable(&self.folder, &error))
    }

    fn claim(&self, _: LeasePolicy) -> Result<Box<dyn Claim + '_>, Problem> {
        let lock = self.lock()?;
        self.require_not_moved()?;
        Ok(Box::new(LockedFiles { files: self, sending: None, _lock: lock }))
    }

    fn is_sending(&self, slot: Slot) -> bool {
        self.disk.is_locked(&self.path(slot))
    }

    fn check(&self) -> Result<Scope, Problem> {
        self.require_not_moved().map(|()| Scope::default())
    }
}

struct LockedFiles<'a> {
    files: &'a Files<'a>,
    /// A lock on the slot's own file. The job's would not tell a reader which slot is being sent.
    sending: Option<Lock>,
    _lock: Lock,
}

impl LockedFiles<'_> {
    fn write(&self, path: &Path, addition: &Addition<'_>) -> io::Result<()> {
        let (disk, length) = (self.files.disk, addition.after.bytes().len());
        let mut has_new_name = length == 0;
        has_new_name |= self.files.note_slot(addition.slot, addition.may_act)?;
        if addition.may_act {
            has_new_name |= self.files.note_unsettled(addition.slot)?;
        }
        for items in addition.items {
            self.files.note_items(addition.slot, items)?;
        }
        // Writing at `length` also drops a torn last line.
        let written = disk.append_at(path, length, addition.text.as_bytes()).and_then(|()| disk.sync(path));
        let durable =
            written.and_then(|()| if has_new_name { disk.sync(&self.files.folder) } else { Ok(()) });
        // After a failed sync the line may be readable and yet not on disk. Nothing may build on it.
        durable.inspect_err(|_| drop(disk.append_at(path, length, &[])))
    }
}

impl Claim for LockedFiles<'_> {
    fn read(&self, slot: Slot) -> Result<SlotLog, Problem> {
        let Files { disk, folder, .. } = self.files;
        let (lines, path) = (self.files.read(slot)?, self.files.path(slot));
        if !lines.records().is_empty() {
            // An executor that died between its write and its sync left lines that we are about to rely on.
            disk.sync(&path).and_then(|()| disk.sync(folder)).map_err(|error| unavailable(&path, &error))?;
        }
        Ok(lines)
    }

    fn append(&mut self, addition: &Addition<'_>) -> Result<(), Problem> {
        let path = self.files.path(addition.slot);
        if addition.may_act && self.sending.is_none() {
            // Without it, readers only take the send for a doubt until it ends.
            self.sending = self.files.disk.try_lock(&path).ok().flatten();
        }
        self.write(&path, addition).map_err(|error| unavailable(&path, &error))
    }

    fn can_be_lost(&self) -> bool {
        false
    }
}

pub(crate) fn unavailable(path: &Path, error: &io::Error) -> Problem {
    let hint = "check the ledger's permissions and the disk's free space, then run this again";
    Problem::of_file(path, error, hint)
}
