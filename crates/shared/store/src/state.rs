//! Small files beside the runs and the ledger, each replaced whole.

use std::{io, path::Path};

use handoff_schemas::{Problem, json};
use handoff_sys::disk::{Disk, scratch_name};
use serde::{Serialize, de::DeserializeOwned};

use crate::unavailable;

const STATE_BYTES_MAX: usize = 64 << 20;

/// `None` for a file that is absent, or that this version cannot read.
pub fn load<T: DeserializeOwned>(disk: &dyn Disk, path: &Path) -> Result<Option<T>, Problem> {
    let bytes = disk.read_if_present(path, STATE_BYTES_MAX).map_err(|error| unavailable(path, &error))?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub fn save(disk: &dyn Disk, path: &Path, value: &impl Serialize) -> Result<(), Problem> {
    replace(disk, path, json::line(value).as_bytes())
}

/// After a crash, the file holds its old bytes or its new ones. It may belong to another user.
pub fn replace(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Not a process id: containers that share a volume have the same ones.
    let unique = format!("{}.{:x}", name.trim_start_matches('.'), fastrand::u64(..));
    let scratch = path.with_file_name(scratch_name(&unique));
    let folder = path.parent().unwrap_or(path);
    let write = || -> io::Result<()> {
        disk.create_folders(folder)?;
        disk.create(&scratch, bytes)?;
        disk.sync(&scratch)?;
        disk.rename(&scratch, path)?;
        disk.sync(folder)
    };
    write().map_err(|error| {
        // Nothing reads a scratch file, and the first error is the one to report.
        let _ = disk.remove(&scratch);
        unavailable(path, &error)
    })
}
