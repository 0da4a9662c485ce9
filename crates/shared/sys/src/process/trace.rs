//! Tells whether a program that an earlier executor started is still running.
//!
//! An inherited lock would not do: a daemon that the program left behind would hold it for ever. So
//! the program's own process is recorded, with its start time, since process ids are used again. This
//! reads `/proc`; without one, no program is ever seen to be running.

use std::{
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::Path,
    process::Command,
};

use rustix::fs::{Mode, OFlags};

/// Makes the command record itself in `trace` before it starts.
///
/// The child writes this between fork and exec, while it still shares our locks. So whoever takes those
/// locks next finds the trace, at whatever moment we were killed.
#[allow(unsafe_code)]
pub fn leave_trace(command: &mut Command, trace: &Path) -> io::Result<()> {
    let trace = File::create(trace)?;
    let record_self = move || {
        let Ok(stat) = rustix::fs::open(c"/proc/self/stat", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())
        else {
            return Ok(());
        };
        let mut line = [0; 1024];
        let length = rustix::io::read(&stat, &mut line)?;
        if rustix::io::write(&trace, &line[..length])? < length {
            return Err(rustix::io::Errno::NOSPC.into());
        }
        Ok(())
    };
    // SAFETY: the closure makes only open, read, write and close calls, and allocates nothing.
    unsafe { command.pre_exec(record_self) };
    Ok(())
}

/// The process id of the traced program, while it runs.
pub fn is_running(trace: &Path) -> Option<u32> {
    let then = Stat::read(trace)?;
    let now = Stat::read(format!("/proc/{}/stat", then.pid))?;
    if now.start_time != then.start_time || now.has_ended {
        return None;
    }
    Some(then.pid)
}

struct Stat {
    pid: u32,
    has_ended: bool,
    start_time: u64,
}

impl Stat {
    /// Reads fields 1, 3 and 22 of proc_pid_stat(5). Field 2, the name in brackets, may hold anything.
    fn read(path: impl AsRef<Path>) -> Option<Self> {
        let line = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
        let mut after_name = line.rsplit_once(')')?.1.split_whitespace();
        Some(Self {
            pid: line.split(' ').next()?.parse().ok()?,
            has_ended: matches!(after_name.next()?, "Z" | "X"),
            start_time: after_name.nth(18)?.parse().ok()?,
        })
    }
}
