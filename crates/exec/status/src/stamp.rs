//! Tells from one `stat` that a file or a folder has not changed.

use std::{
    fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::Path,
    thread,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

/// When a file or a folder's list of names last changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(pub i64);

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
        let seconds = metadata.ctime();
        let nanoseconds = metadata.ctime_nsec();
        let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.unsigned_abs(), nanoseconds as u32);
        let grain = if nanoseconds == 0 { Duration::from_secs(2) } else { Self::GRAIN };
        let age = changed.elapsed().unwrap_or_else(|ahead| ahead.duration());
        (age > grain).then(|| Self(seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds)))
    }
}
