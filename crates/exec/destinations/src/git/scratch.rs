//! A temporary folder for a clone. One that a killed executor left is removed when the next is made.
//!
//! Each is locked while it is in use, and gets its inner folder only once it is locked. So a folder that has
//! one, and whose lock is free, has been abandoned.

use std::{
    env,
    fs::{self, DirEntry, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::PathBuf,
};

use rustix::io::{FdFlags, fcntl_setfd};
use tempfile::TempDir;

const PREFIX: &str = "handoff-git-";
const INNER: &str = "clone";

pub struct Scratch {
    pub path: PathBuf,
    _folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn make() -> io::Result<Self> {
        // A leftover that cannot be removed is no reason to hold up a step.
        let others = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
        others.for_each(|entry| drop(remove_if_abandoned(&entry)));

        let owner_only = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(owner_only).tempdir()?;
        let lock = File::open(folder.path())?;
        // Where a folder cannot be locked, as on NFS, none is ever taken for abandoned either.
        let _ = lock.lock();
        // git inherits the lock, so a push that outlives us keeps its objects.
        fcntl_setfd(&lock, FdFlags::empty())?;
        let path = folder.path().join(INNER);
        fs::create_dir(&path)?;
        Ok(Self { path, _folder: folder, _lock: lock })
    }
}

fn remove_if_abandoned(entry: &DirEntry) -> io::Result<()> {
    if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
        return Ok(());
    }
    let found = entry.metadata()?;
    let path = entry.path();
    let is_ours = found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
    if is_ours && path.join(INNER).exists() && File::open(&path)?.try_lock().is_ok() {
        fs::remove_dir_all(&path)?;
    }
    Ok(())
}
