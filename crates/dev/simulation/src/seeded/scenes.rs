//! Stories that chance seldom tells, played step by step with no other fault.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use fastrand::Rng;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Code, RunId, Status,
    journal::JOURNAL_FILE,
    result::{Line, RESULT_FILE},
};

use super::{
    machine::{HOME_RUNS, LEDGER, Machine, folder},
    planner::first_run,
    process::Process,
};
use crate::{
    classes::{KEYED_FOR_AN_HOUR, KEYED_FOR_EVER, LANDS, SEARCHABLE},
    parts::Fate,
};

/// A job of one step, and its first run.
fn sealed(class: RecoveryStrategy) -> (Machine, PathBuf) {
    let machine = Machine::new(&[class], Duration::from_hours(24), Rng::with_seed(0));
    let run = seal(&machine, first_run());
    (machine, run)
}

fn seal(machine: &Machine, run: RunId) -> PathBuf {
    Process::start(machine).plan(HOME_RUNS, run, &machine.repaired_bodies());
    folder(HOME_RUNS, run)
}

fn run(machine: &Machine, folder: &Path, fate: Fate) -> Line {
    let mut process = Process::start(machine);
    process.fate = Some(fate);
    process.run(folder).expect("nothing dies in a scene")
}

fn effects(machine: &Machine) -> usize {
    machine.clock.pass(LANDS);
    machine.receiver().effects_of("step0").len()
}

/// Leaves room for one more line as long as the ledger's first.
fn leave_room_for_an_intent(machine: &Machine) {
    let lines = machine.ledger_lines();
    machine
        .volume
        .room_bytes
        .set(lines.bytes().split_inclusive(|&byte| byte == b'\n').next().map(<[u8]>::len));
}

#[test]
fn adopting_an_old_doubt_never_clears_a_newer_one() {
    let (machine, first) = sealed(SEARCHABLE);
    run(&machine, &first, Fate::ConnectionRefused);
    let backup = machine.volume.back_up(LEDGER.as_ref());
    run(&machine, &first, Fate::RequestLost);
    let repair = seal(&machine, machine.next_repair());
    run(&machine, &repair, Fate::LandsLate);

    machine.volume.restore(LEDGER.as_ref(), backup.as_ref());
    Process::start(&machine).adopt(&repair);
    Process::start(&machine).adopt(&first);

    let status = run(&machine, &repair, Fate::Answered).status;
    assert_eq!((status, effects(&machine)), (Status::InDoubt, 1));
}

#[test]
fn an_adoption_outlasts_a_power_cut() {
    let (machine, first) = sealed(RecoveryStrategy::Blind);
    run(&machine, &first, Fate::ConnectionRefused);
    let ledger = machine.volume.back_up(LEDGER.as_ref());
    run(&machine, &first, Fate::Answered);
    let folder = machine.volume.back_up(&first);

    // Each power cut loses something else.
    for _ in 0..10 {
        machine.volume.restore(LEDGER.as_ref(), ledger.as_ref());
        machine.volume.restore(&first, folder.as_ref());
        Process::start(&machine).adopt(&first);
        machine.cut_power();
        assert_eq!(run(&machine, &first, Fate::Answered).status, Status::Published);
    }
    assert_eq!(effects(&machine), 1);
}

#[test]
fn a_published_result_that_cannot_be_read_is_not_replaced() {
    let (machine, first) = sealed(RecoveryStrategy::Blind);
    run(&machine, &first, Fate::Answered);
    let repair = seal(&machine, machine.next_repair());
    assert_eq!(run(&machine, &repair, Fate::Answered).status, Status::Published);

    let mut process = Process::start(&machine);
    process.job = &machine.edited_job;
    process.unreadable = Some(repair.join(RESULT_FILE));
    process.run(&repair);

    assert!(machine.says_published(&repair.join(RESULT_FILE)));
}

#[test]
fn a_result_is_the_last_guard_even_when_it_cannot_be_read() {
    let (machine, first) = sealed(RecoveryStrategy::Blind);
    run(&machine, &first, Fate::Answered);
    machine.volume.restore(LEDGER.as_ref(), None);
    machine.volume.restore(&first.join(JOURNAL_FILE), None);
    assert_eq!(run(&machine, &first, Fate::Answered).error.unwrap().code, Code::LedgerBehind);

    let mut process = Process::start(&machine);
    process.unreadable = Some(first.join(RESULT_FILE));
    let status = process.run(&first).unwrap().status;
    assert_eq!((status, effects(&machine)), (Status::Deferred, 1));
}

#[test]
fn a_repeat_that_fills_the_disk_never_denies_the_first_request() {
    let (machine, first) = sealed(KEYED_FOR_EVER);
    run(&machine, &first, Fate::ReplyLost);

    machine.volume.room_bytes.set(Some(0));
    let before_intent = run(&machine, &first, Fate::Answered).error.unwrap();
    assert!(before_intent.message.contains("may have reached"), "{before_intent}");

    leave_room_for_an_intent(&machine);
    let after_intent = run(&machine, &first, Fate::Answered).error.unwrap();
    assert!(after_intent.hint.contains("--done"), "{}", after_intent.hint);
}

#[test]
fn a_full_disk_defers_before_the_effect_and_gives_the_receipt_after_it() {
    let mut endings = Vec::new();
    for room_bytes in (0..4000).step_by(100) {
        let (machine, first) = sealed(RecoveryStrategy::Blind);
        machine.volume.room_bytes.set(Some(room_bytes));
        let line = run(&machine, &first, Fate::Answered);
        assert_eq!(usize::from(line.url.is_some()), effects(&machine), "with room for {room_bytes} bytes");
        endings.push((line.status, line.url.is_some()));
    }
    endings.dedup();
    let in_order = [
        (Status::Deferred, false),
        // The intent fitted, but not the record that nothing was sent.
        (Status::InDoubt, false),
        (Status::InDoubt, true),
        // Only the folder could not be told.
        (Status::Deferred, true),
        (Status::Published, true),
    ];
    assert_eq!(endings, in_order);
}

#[test]
fn a_reader_that_an_executor_overtakes_does_not_call_the_ledger_behind() {
    for operation in 0..20 {
        let (machine, first) = sealed(RecoveryStrategy::Blind);
        let executor = || drop(run(&machine, &first, Fate::Answered));
        let mut reader = Process::start(&machine);
        reader.interrupt_with(operation, &executor);
        assert_eq!(handoff_status::dry_run(&reader, &first).line.error, None, "at operation {operation}");
    }
}

/// The limit of the promise: nothing on this host can tell the second case from a short pause.
#[test]
fn a_clock_set_back_is_noticed_only_if_it_reads_earlier_than_the_attempt() {
    for (setback_minutes, ending) in [(130, (Status::InDoubt, 1)), (110, (Status::Published, 2))] {
        let (machine, first) = sealed(KEYED_FOR_AN_HOUR);
        run(&machine, &first, Fate::ReplyLost);
        machine.clock.pass(Duration::from_mins(120));
        machine.clock.jump_back(Duration::from_mins(setback_minutes));
        let status = run(&machine, &first, Fate::Answered).status;
        assert_eq!((status, effects(&machine)), ending);
    }
}
