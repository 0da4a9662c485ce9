//! What the destinations that run a program share.

use std::{io, path::Path, process::Command, time::Duration};

use handoff_schemas::{Code, Problem};
use handoff_sys::process::Output;

pub const START_HINT: &str = "check that the program exists and may be run; cron's PATH is short";

/// Runs a program that has an effect. While it runs, even after we are killed, `trace` names it.
pub fn run_traced(mut command: Command, stdin: &[u8], timeout: Duration, trace: &Path) -> io::Result<Output> {
    // Made here, so that it has the permissions of the ledger that it is in.
    handoff_sys::disk::open_or_create(trace)?;
    let ran = handoff_sys::process::leave_trace(&mut command, trace)
        .and_then(|()| handoff_sys::process::run(command, stdin, timeout));
    if handoff_sys::process::is_running(trace).is_none() {
        // A trace that stays names a process that has ended, which stops nothing.
        let _ = std::fs::remove_file(trace);
    }
    ran
}

pub fn not_started(program: &str, error: &io::Error) -> Problem {
    Problem::new(Code::Unavailable, format!("`{program}` did not start: {error}"), START_HINT)
}
