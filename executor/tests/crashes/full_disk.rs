//! Writes that the kernel cuts short and then refuses, as it does on a full disk.
//!
//! A limit on the size of files needs no privilege, unlike a small file system. The error is EFBIG, not ENOSPC.

use handoff_test_support::{RUN, Ran, Reply};
use serde_json::json;

use crate::{audit, scene::Scene, steps::Step};

/// Room for an intent, and not for an outcome that holds [`long_url`].
const ONE_INTENT_BLOCKS: usize = 2;

/// A block is 512 bytes.
fn run_with_files_up_to(scene: &Scene, blocks: usize) -> Ran {
    scene.home.shell(&format!("trap '' XFSZ; ulimit -f {blocks}; exec executor run {RUN}"))
}

fn long_url() -> String {
    format!("https://example.org/{}", "a".repeat(600))
}

#[test]
fn before_the_effect_it_defers_and_sends_nothing() {
    for step in Step::ALL {
        let scene = Scene::new(&[step]);
        // With one block, the start of the intent reaches the file.
        for blocks in [0, 1] {
            run_with_files_up_to(&scene, blocks).is("deferred unavailable").says("Nothing has been sent");
            assert_eq!(scene.effects(step), 0);
        }
        scene.home.run().is("published");
        assert_eq!(scene.effects(step), 1);
    }
}

#[test]
fn after_the_effect_it_prints_the_receipt_and_is_in_doubt() {
    let step = Step::BlindWebhook;
    let scene = Scene::answering(&[step], |_| Reply::json(200, &json!({ "url": long_url() })));
    let ran = run_with_files_up_to(&scene, ONE_INTENT_BLOCKS).is("in_doubt").says("could not be recorded");
    assert_eq!(ran.line()["url"], long_url());

    scene.home.run().is("in_doubt");
    scene
        .home
        .executor(&["resolve", RUN, "--step", step.id(), "--done", "--url", &long_url()])
        .is("published");
    assert_eq!(scene.home.run().is("published").line()["url"], long_url());
    assert_eq!(scene.effects(step), 1);
}

#[test]
fn wherever_six_steps_run_out_of_room_each_takes_effect_once() {
    let scene = Scene::new(&Step::ALL);
    for blocks in 0.. {
        scene.rewind();
        let ran = run_with_files_up_to(&scene, blocks);
        assert_eq!(audit::finish(&scene), Ok(()), "{blocks} blocks");
        if ran.verdict() == "published" {
            break;
        }
        assert!(matches!(ran.code, Some(5 | 75)) && blocks < 50, "{blocks} blocks: {ran:#?}");
    }
}
