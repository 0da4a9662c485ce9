//! Unsigned verdicts on a run in a temporary folder. The executor's tests sign with the real `ssh-keygen`.

use std::fs;

use chrono::{DateTime, Utc};
use handoff_home::HomePaths;
use handoff_schemas::{
    Code, Digest,
    decision::{Action, Decision},
    job::{Job, Shared},
    json,
    plan::{JOB_FILE, PLAN_FILE, Plan},
};
use handoff_store::{JobRuns, SealedRun};
use handoff_sys::disk::RealDisk;
use tempfile::TempDir;

use crate::{Policy, Statement, Tally, Verdict, VerdictFile, policy::Reviewer};

fn now() -> DateTime<Utc> {
    "2027-01-04T07:00:00Z".parse().unwrap()
}

fn job(keys: &str) -> Job {
    let hook = r#"destinations.hook = { kind = "webhook", url = "https://example.org" }"#;
    let text = format!("review = 'required'\n{keys}\n{hook}");
    Job::parse("news".parse().unwrap(), "news.toml", text.as_bytes(), &Shared::default()).unwrap()
}

struct UnderReview {
    run: SealedRun,
    policy: Policy,
    home: TempDir,
}

impl UnderReview {
    fn new(sealed_keys: &str, todays_keys: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let paths = HomePaths::new(home.path());
        let sealed = job(sealed_keys);
        let id = "2027-01-04T070000Z".parse().unwrap();
        let plan =
            Plan::new(&sealed, id, now(), Vec::new(), Decision::without_effect(Action::Skip, "".into()));
        let runs = JobRuns::lock(&RealDisk, paths.runs(), &sealed.name).unwrap();
        let mut draft = runs.draft(id).unwrap();
        draft.append(JOB_FILE, &sealed.source).unwrap();
        draft.append(PLAN_FILE, json::pretty(&plan).as_bytes()).unwrap();
        let run = SealedRun::open(&RealDisk, &draft.seal().unwrap()).unwrap();
        let policy = Policy::new(&job(todays_keys), &run, |path| paths.resolve(path), paths.runs());
        Self { run, policy, home }
    }

    fn statement(&self, verdict: Verdict, by: &str) -> Statement {
        Statement::new(verdict, &self.run, by, "too\nlong", now()).unwrap()
    }

    fn give(&self, verdict: Verdict, by: &str) {
        let file = VerdictFile::new(&self.statement(verdict, by), None, &self.run, &self.policy, now());
        file.unwrap().save(&self.run).unwrap();
    }

    /// As anyone who can write the folder could.
    fn put(&self, name: &str, text: &str) {
        let folder = self.run.folder().join("approvals");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }

    fn tally(&self) -> Tally {
        Tally::read(&RealDisk, &self.run, &self.policy, now()).unwrap()
    }
}

#[test]
fn a_person_counts_once() {
    let review = UnderReview::new("", "");
    review.give(Verdict::Approve, "ana");
    review.put("copy.json", &json::line(&review.statement(Verdict::Approve, "ana")));
    let tally = review.tally();
    assert_eq!(tally.counted.iter().map(|counted| counted.is_repeat).collect::<Vec<_>>(), [false, true]);
    assert_eq!(tally.approvals, 1);

    review.give(Verdict::Approve, "bo");
    assert_eq!(review.tally().approvals, 2);
}

#[test]
fn the_stricter_of_the_sealed_job_and_todays_binds() {
    let two = "approvers = 'signers'\napprovals = 2";
    let three = "approvers = 'signers'\napprovals = 3";
    for (sealed, todays) in [(three, two), (two, three)] {
        let review = UnderReview::new(sealed, todays);
        fs::write(review.home.path().join("signers"), "").unwrap();
        assert_eq!(review.tally().approvals_needed, 3);
    }
}

#[test]
fn a_sealed_list_of_approvers_makes_it_harder_to_send_but_not_to_stop() {
    let review = UnderReview::new("approvers = 'signers'", "");
    review.put("approve.json", &json::line(&review.statement(Verdict::Approve, "ana")));
    review.give(Verdict::Reject, "bo");
    let tally = review.tally();
    assert_eq!(tally.approvals, 0);
    assert_eq!(tally.ignored[0].why, "it is not signed, and the job names `approvers`");
    assert_eq!(tally.rejection().unwrap(), r#"the run was rejected by bo ("too long")"#);
}

#[test]
fn a_verdict_on_anything_else_is_ignored() {
    let review = UnderReview::new("", "");
    let good = review.statement(Verdict::Approve, "ana");
    let seal = Digest::of("other");
    review.put("1.json", &json::line(&Statement { job: "blog".parse().unwrap(), ..good.clone() }));
    review.put("2.json", &json::line(&Statement { seal, ..good.clone() }));
    review.put("3.json", "yes");
    review.put(".half-written", &json::line(&good));
    let tally = review.tally();
    assert_eq!(tally.approvals, 0);
    assert_eq!(tally.ignored.len(), 3);
    assert_eq!(tally.ignored[0].why, "it is for another run, blog/2027-01-04T070000Z");
    assert_eq!(tally.ignored[1].why, format!("it is for other bytes, with seal {}", seal.short()));
    assert!(tally.ignored[2].why.starts_with("it cannot be read as a verdict: "));
}

#[test]
fn a_rejection_needs_a_reason() {
    let review = UnderReview::new("", "");
    assert_eq!(
        Statement::new(Verdict::Reject, &review.run, "ana", " ", now()).unwrap_err().code,
        Code::Usage
    );
    assert!(Statement::new(Verdict::Approve, &review.run, "ana", " ", now()).is_ok());
}

#[test]
fn reviewers_may_be_one_person_by_key_or_by_name() {
    let listed =
        |name: &str, key: &str| Reviewer { names: vec![name.into()], key: Some(key.into()), is_proven: true };
    let ana = listed("ana@example.org", "one");
    assert!(ana.may_be(&listed("bo@example.org", "one")));
    assert!(ana.may_be(&listed("ana@example.org", "two")));
    assert!(ana.may_be(&listed("*@example.org", "two")));
    assert!(!ana.may_be(&listed("bo@example.org", "two")));
}
