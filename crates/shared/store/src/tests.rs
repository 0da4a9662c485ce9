//! Run folders on a real disk, in a temporary folder.

use std::{fs, path::PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use handoff_home::RunsFolder;
use handoff_schemas::{
    Code, Problem, RunId,
    decision::{Action, Decision},
    job::{Job, Shared},
    json,
    plan::{Items, PLAN_FILE, Plan, TRANSCRIPT_FILE},
    transcript::Tokens,
};
use handoff_sys::disk::RealDisk;
use tempfile::TempDir;

use crate::{
    Disposition, Draft, JobRuns, Pause, RunHistory, SealedRun, Spent, Summary,
    summary::without_cleared_doubts,
};

const JOB: &str = r#"
formerly = "old"
destinations.hook = { kind = "webhook", url = "https://example.org" }
"#;

struct Store {
    runs: RunsFolder,
    job: Job,
    _folder: TempDir,
}

fn now() -> DateTime<Utc> {
    "2027-01-04T07:00:00Z".parse().unwrap()
}

fn run() -> RunId {
    "2027-01-04T070000Z".parse().unwrap()
}

impl Store {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let job =
            Job::parse("news".parse().unwrap(), "news.toml", JOB.as_bytes(), &Shared::default()).unwrap();
        Self { runs: RunsFolder::new(folder.path()), job, _folder: folder }
    }

    fn lock(&self) -> Result<JobRuns<'static>, Problem> {
        JobRuns::lock(&RealDisk, &self.runs, &self.job.name)
    }

    fn plan(&self) -> Plan {
        Plan::new(&self.job, run(), now(), Vec::new(), Decision::without_effect(Action::Skip, "quiet".into()))
    }

    fn draft<'a>(&self, runs: &'a JobRuns<'a>) -> Draft<'a> {
        let mut draft = runs.draft(run()).unwrap();
        draft.append(PLAN_FILE, json::pretty(&self.plan()).as_bytes()).unwrap();
        draft.append("inputs/notes.txt", b"one, ").unwrap();
        draft.append("inputs/notes.txt", b"two").unwrap();
        draft
    }

    fn seal(&self) -> PathBuf {
        let runs = self.lock().unwrap();
        self.draft(&runs).seal().unwrap()
    }
}

#[test]
fn a_sealed_draft_opens_with_the_bytes_that_were_written() {
    let store = Store::new();
    let folder = store.seal();
    assert_eq!(folder, store.runs.run("news", run()));
    let sealed = SealedRun::open(&RealDisk, &folder).unwrap();
    assert_eq!(sealed.files()["inputs/notes.txt"], b"one, two");
    assert_eq!(sealed.id().run, run());
}

#[test]
fn a_draft_is_not_a_run() {
    let store = Store::new();
    let runs = store.lock().unwrap();
    let _draft = store.draft(&runs);
    assert!(!runs.holds(run()).unwrap());
    let problem = SealedRun::open(&RealDisk, &store.runs.job("news").draft()).unwrap_err();
    assert_eq!(problem.code, Code::Unsealed);
}

