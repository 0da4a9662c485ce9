//! The last time limit, for a worker that hangs where no other reaches.

use std::{
    process,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

/// Ends this worker, and the commands that it started, if `work` outlasts every time limit of its own.
pub fn with_deadline<T>(limit: Duration, work: impl FnOnce() -> T) -> T {
    let (_working, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            handoff_sys::process::kill_all();
            process::exit(1);
        }
    });
    work()
}
