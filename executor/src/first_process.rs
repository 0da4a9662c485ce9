//! As a container's first process, the executor does its work in a child.
//!
//! The kernel spares process 1 the SIGKILL that ends a lease. It spares it SIGTERM too, which is wanted: a
//! container that is asked to stop can finish its step.

use std::{
    env,
    os::unix::process::ExitStatusExt,
    process::{self, Command, ExitCode},
};

use handoff_cli::tell;
use handoff_schemas::Status;

/// `None` in any other process. Otherwise it returns when the child has ended.
pub fn hand_over() -> Option<ExitCode> {
    if process::id() != 1 {
        return None;
    }
    let code =
        match env::current_exe().and_then(|own| Command::new(own).args(env::args_os().skip(1)).status()) {
            // A signal is reported as a shell would report it.
            Ok(ending) => ending.code().unwrap_or_else(|| 128 + ending.signal().unwrap_or_default()) as u8,
            Err(error) => {
                tell(&format!(
                    "error: as process 1, the executor must start itself again, and could not: {error}"
                ));
                Status::Deferred.exit_code()
            }
        };
    Some(code.into())
}