#[test]
fn every_change_to_a_sealed_folder_is_named() {
    type Change = fn(PathBuf) -> std::io::Result<()>;
    let changes: [(&str, Change, &str); 5] = [
        ("inputs/notes.txt", |path| fs::write(path, "three"), "inputs/notes.txt has changed"),
        ("inputs/notes.txt", fs::remove_file, "inputs/notes.txt is missing"),
        ("more.md", |path| fs::write(path, ""), r#""more.md" is an extra file"#),
        ("more", fs::create_dir, r#""more" is an extra folder"#),
        ("link", |path| std::os::unix::fs::symlink(PLAN_FILE, path), r#""link" is a link or a special file"#),
    ];
    for (file, change, cause) in changes {
        let store = Store::new();
        let folder = store.seal();
        change(folder.join(file)).unwrap();
        let problem = SealedRun::open(&RealDisk, &folder).unwrap_err();
        assert_eq!(problem.code, Code::Tampered);
        assert_eq!(problem.message, format!("{} is not as it was sealed: {cause}", folder.display()));
    }
}

#[test]
fn what_reviewers_and_the_executor_add_breaks_no_seal() {
    let store = Store::new();
    let folder = store.seal();
    fs::create_dir(folder.join("approvals")).unwrap();
    for file in ["approvals/approve-ana.json", "journal.jsonl", "publish-result.json"] {
        fs::write(folder.join(file), "{}").unwrap();
    }
    SealedRun::open(&RealDisk, &folder).unwrap();
}

#[test]
fn only_one_planner_holds_a_job() {
    let store = Store::new();
    let first = store.lock().unwrap();
    assert_eq!(store.lock().err().map(|problem| problem.code), Some(Code::Locked));
    drop(first);
    assert!(store.lock().is_ok());
}

#[test]
fn failed_attempts_are_numbered_and_their_tokens_are_counted() {
    let store = Store::new();
    let runs = store.lock().unwrap();
    let tokens = Tokens { prompt: 30, ..Tokens::default() };
    let problem = Problem::new(Code::ModelFailed, "no answer", "try again");
    for number in [1, 2] {
        let mut draft = store.draft(&runs);
        draft
            .append(TRANSCRIPT_FILE, json::line(&serde_json::json!({ "tokens": tokens })).as_bytes())
            .unwrap();
        let folder = draft.keep_as_failed(&problem, now()).unwrap();
        assert_eq!(folder, store.runs.job("news").failed_attempt(run(), number));
    }
    let spent = Spent::read(&RealDisk, &store.runs.job("news")).unwrap();
    assert_eq!(spent.total, 60);
    assert_eq!(spent.last, 30);
}

#[test]
fn a_job_is_held_by_its_own_pause_its_old_names_and_the_homes() {
    let store = Store::new();
    let is_paused = || Pause::on_job(&RealDisk, &store.runs, &store.job).unwrap().is_some();
    for (job, holds) in [(Some("news"), true), (Some("old"), true), (None, true), (Some("other"), false)] {
        let pause = Pause { job: job.map(|job| job.parse().unwrap()), ..Pause::default() };
        pause.begin(&RealDisk, &store.runs).unwrap();
        assert_eq!(is_paused(), holds, "{job:?}");
        pause.end(&RealDisk, &store.runs).unwrap();
        assert!(!is_paused());
    }
}

#[test]
fn a_pause_that_cannot_be_read_still_holds() {
    let store = Store::new();
    fs::write(store.runs.pause_file(None), "not JSON").unwrap();
    assert_eq!(Pause::require_none(&RealDisk, &store.runs, &store.job).unwrap_err().code, Code::Paused);
}

#[test]
fn a_torn_line_of_pruned_runs_is_passed_over_and_then_replaced() {
    let store = Store::new();
    let folder = store.runs.job("news");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.pruned_file(), r#"{"run":"2027-01-0"#).unwrap();
    let history = RunHistory::of(&RealDisk, &store.runs, &store.job.name, now());
    assert!(history.pruned().unwrap().is_empty());

    history.note_pruned(&[Summary::new(&store.plan(), Disposition::Skipped)]).unwrap();
    let stored = fs::read_to_string(folder.pruned_file()).unwrap();
    assert_eq!(stored, "{\"run\":\"2027-01-04T070000Z\",\"fate\":\"skipped\"}\n");
    assert!(history.pruned_slots().unwrap().contains(&run().slot));
}

fn items(id: &str) -> Items {
    Items::from([("feed".parse().unwrap(), vec![id.to_owned()])])
}

#[test]
fn a_run_reserves_its_items_only_if_it_may_have_sent_them() {
    let plan = Store::new().plan();
    for (disposition, count) in [
        (Disposition::Published, 1),
        (Disposition::PartlyPublished, 1),
        (Disposition::Holding, 1),
        (Disposition::Skipped, 0),
        (Disposition::Dropped, 0),
    ] {
        let entry = Summary { items: items("a"), ..Summary::new(&plan, disposition) };
        assert_eq!(entry.reserved_items().count(), count, "{disposition:?}");
    }
}

#[test]
fn an_item_that_was_refused_for_a_doubt_is_free_once_the_doubt_is_cleared() {
    let dropped = Summary::new(&Store::new().plan(), Disposition::Dropped);
    let refused = Summary { already_sent: items("a"), ended_at: Some(now()), ..dropped.clone() };
    for (hours_later, count) in [(1, 0), (-1, 1)] {
        let cleared_at = Some(now() + TimeDelta::hours(hours_later));
        let doubted = Summary { items: items("a"), cleared_at, ..dropped.clone() };
        let entries = without_cleared_doubts(vec![doubted, refused.clone()]);
        assert_eq!(entries[1].reserved_items().count(), count);
    }
}
