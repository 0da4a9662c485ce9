//! Finds the named crash points of a debug build, and kills it at one.

use std::os::unix::process::ExitStatusExt;

use crate::fixture::CrashFixture;

pub const SIGKILL: i32 = 9;

/// Runs a command line to its end, and returns the points that it passed.
pub fn passed_by(fixture: &CrashFixture, argv: &[&str]) -> Vec<String> {
    fixture.home.write("points", "");
    let mut command = fixture.home.command(argv[0]);
    let output = command.args(&argv[1..]).env("HANDOFF_CRASH_LOG", "points").output().expect("it starts");
    let points: Vec<_> = fixture.home.read("points").lines().map(String::from).collect();
    assert!(!points.is_empty(), "only a debug build has crash points: {output:?}");
    points
}

/// Fails unless the point fired, since a name that is never reached would prove nothing.
pub fn crash_at(fixture: &CrashFixture, argv: &[&str], point: &str) {
    // Shown when a test fails.
    println!("{}: crash {point}", argv[..2].join(" "));
    let mut command = fixture.home.command(argv[0]);
    let output = command.args(&argv[1..]).env("HANDOFF_CRASH_AT", point).output().expect("it starts");
    assert_eq!(output.status.signal(), Some(SIGKILL), "`{point}` did not fire: {output:?}");
}
