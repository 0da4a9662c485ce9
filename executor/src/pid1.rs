//! As process 1 of a container, the executor does its work in a child.
//!
//! An executor whose lease runs out is ended by SIGKILL, and the kernel does not deliver that to process 1. It
//! does not deliver SIGTERM either, which is wanted: a container that is asked to stop can finish its step.

use std::{
    env,
    os::unix::process::ExitStatusExt,
    process::{self, Command, ExitCode},
};

use handoff_cli::tell;
use handoff_schemas::Status;

pub fn is_this_process() -> bool {
    process::id() == 1
}

/// Runs the same command line in a child, and waits for it.
pub fn run_in_child() -> ExitCode {
    let child = env::current_exe().and_then(|exe| Command::new(exe).args(env::args_os().skip(1)).status());
    match child {
        Ok(status) => {
            // A signal is reported as a shell would report it.
            let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
            ExitCode::from(code as u8)
        }
        Err(error) => {
            tell(&format!(
                "error: as process 1, the executor must start itself again, and could not: {error}"
            ));
            Status::Deferred.exit_code().into()
        }
    }
}
