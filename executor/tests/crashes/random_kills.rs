//! `kill -9` at random moments, first runs and resumes alike.
//!
//! `HANDOFF_TEST_KILLS` sets how many must hit a live executor, and `HANDOFF_TEST_SEED` where in a run each is
//! aimed. Where it lands is up to the machine, so a seed does not replay a run exactly.

use std::{
    collections::BTreeMap,
    os::unix::process::ExitStatusExt,
    process::{Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use handoff_schemas::journal::Event;

use crate::{
    audit::{self, AuditedState, Violation},
    fixture::CrashFixture,
    points::SIGKILL,
    setting,
    steps::{RecoveryStrategy, SLOW_COMMANDS, Step},
};

/// The span in which kills fall grows with each hit and shrinks with each finished run. So it follows the
/// machine's load, and a run takes about `KILLS_A_RUN` hits.
const SPAN_GROWTH: f64 = 1.05;
const KILLS_A_RUN: i32 = 4;
const RUNS_A_SLOW_RUN: usize = 8;
/// When to give up waiting for a kill to land in a certain place.
pub const KILLS_MAX: usize = 3_000;

#[derive(Debug, Default)]
pub struct Tally {
    runs: usize,
    pub kills: usize,
    /// The killed executor had written an intent, and not its outcome.
    kills_between_intent_and_outcome: BTreeMap<RecoveryStrategy, usize>,
    /// It had found an earlier executor's intent with no outcome, and had recorded nothing yet.
    kills_while_resuming_a_doubt: usize,
    blind_doubts_that_had_happened: usize,
    blind_doubts_that_had_not: usize,
    deferrals: usize,
}

impl Tally {
    fn note_kill(&mut self, fixture: &CrashFixture, records_before: usize) {
        self.kills += 1;
        let ledger = fixture.ledger();
        match ledger.last().map(|record| &record.event) {
            Some(Event::Intent { step, .. }) if ledger.len() > records_before => {
                *self.kills_between_intent_and_outcome.entry(Step::with_id(step).class()).or_default() += 1;
            }
            Some(Event::Intent { .. }) => self.kills_while_resuming_a_doubt += 1,
            _ => {}
        }
    }

    fn note(&mut self, state: &AuditedState) {
        match state {
            AuditedState::Published => self.runs += 1,
            AuditedState::Deferred => self.deferrals += 1,
            AuditedState::Resolved { was_done: true } => self.blind_doubts_that_had_happened += 1,
            AuditedState::Resolved { was_done: false } => self.blind_doubts_that_had_not += 1,
        }
    }

    fn has_hit_every_class(&self) -> bool {
        Step::ALL.iter().all(|step| self.kills_between_intent_and_outcome.contains_key(&step.class()))
    }
}

/// Kills executors, slot after slot, until `is_enough`. The last run is then left to finish.
pub fn kill_until(
    fixture: &mut CrashFixture,
    is_enough: impl Fn(&Tally) -> bool,
) -> Result<Tally, Violation> {
    let seed = setting("HANDOFF_TEST_SEED", 1);
    println!("HANDOFF_TEST_SEED={seed}");
    let (mut random, mut tally) = (fastrand::Rng::with_seed(seed), Tally::default());

    let started = Instant::now();
    audit::finish(fixture)?;
    let mut span = started.elapsed();
    fixture.next_slot();

    let mut answers_without_an_end = 0;
    while !is_enough(&tally) {
        let records_before = fixture.ledger().len();
        let output = run_and_kill(fixture, span.mul_f64(random.f64()));
        if output.status.signal() == Some(SIGKILL) {
            tally.note_kill(fixture, records_before);
            audit::check(fixture)?;
            span = span.mul_f64(SPAN_GROWTH);
            continue;
        }
        let state = audit::follow_up(fixture, &output.into())?;
        tally.note(&state);
        answers_without_an_end += 1;
        if state == AuditedState::Published {
            fixture.next_slot();
            if random.usize(..RUNS_A_SLOW_RUN) == 0 {
                fixture.home.write(SLOW_COMMANDS, "");
            } else {
                fixture.remove(SLOW_COMMANDS);
            }
            span = span.div_f64(SPAN_GROWTH.powi(KILLS_A_RUN));
            answers_without_an_end = 0;
        } else if answers_without_an_end > audit::RESUMES_MAX {
            return Err(Violation::NeverFinished);
        }
    }
    audit::finish(fixture)?;
    tally.runs += 1;
    Ok(tally)
}

/// Only the executor is killed. A command that it has started lives on, as it would.
fn run_and_kill(fixture: &CrashFixture, delay: Duration) -> Output {
    let mut command = fixture.home.command("executor");
    command.args(["run", &fixture.run()]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut executor = command.spawn().expect("the executor starts");
    thread::sleep(delay);
    executor.kill().and_then(|()| executor.wait_with_output()).expect("the executor is our child")
}

#[test]
fn no_kill_repeats_or_loses_an_effect() {
    let kills = setting("HANDOFF_TEST_KILLS", 60);
    // A few kills can all miss a class by chance, so the test goes on until they have not.
    let is_enough =
        |tally: &Tally| tally.kills >= kills && (tally.has_hit_every_class() || tally.kills >= KILLS_MAX);
    let tally = kill_until(&mut CrashFixture::new(&Step::ALL), is_enough).unwrap();
    println!("0 duplicates, 0 unreported losses, 0 keyed or searchable steps in doubt: {tally:#?}");
    assert!(tally.has_hit_every_class());
}
