//! Crashes `planner seal` before and after each write, sync and rename.

use std::{collections::BTreeSet, fs};

use handoff_test_support::{RUN, SLOT};

use crate::{
    audit,
    fixture::CrashFixture,
    points::{crash_at, passed_by},
    steps::Step,
};

const PLANNER_SEAL: [&str; 7] = ["planner", "seal", "digest", "--from", "draft", "--slot", SLOT];

/// Every folder among the job's runs, hidden ones too.
fn folders(fixture: &CrashFixture) -> Vec<String> {
    let entries = fs::read_dir(fixture.home.path("runs/digest")).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    folders.map(|entry| format!("runs/digest/{}", entry.file_name().display())).collect()
}

/// The files that `sha256sum` finds intact, or `None` if any is not.
fn sealed_files(fixture: &CrashFixture, folder: &str) -> Option<String> {
    let checked = fixture.home.shell(&format!("cd {folder} && sha256sum -c SHA256SUMS"));
    (checked.code == Some(0)).then_some(checked.stdout)
}

#[test]
fn a_crashed_seal_leaves_a_whole_run_or_none_and_can_be_made_again() {
    let fixture = CrashFixture::new(&[Step::BlindWebhook]);
    let whole = sealed_files(&fixture, RUN).unwrap();
    let mut statuses = BTreeSet::new();

    fixture.remove("runs");
    for point in passed_by(&fixture, &PLANNER_SEAL) {
        fixture.rewind();
        fixture.remove("runs");
        crash_at(&fixture, &PLANNER_SEAL, &point);
        for folder in folders(&fixture) {
            let output = fixture.home.executor(&["run", &folder]);
            statuses.insert(output.status());
            if folder == RUN {
                output.assert_status("published");
                assert_eq!(sealed_files(&fixture, &folder).as_ref(), Some(&whole));
            } else {
                output.assert_status("refused unsealed");
                assert_eq!(fixture.effects(Step::BlindWebhook), 0);
            }
        }

        fixture.home.seal_draft(SLOT).assert_status("sealed");
        assert_eq!(folders(&fixture), [RUN]);
        assert_eq!(audit::finish(&fixture), Ok(()));
    }
    assert_eq!(Vec::from_iter(statuses), ["published", "refused unsealed"]);
}
