//! A way into each state and each error code that a run can have, with what every reader must then say.

use handoff_test_support::Reply;

use crate::fixture::*;

pub struct Case {
    /// Brings the run of minute 0 about. A tick follows, on the real clock.
    pub set_up: fn(&JobFixture),
    pub state: &'static str,
    /// The status, then the code if that is another word.
    pub status: &'static str,
    pub job_state: &'static str,
    /// Its headline, or empty for none.
    pub notice: &'static str,
    pub badge: &'static str,
    pub items: Items,
    pub has_result: bool,
}

/// What pruning and `unseen` make of the run.
#[derive(Clone, Copy, PartialEq)]
pub enum Items {
    /// It is kept, and holds its item.
    Held,
    /// It can be pruned, and its item counts as seen.
    Seen,
    /// It can be pruned, and its item is offered again.
    Freed,
}

const FAILED: &str = "a run failed";
const REFUSED: &str = "a run was refused";
const DOUBT: &str = "a step is in doubt";
const RUN: &str = "runs/digest/2026-01-05T080000Z";

const fn case(
    state: &'static str,
    status: &'static str,
    badge: &'static str,
    set_up: fn(&JobFixture),
) -> Case {
    Case { set_up, state, status, job_state: "ok", notice: "", badge, items: Items::Held, has_result: true }
}

impl Case {
    const fn making(self, job_state: &'static str, notice: &'static str) -> Self {
        Self { job_state, notice, ..self }
    }

    const fn items(self, items: Items) -> Self {
        Self { items, ..self }
    }

    const fn without_result(self) -> Self {
        Self { has_result: false, ..self }
    }
}

pub fn fixture() -> JobFixture {
    let fixture = JobFixture::new(&["prompt = \"Write.\"", "artifacts.note.kind = \"message\"", ITEMS]);
    fixture.append_to_job("send = \"note\"");
    fixture.draft(&serde_json::json!({ "action": "act" }), &[("note", "Hello.")]);
    fixture
}

fn seal(fixture: &JobFixture) {
    fixture.seal_draft(&at(0)).assert_status("sealed");
}

fn answering(fixture: &JobFixture, status: u16) {
    fixture.answer("/hook", status);
    seal(fixture);
}

fn reviewed(fixture: &JobFixture) {
    fixture.edit(JOB, "review = \"none\"", "");
    seal(fixture);
}

fn checked(fixture: &JobFixture, script: &str) {
    fixture.add_key("artifacts.note.check = [\"./check\"]");
    fixture.script("check", "exit 0");
    seal(fixture);
    fixture.script("check", script);
}

fn searchable(fixture: &JobFixture, probe: &str) {
    let keys = "destinations.script = { kind = \"command\", argv = [\"false\"], probe = [\"./probe\"] }";
    fixture.add_key(keys);
    fixture.edit(JOB, "to = \"hook\"", "to = \"script\"");
    fixture.script("probe", probe);
    seal(fixture);
}

