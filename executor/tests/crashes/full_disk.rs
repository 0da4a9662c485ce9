//! Writes that the kernel cuts short and then refuses, as it does on a full disk.
//!
//! A limit on the size of files needs no privilege, unlike a small file system. The error is EFBIG, not ENOSPC.

use handoff_test_support::{CommandOutput, MessageTable, RUN, Reply, assert_snapshot};
use serde_json::json;

use crate::{audit, fixture::CrashFixture, steps::Step};

/// Room for an intent, and not for an outcome that holds [`long_url`].
const ONE_INTENT_BLOCKS: usize = 2;

/// A block is 512 bytes.
fn run_with_files_up_to(fixture: &CrashFixture, blocks: usize) -> CommandOutput {
    fixture.home.shell(&format!("trap '' XFSZ; ulimit -f {blocks}; exec executor run {RUN}"))
}

fn long_url() -> String {
    format!("https://example.org/{}", "a".repeat(600))
}

#[test]
fn before_the_effect_it_defers_and_sends_nothing() {
    let mut messages = MessageTable::default();
    for step in Step::ALL {
        let fixture = CrashFixture::new(&[step]);
        // With one block, the start of the intent reaches the file.
        for blocks in [0, 1] {
            let output = run_with_files_up_to(&fixture, blocks).assert_status("deferred unavailable");
            messages.add(format!("{}, {blocks} blocks", step.id()), &output);
            assert_eq!(fixture.effects(step), 0);
        }
        fixture.home.run().assert_status("published");
        assert_eq!(fixture.effects(step), 1);
    }
    assert_snapshot!(messages);
}

#[test]
fn after_the_effect_it_prints_the_receipt_and_is_in_doubt() {
    let step = Step::BlindWebhook;
    let fixture = CrashFixture::answering(&[step], |_| Reply::json(200, &json!({ "url": long_url() })));
    let output = run_with_files_up_to(&fixture, ONE_INTENT_BLOCKS).assert_status("in_doubt");
    assert_snapshot!(output.stderr, @"
    error[in_doubt]: step `blind_webhook` is done, at https://example.org/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, but that could not be recorded: ledger/digest/2027-01-04T070000Z.jsonl: File too large (os error 27).

    hint: check the ledger's permissions and the disk's free space, then run this again: `executor run digest/2027-01-04T070000Z`. If it is still in doubt:
      executor resolve digest/2027-01-04T070000Z --step blind_webhook --done --url 'https://example.org/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'
    ");
    assert_eq!(output.json_line()["url"], long_url());

    fixture.home.run().assert_status("in_doubt");
    fixture
        .home
        .executor(&["resolve", RUN, "--step", step.id(), "--done", "--url", &long_url()])
        .assert_status("published");
    assert_eq!(fixture.home.run().assert_status("published").json_line()["url"], long_url());
    assert_eq!(fixture.effects(step), 1);
}

#[test]
fn wherever_six_steps_run_out_of_room_each_takes_effect_once() {
    let fixture = CrashFixture::new(&Step::ALL);
    for blocks in 0.. {
        fixture.rewind();
        let output = run_with_files_up_to(&fixture, blocks);
        assert_eq!(audit::finish(&fixture), Ok(()), "{blocks} blocks");
        if output.status() == "published" {
            break;
        }
        assert!(matches!(output.code, Some(5 | 75)) && blocks < 50, "{blocks} blocks: {output:#?}");
    }
}
