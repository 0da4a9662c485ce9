//! A way into each state and each error code that a run can have, with what every reader must then say.

use handoff_test_support::Reply;

use crate::scene::*;

pub struct Case {
    /// Brings the run of minute 0 about. A tick follows, on the real clock.
    pub set_up: fn(&Scene),
    pub state: &'static str,
    /// The status, then the code if that is another word.
    pub verdict: &'static str,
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

const fn case(state: &'static str, verdict: &'static str, badge: &'static str, set_up: fn(&Scene)) -> Case {
    Case { set_up, state, verdict, job_state: "ok", notice: "", badge, items: Items::Held, has_result: true }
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

pub fn scene() -> Scene {
    let scene = Scene::new(&["prompt = \"Write.\"", "artifacts.note.kind = \"message\"", ITEMS]);
    scene.append_to_job("send = \"note\"");
    scene.draft(&serde_json::json!({ "action": "act" }), &[("note", "Hello.")]);
    scene
}

fn seal(scene: &Scene) {
    scene.seal_draft(&at(0)).is("sealed");
}

fn answering(scene: &Scene, status: u16) {
    scene.answer("/hook", status);
    seal(scene);
}

fn reviewed(scene: &Scene) {
    scene.edit(JOB, "review = \"none\"", "");
    seal(scene);
}

fn checked(scene: &Scene, verdict: &str) {
    scene.add_key("artifacts.note.check = [\"./check\"]");
    scene.script("check", "exit 0");
    seal(scene);
    scene.script("check", verdict);
}

fn searchable(scene: &Scene, probe: &str) {
    let keys = "destinations.script = { kind = \"command\", argv = [\"false\"], probe = [\"./probe\"] }";
    scene.add_key(keys);
    scene.edit(JOB, "to = \"hook\"", "to = \"script\"");
    scene.script("probe", probe);
    seal(scene);
}

/// Publishes the slot an hour later, with an item of its own.
fn publish_newer(scene: &Scene) {
    scene.write("items", r#"[{"n": 2}]"#);
    scene.seal_draft(&at(60)).is("sealed");
    scene.executor(&["run", &run(60)]).is("published");
    scene.write("items", r#"[{"n": 1}]"#);
}

fn publish(scene: &Scene) {
    seal(scene);
    scene.executor(&["run", RUN]).is("published");
}

pub const CASES: &[Case] = &[
    case("published", "published", "Published", seal).items(Items::Seen),
    case("skipped", "skipped", "Skipped", |scene| {
        scene.draft(&serde_json::json!({ "action": "skip", "reason": "Nothing new." }), &[]);
        scene.sh("rm draft/note.raw.md");
        seal(scene);
    })
    .items(Items::Freed),
    case("waiting", "waiting", "Waiting", reviewed).making("waiting", "a run is waiting for review"),
    case("paused", "deferred paused", "Deferred", |scene| {
        seal(scene);
        scene.executor(&["pause", "--reason", "Moving"]);
        scene.executor(&["run", RUN]);
    })
    .making("paused", ""),
    case("ready", "sealed", "Ready", |scene| {
        scene.add_key(ALL);
        scene.write("items", r#"[{"n": 2}]"#);
        scene.seal_draft(&at(-60)).is("sealed");
        scene.write("items", r#"[{"n": 1}]"#);
        answering(scene, 429);
    })
    .without_result(),
    case("deferred", "deferred rate_limited", "Deferred", |scene| answering(scene, 429)),
    case("deferred", "deferred auth", "Deferred", |scene| answering(scene, 401))
        .making("failing", "a run cannot be sent"),
    case("deferred", "deferred condition", "Deferred", |scene| {
        scene.append_to_job("when = [\"false\"]");
        seal(scene);
    }),
    case("settling", "deferred unavailable", "Deferred", |scene| {
        scene.add_key(KEYED);
        answering(scene, 503);
    }),
    case("settling", "deferred locked", "Deferred", |scene| {
        scene.add_key("destinations.script = { kind = \"command\", argv = [\"./effect\"] }");
        scene.edit(JOB, "to = \"hook\"", "to = \"script\"");
        scene.script(
            "effect",
            "cat >/dev/null; sleep 0.5; kill -9 $PPID; while [ -e jobs ]; do sleep 0.2; done",
        );
        seal(scene);
        scene.sh(&format!("executor run {RUN} >/dev/null 2>&1; true"));
    }),
    case("in_doubt", "in_doubt", "In doubt", |scene| answering(scene, 500)).making("in_doubt", DOUBT),
    // A repeat that is refused.
    case("in_doubt", "in_doubt", "In doubt", |scene| {
        scene.add_key(KEYED);
        answering(scene, 503);
        scene.executor(&["run", RUN]).is("deferred unavailable");
        scene.answer("/hook", 400);
    })
    .making("in_doubt", DOUBT),
    // A search that finds another file under the step's name.
    case("in_doubt", "in_doubt", "In doubt", |scene| {
        scene.add_key("destinations.site = { kind = \"directory\", path = \"public\" }");
        scene.edit(JOB, "to = \"hook\"", "to = \"site\"");
        seal(scene);
        scene.sh(&format!(
            "HANDOFF_CRASH_AT='after send send #1' executor run {RUN}; echo x >>\"$(ls public/*)\""
        ));
    })
    .making("in_doubt", DOUBT),
    // A search that cannot be made.
    case("settling", "deferred unavailable", "Deferred", |scene| searchable(scene, "exit 9")),
    // A keyed doubt that a newer slot has overtaken.
    case("in_doubt", "in_doubt", "In doubt", |scene| {
        scene.add_key(&format!("{KEYED}\n{ALL}"));
        answering(scene, 503);
        scene.executor(&["run", RUN]).is("deferred unavailable");
        scene.answer("/hook", 200);
        publish_newer(scene);
        scene.edit(JOB, ALL, "");
    })
    .making("in_doubt", DOUBT),
    case("failed", "failed send_failed", "Failed", |scene| answering(scene, 422))
        .making("failing", FAILED)
        .items(Items::Freed),
    case("failed", "failed unexpected_result", "Failed", |scene| {
        scene.append_to_job("expect = { url_host = \"example.org\" }");
        seal(scene);
    })
    .making("failing", FAILED)
    .items(Items::Seen),
    // A step that needs an address which the first did not give.
    case("failed", "failed unexpected_result", "Failed", |scene| {
        scene.append_to_job(&format!("{SECOND_STEP}when = [\"echo\", \"{{steps.send.url}}\"]"));
        seal(scene);
    })
    .making("failing", FAILED)
    .items(Items::Seen),
    case("unfinished", "failed unfinished", "Failed", |scene| {
        scene.append_to_job(SECOND_STEP);
        scene.answer_with("/other", |request| {
            Reply::text(if request.json()["run"] == id(0) { 429 } else { 200 }, "")
        });
        seal(scene);
        scene.executor(&["run", RUN]).is("deferred rate_limited");
        publish_newer(scene);
    })
    .making("failing", FAILED),
    case("blocked", "refused violates_plan", "Refused", |scene| checked(scene, "exit 1"))
        .making("failing", REFUSED),
    case("blocked", "error bad_job", "Failed", |scene| checked(scene, "kill -9 $$"))
        .making("failing", FAILED),
    case("blocked", "refused job_changed", "Refused", |scene| {
        seal(scene);
        scene.edit(JOB, "/hook\"", "/moved\"");
    })
    .making("failing", REFUSED),
    case("blocked", "refused tampered", "Refused", |scene| {
        seal(scene);
        scene.write(&format!("{RUN}/note.raw.md"), "Changed.");
    })
    .making("failing", REFUSED)
    .without_result(),
    case("blocked", "refused unsealed", "Refused", |scene| {
        seal(scene);
        scene.sh(&format!("rm {RUN}/SHA256SUMS"));
    })
    .making("failing", REFUSED)
    .without_result(),
    case("blocked", "refused newer_format", "Refused", |scene| {
        seal(scene);
        // A database needs its tables first. With files, this does nothing.
        scene.executor(&["ledger", "migrate"]);
        let record = r#"{"format":99}"#;
        let sum = scene.shell(&format!("printf %s '{record}' | sha256sum")).stdout;
        scene.replace_ledger(RUN, &format!("{{\"sha256\":\"{}\",\"record\":{record}}}\n", &sum[..64]));
    })
    .making("failing", REFUSED)
    .without_result(),
    case("ledger_fault", "refused ledger_behind", "Refused", |scene| {
        publish(scene);
        scene.lose_ledger();
    })
    .making("failing", REFUSED)
    .without_result(),
    case("ledger_fault", "failed ledger_damaged", "Failed", |scene| {
        publish(scene);
        scene.replace_ledger(RUN, &scene.ledger(RUN).replacen("intent", "intend", 1));
    })
    .making("failing", FAILED)
    .without_result(),
    case("overtaken", "refused stale", "Too late", |scene| {
        seal(scene);
        publish_newer(scene);
    })
    .items(Items::Freed),
    case("outdated", "refused stale", "Too late", |scene| {
        scene.add_key("inputs.head = { file = \"head\", pin = true }");
        scene.write("head", "abc");
        seal(scene);
        scene.write("head", "def");
    })
    .making("failing", REFUSED)
    .items(Items::Freed),
    case("expired", "refused expired", "Too late", |scene| {
        scene.edit(JOB, "90y", "1s");
        seal(scene);
        std::thread::sleep(std::time::Duration::from_millis(1100));
    })
    .making("failing", REFUSED)
    .items(Items::Freed),
    case("already_sent", "refused already_sent", "Refused", |scene| {
        scene.seal_draft(&at(-60)).is("sealed");
        scene.executor(&["run", &run(-60)]).is("published");
        scene.sh(&format!("rm -r runs/{}", run(-60)));
        seal(scene);
    })
    .making("failing", REFUSED)
    .items(Items::Seen),
    case("rejected", "refused rejected", "Rejected", |scene| {
        reviewed(scene);
        scene.executor(&["reject", RUN, "--reason", "No."]).is("finished");
    })
    .items(Items::Freed),
    case("replaced", "refused replaced", "Replaced", |scene| {
        seal(scene);
        scene.planner(&["repair", RUN, "--keep"]).is("sealed");
    })
    .items(Items::Seen),
    case("unknown", "error bad_job", "Unknown", |scene| {
        scene.executor(&["tick"]);
        seal(scene);
        scene.add_key("not toml");
    })
    .making("failing", "its file cannot be used")
    .without_result(),
    case("unknown", "error usage", "Unknown", |scene| {
        scene.executor(&["tick"]);
        seal(scene);
        scene.sh(&format!("rm {JOB}"));
    })
    .making("failing", "its file is missing")
    .without_result(),
];