/// Publishes the slot an hour later, with an item of its own.
fn publish_newer(fixture: &JobFixture) {
    fixture.write("items", r#"[{"n": 2}]"#);
    fixture.seal_draft(&at(60)).assert_status("sealed");
    fixture.executor(&["run", &run(60)]).assert_status("published");
    fixture.write("items", r#"[{"n": 1}]"#);
}

fn publish(fixture: &JobFixture) {
    seal(fixture);
    fixture.executor(&["run", RUN]).assert_status("published");
}

pub const CASES: &[Case] = &[
    case("published", "published", "Published", seal).items(Items::Seen),
    case("skipped", "skipped", "Skipped", |fixture| {
        fixture.draft(&serde_json::json!({ "action": "skip", "reason": "Nothing new." }), &[]);
        fixture.sh("rm draft/note.raw.md");
        seal(fixture);
    })
    .items(Items::Freed),
    case("waiting", "waiting", "Waiting", reviewed).making("waiting", "a run is waiting for review"),
    case("paused", "deferred paused", "Deferred", |fixture| {
        seal(fixture);
        fixture.executor(&["pause", "--reason", "Moving"]);
        fixture.executor(&["run", RUN]);
    })
    .making("paused", ""),
    case("ready", "sealed", "Ready", |fixture| {
        fixture.add_key(ALL);
        fixture.write("items", r#"[{"n": 2}]"#);
        fixture.seal_draft(&at(-60)).assert_status("sealed");
        fixture.write("items", r#"[{"n": 1}]"#);
        answering(fixture, 429);
    })
    .without_result(),
    case("deferred", "deferred rate_limited", "Deferred", |fixture| answering(fixture, 429)),
    case("deferred", "deferred auth", "Deferred", |fixture| answering(fixture, 401))
        .making("failing", "a run cannot be sent"),
    case("deferred", "deferred condition", "Deferred", |fixture| {
        fixture.append_to_job("when = [\"false\"]");
        seal(fixture);
    }),
    case("settling", "deferred unavailable", "Deferred", |fixture| {
        fixture.add_key(KEYED);
        answering(fixture, 503);
    }),
    case("settling", "deferred locked", "Deferred", |fixture| {
        fixture.add_key("destinations.script = { kind = \"command\", argv = [\"./effect\"] }");
        fixture.edit(JOB, "to = \"hook\"", "to = \"script\"");
        fixture.script(
            "effect",
            "cat >/dev/null; sleep 0.5; kill -9 $PPID; while [ -e jobs ]; do sleep 0.2; done",
        );
        seal(fixture);
        fixture.sh(&format!("executor run {RUN} >/dev/null 2>&1; true"));
    }),
    case("in_doubt", "in_doubt", "In doubt", |fixture| answering(fixture, 500)).making("in_doubt", DOUBT),
    // A repeat that is refused.
    case("in_doubt", "in_doubt", "In doubt", |fixture| {
        fixture.add_key(KEYED);
        answering(fixture, 503);
        fixture.executor(&["run", RUN]).assert_status("deferred unavailable");
        fixture.answer("/hook", 400);
    })
    .making("in_doubt", DOUBT),
    // A search that finds another file under the step's name.
    case("in_doubt", "in_doubt", "In doubt", |fixture| {
        fixture.add_key("destinations.site = { kind = \"directory\", path = \"public\" }");
        fixture.edit(JOB, "to = \"hook\"", "to = \"site\"");
        seal(fixture);
        fixture.sh(&format!(
            "HANDOFF_CRASH_AT='after send send #1' executor run {RUN}; echo x >>\"$(ls public/*)\""
        ));
    })
    .making("in_doubt", DOUBT),
    // A search that cannot be made.
    case("settling", "deferred unavailable", "Deferred", |fixture| searchable(fixture, "exit 9")),
    // A keyed doubt that a newer slot has overtaken.
    case("in_doubt", "in_doubt", "In doubt", |fixture| {
        fixture.add_key(&format!("{KEYED}\n{ALL}"));
        answering(fixture, 503);
        fixture.executor(&["run", RUN]).assert_status("deferred unavailable");
        fixture.answer("/hook", 200);
        publish_newer(fixture);
        fixture.edit(JOB, ALL, "");
    })
    .making("in_doubt", DOUBT),
    case("failed", "failed send_failed", "Failed", |fixture| answering(fixture, 422))
        .making("failing", FAILED)
        .items(Items::Freed),
    case("failed", "failed unexpected_result", "Failed", |fixture| {
        fixture.append_to_job("expect = { url_host = \"example.org\" }");
        seal(fixture);
    })
    .making("failing", FAILED)
    .items(Items::Seen),
    // A step that needs an address which the first did not give.
    case("failed", "failed unexpected_result", "Failed", |fixture| {
        fixture.append_to_job(&format!("{SECOND_STEP}when = [\"echo\", \"{{steps.send.url}}\"]"));
        seal(fixture);
    })
    .making("failing", FAILED)
    .items(Items::Seen),
    case("unfinished", "failed unfinished", "Failed", |fixture| {
        fixture.append_to_job(SECOND_STEP);
        fixture.answer_with("/other", |request| {
            Reply::text(if request.json()["run"] == id(0) { 429 } else { 200 }, "")
        });
        seal(fixture);
        fixture.executor(&["run", RUN]).assert_status("deferred rate_limited");
        publish_newer(fixture);
    })
    .making("failing", FAILED),
    case("blocked", "refused violates_plan", "Refused", |fixture| checked(fixture, "exit 1"))
        .making("failing", REFUSED),
    case("blocked", "error bad_job", "Failed", |fixture| checked(fixture, "kill -9 $$"))
        .making("failing", FAILED),
    case("blocked", "refused job_changed", "Refused", |fixture| {
        seal(fixture);
        fixture.edit(JOB, "/hook\"", "/moved\"");
    })
    .making("failing", REFUSED),
    case("blocked", "refused tampered", "Refused", |fixture| {
        seal(fixture);
        fixture.write(&format!("{RUN}/note.raw.md"), "Changed.");
    })
    .making("failing", REFUSED)
    .without_result(),
    case("blocked", "refused unsealed", "Refused", |fixture| {
        seal(fixture);
        fixture.sh(&format!("rm {RUN}/SHA256SUMS"));
    })
    .making("failing", REFUSED)
    .without_result(),
    case("blocked", "refused newer_format", "Refused", |fixture| {
        seal(fixture);
        // A database needs its tables first. With files, this does nothing.
        fixture.executor(&["ledger", "migrate"]);
        let record = r#"{"format":99}"#;
        let sum = fixture.shell(&format!("printf %s '{record}' | sha256sum")).stdout;
        fixture.replace_ledger(RUN, &format!("{{\"sha256\":\"{}\",\"record\":{record}}}\n", &sum[..64]));
    })
    .making("failing", REFUSED)
    .without_result(),
    case("ledger_fault", "refused ledger_behind", "Refused", |fixture| {
        publish(fixture);
        fixture.lose_ledger();
    })
    .making("failing", REFUSED)
    .without_result(),
    case("ledger_fault", "failed ledger_damaged", "Failed", |fixture| {
        publish(fixture);
        fixture.replace_ledger(RUN, &fixture.ledger(RUN).replacen("intent", "intend", 1));
    })
    .making("failing", FAILED)
    .without_result(),
    case("overtaken", "refused stale", "Too late", |fixture| {
        seal(fixture);
        publish_newer(fixture);
    })
    .items(Items::Freed),
    case("outdated", "refused stale", "Too late", |fixture| {
        fixture.add_key("inputs.head = { file = \"head\", pin = true }");
        fixture.write("head", "abc");
        seal(fixture);
        fixture.write("head", "def");
    })
    .making("failing", REFUSED)
    .items(Items::Freed),
    case("expired", "refused expired", "Too late", |fixture| {
        fixture.edit(JOB, "90y", "1s");
        seal(fixture);
        std::thread::sleep(std::time::Duration::from_millis(1100));
    })
    .making("failing", REFUSED)
    .items(Items::Freed),
    case("already_sent", "refused already_sent", "Refused", |fixture| {
        fixture.seal_draft(&at(-60)).assert_status("sealed");
        fixture.executor(&["run", &run(-60)]).assert_status("published");
        fixture.sh(&format!("rm -r runs/{}", run(-60)));
        seal(fixture);
    })
    .making("failing", REFUSED)
    .items(Items::Seen),
    case("rejected", "refused rejected", "Rejected", |fixture| {
        reviewed(fixture);
        fixture.executor(&["reject", RUN, "--reason", "No."]).assert_status("finished");
    })
    .items(Items::Freed),
    case("replaced", "refused replaced", "Replaced", |fixture| {
        seal(fixture);
        fixture.planner(&["repair", RUN, "--keep"]).assert_status("sealed");
    })
    .items(Items::Seen),
    case("unknown", "error bad_job", "Unknown", |fixture| {
        fixture.executor(&["tick"]);
        seal(fixture);
        fixture.add_key("not toml");
    })
    .making("failing", "its file cannot be used")
    .without_result(),
    case("unknown", "error usage", "Unknown", |fixture| {
        fixture.executor(&["tick"]);
        seal(fixture);
        fixture.sh(&format!("rm {JOB}"));
    })
    .making("failing", "its file is missing")
    .without_result(),
];
