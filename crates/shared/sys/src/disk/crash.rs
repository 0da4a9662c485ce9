//! Named points at which a test can kill the process. Release builds have none.
//!
//! `HANDOFF_CRASH_LOG=FILE` lists the points that a command passes, one a line, such as
//! `after sync 2027-01-04T070000Z.jsonl #2`. `HANDOFF_CRASH_AT` set to one of those lines kills the
//! process there, and `HANDOFF_FREEZE_AT` stops it until it is sent SIGCONT.

#[cfg(not(debug_assertions))]
#[inline(always)]
pub fn crash_point(_name: std::fmt::Arguments<'_>) {}

#[cfg(debug_assertions)]
pub fn crash_point(name: std::fmt::Arguments<'_>) {
    use std::{collections::BTreeMap, env, fs::File, io::Write, sync::Mutex};

    use rustix::process::{Signal, getpid, kill_process};

    static PASSES: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());

    let mut passes = PASSES.lock().expect("no panic while counting");
    let count = passes.entry(name.to_string()).or_default();
    *count += 1;
    let point = format!("{name} #{count}");
    if let Some(path) = env::var_os("HANDOFF_CRASH_LOG") {
        let log = File::options().create(true).append(true).open(path);
        log.and_then(|mut log| writeln!(log, "{point}")).expect("the crash log is writable");
    }
    // A panic would run destructors, which a crash does not.
    for (variable, signal) in [("HANDOFF_CRASH_AT", Signal::KILL), ("HANDOFF_FREEZE_AT", Signal::STOP)] {
        if env::var(variable).is_ok_and(|wanted| wanted == point) {
            kill_process(getpid(), signal).expect("a process can signal itself");
        }
    }
}
