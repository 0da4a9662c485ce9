//! Crashes `planner seal` before and after each write, sync and rename.

use std::{collections::BTreeSet, fs};

use handoff_test_support::{RUN, SLOT};

use crate::{
    audit,
    points::{crash_at, passed_by},
    scene::Scene,
    steps::Step,
};

const PLANNER_SEAL: [&str; 7] = ["planner", "seal", "digest", "--from", "draft", "--slot", SLOT];

/// Every folder among the job's runs, hidden ones too.
fn folders(scene: &Scene) -> Vec<String> {
    let entries = fs::read_dir(scene.home.path("runs/digest")).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    folders.map(|entry| format!("runs/digest/{}", entry.file_name().display())).collect()
}

/// The files that `sha256sum` finds intact, or `None` if any is not.
fn sealed_files(scene: &Scene, folder: &str) -> Option<String> {
    let checked = scene.home.shell(&format!("cd {folder} && sha256sum -c SHA256SUMS"));
    (checked.code == Some(0)).then_some(checked.stdout)
}

#[test]
fn a_crashed_seal_leaves_a_whole_run_or_none_and_can_be_made_again() {
    let scene = Scene::new(&[Step::BlindWebhook]);
    let whole = sealed_files(&scene, RUN).unwrap();
    let mut verdicts = BTreeSet::new();

    scene.remove("runs");
    for point in passed_by(&scene, &PLANNER_SEAL) {
        scene.rewind();
        scene.remove("runs");
        crash_at(&scene, &PLANNER_SEAL, &point);
        for folder in folders(&scene) {
            let ran = scene.home.executor(&["run", &folder]);
            verdicts.insert(ran.verdict());
            if folder == RUN {
                ran.is("published");
                assert_eq!(sealed_files(&scene, &folder).as_ref(), Some(&whole));
            } else {
                ran.is("refused unsealed");
                assert_eq!(scene.effects(Step::BlindWebhook), 0);
            }
        }

        scene.home.seal_draft(SLOT).is("sealed");
        assert_eq!(folders(&scene), [RUN]);
        assert_eq!(audit::finish(&scene), Ok(()));
    }
    assert_eq!(Vec::from_iter(verdicts), ["published", "refused unsealed"]);
}
