//! Runs other programs: no shell, a time limit that ends their children too, and bounded memory.
//!
//! An `Err` from here always means that the program never started.

mod trace;

use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek, Write},
    os::unix::{
        fs::FileExt,
        process::{CommandExt, ExitStatusExt},
    },
    process::{Child, Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rustix::{
    fs::{OFlags, fcntl_setfl},
    process::{Pid, Signal, kill_process_group},
};
pub use trace::{is_running, leave_trace};
use wait_timeout::ChildExt;

const TAIL_BYTES: u64 = 64 << 10;
/// How long output is still read after a program exits, for a filter such as that of `exec > >(sort)`.
const OUTPUT_GRACE: Duration = Duration::from_millis(250);
/// Between reads of an empty pipe. The pause grows while the program is quiet.
const PAUSE_MIN: Duration = Duration::from_micros(50);
const PAUSE_MAX: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// It was killed at its time limit.
    TimedOut(Duration),
    /// It was killed because it printed too much.
    Overflowed,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "was stopped at its time limit of {limit:.0?}"),
            Self::Overflowed => write!(f, "printed more than the limit"),
        }
    }
}

#[derive(Debug)]
pub struct Output {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    /// Only the end of it.
    pub stderr: Vec<u8>,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// Runs a program for what it prints, which is kept whole up to `stdout_bytes_max`.
///
/// A child that it leaves behind may hold the pipe open for ever, so reading ends soon after it exits.
pub fn capture(
    mut command: Command,
    stdin: &[u8],
    timeout: Duration,
    stdout_bytes_max: usize,
) -> io::Result<Output> {
    let (reader, writer) = io::pipe()?;
    fcntl_setfl(&reader, OFlags::NONBLOCK)?;
    command.stdout(writer);
    let mut running = RunningChild::start(command, stdin, timeout)?;
    let mut reader = reader.take(stdout_bytes_max as u64 + 1);
    let mut stdout = Vec::new();
    let mut last_output = Instant::now();
    let mut exited: Option<Instant> = None;
    loop {
        // Asked before the read, so that all which the program itself printed is in the pipe by then.
        let is_last_read = exited.is_some_and(|at| at.elapsed() >= OUTPUT_GRACE);
        let length_before = stdout.len();
        let is_open =
            reader.read_to_end(&mut stdout).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        if stdout.len() > stdout_bytes_max {
            return Ok(Output { stdout, ..running.kill(Ending::Overflowed) });
        }
        if exited.is_none() && running.has_exited() {
            exited = Some(Instant::now());
        }
        if !is_open || is_last_read {
            return Ok(Output { stdout, ..running.finish() });
        }
        if exited.is_none() && running.started.elapsed() >= timeout {
            return Ok(running.kill(Ending::TimedOut(timeout)));
        }
        if stdout.len() > length_before {
            last_output = Instant::now();
        }
        thread::sleep((last_output.elapsed() / 4).clamp(PAUSE_MIN, PAUSE_MAX));
    }
}

/// Runs a program for what it does, and keeps only the end of what it prints.
///
/// Its streams are files, not pipes. So if we are killed it still reads all of its input and gets no
/// SIGPIPE, and a daemon that it leaves behind holds nothing up.
pub fn run(mut command: Command, stdin: &[u8], timeout: Duration) -> io::Result<Output> {
    let stdout = tempfile::tempfile()?;
    command.stdout(stdout.try_clone()?);
    let output = RunningChild::start(command, stdin, timeout)?.finish();
    Ok(Output { stdout: tail(&stdout), ..output })
}

/// Ends every program that is running. Each has its own process group, which Ctrl-C does not reach.
pub fn kill_all() {
    for group in running_groups().iter() {
        // It fails for a group that has just ended, and for another user's, which we cannot help.
        let _ = kill_process_group(*group, Signal::KILL);
    }
}

fn running_groups() -> MutexGuard<'static, Vec<Pid>> {
    static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct RunningChild {
    child: Child,
    stderr: File,
    started: Instant,
    timeout: Duration,
}

impl RunningChild {
    fn start(mut command: Command, input: &[u8], timeout: Duration) -> io::Result<Self> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let stderr = tempfile::tempfile()?;
        command.stdin(stdin).stderr(Stdio::from(stderr.try_clone()?)).process_group(0);
        let mut groups = running_groups();
        let child = command.spawn()?;
        groups.push(Pid::from_child(&child));
        Ok(Self { child, stderr, started: Instant::now(), timeout })
    }

    fn has_exited(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(_)))
    }

    fn finish(mut self) -> Output {
        let timeout = self.timeout;
        match self.child.wait_timeout(timeout.saturating_sub(self.started.elapsed())) {
            Ok(Some(status)) => self.output(
                status.code().map_or(Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited),
            ),
            Ok(None) | Err(_) => self.kill(Ending::TimedOut(timeout)),
        }
    }

    fn kill(mut self, ending: Ending) -> Output {
        // It fails for a group that has just ended, and for another user's.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        // Bounded, because a program that runs as another user ignores our signal.
        let _ = self.child.wait_timeout(Duration::from_secs(5));
        self.output(ending)
    }

    fn output(self, ending: Ending) -> Output {
        running_groups().retain(|group| *group != Pid::from_child(&self.child));
        Output { ending, stdout: Vec::new(), stderr: tail(&self.stderr) }
    }
}

fn tail(file: &File) -> Vec<u8> {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = vec![0; length.min(TAIL_BYTES) as usize];
    file.read_exact_at(&mut bytes, length.saturating_sub(TAIL_BYTES)).map_or_else(|_| Vec::new(), |()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn both_streams_and_the_exit_code_are_kept() {
        let script = "cat; echo warning >&2; exit 3";
        for output in [capture(shell(script), b"input", AMPLE, 5), run(shell(script), b"input", AMPLE)] {
            let output = output.unwrap();
            assert_eq!(output.ending, Ending::Exited(3));
            assert_eq!(output.stdout, b"input");
            assert_eq!(output.stderr, b"warning\n");
        }
    }

    #[test]
    fn a_program_is_killed_at_its_time_limit() {
        let limit = Duration::from_millis(50);
        assert_eq!(run(shell("sleep 60"), b"", limit).unwrap().ending, Ending::TimedOut(limit));
        assert_eq!(capture(shell("sleep 60"), b"", limit, 5).unwrap().ending, Ending::TimedOut(limit));
    }

    #[test]
    fn capture_stops_one_byte_past_its_limit() {
        let output = capture(shell("cat"), b"0123456789", AMPLE, 4).unwrap();
        assert_eq!(output.ending, Ending::Overflowed);
        assert_eq!(output.stdout, b"01234");
    }

    #[test]
    fn run_keeps_only_the_end_of_a_long_output() {
        let tail = vec![b'z'; TAIL_BYTES as usize];
        let output = run(shell("cat"), &[b"start".as_slice(), &tail].concat(), AMPLE).unwrap();
        assert_eq!(output.stdout, tail);
    }

    #[test]
    fn a_program_that_cannot_start_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let error = run(Command::new(folder.path().join("absent")), b"", AMPLE).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }
}
