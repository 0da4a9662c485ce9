//! Nothing hides a stop or a doubt.

use handoff_test_support::{Reply, wait_until};

use crate::scene::*;

const YEAR: i64 = 60 * 24 * 365;
const DAY: i64 = 60 * 24;

#[test]
fn a_slot_sent_far_ahead_stops_no_other_and_clears_no_failure() {
    let scene = Scene::new(&[HOURLY]);
    scene.planner(&["plan", "digest", "--slot", &at(YEAR)]).is("sealed");
    scene.ticks(0);
    scene.ticks(60);
    assert_eq!(scene.sent("/hook"), [id(0), id(YEAR), id(60)]);

    scene.answer("/hook", 422);
    scene.ticks(120);
    assert_eq!(scene.status(121), "failing, run send_failed");
    assert_eq!(scene.notices(), ["a run failed"]);
    let status = scene.executor(&["status", "--json", "--now", &at(121)]).line();
    assert_eq!((text(&status["last_run"]), text(&status["last_published_slot"])), (id(120), at(60)));
}

#[test]
fn a_failure_in_a_slot_far_ahead_clears_with_the_next_success() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    scene.answer("/hook", 422);
    scene.planner(&["plan", "digest", "--slot", &at(YEAR)]).is("sealed");
    scene.acts(1);
    assert_eq!(scene.status(2), "failing, run send_failed");
    scene.answer("/hook", 200);
    scene.ticks(60);
    assert_eq!(scene.status(61), "ok");
}

#[test]
fn a_run_sealed_ahead_proves_no_planner_alive_or_well() {
    let scene = Scene::new(&[HOURLY, "inputs.notes.file = \"items\""]);
    scene.ticks(0);
    scene.planner(&["plan", "digest", "--slot", &at(30 * DAY)]).is("sealed");
    scene.acts(75);
    assert_eq!(scene.status(75), "overdue");
    scene.sh("rm items");
    scene.ticks(76);
    assert_eq!(scene.status(77), "failing, planning input_failed");
    assert_eq!(scene.notices(), ["a slot is overdue", "planning failed"]);
}

#[test]
fn a_clock_that_jumped_a_few_hours_and_came_back_is_an_alarm_until_it_is_mended() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    scene.ticks(180);
    scene.ticks(10);
    assert!(scene.status(10).starts_with("overdue") && scene.status(10).contains("clock"));
    assert_eq!(scene.heartbeat(), "down");

    scene.sh("rm runs/digest/.agenda.json");
    scene.ticks(60);
    assert_eq!((scene.status(61), scene.heartbeat()), ("ok".into(), "up"));
    assert_eq!(scene.sent("/hook"), [id(0), id(180), id(60)]);
}

#[test]
fn a_run_that_a_jump_expired_is_not_made_good_by_the_jumps_own_run() {
    let scene = Scene::new(&[DAILY, ALL]);
    scene.edit(JOB, "90y", "1h");
    scene.plans(0);
    scene.ticks(DAY);
    scene.sh("rm runs/digest/.agenda.json");
    scene.ticks(10);
    assert_eq!(scene.status(10), "failing, run expired");
}

#[test]
fn a_slot_that_was_missed_is_an_alarm_until_a_later_one_has_a_run() {
    let scene = Scene::new(&[DAILY, "catch_up = \"none\""]);
    scene.ticks(0);
    scene.ticks(DAY + 30);
    assert_eq!(scene.status(DAY + 600), "overdue, missed");
    scene.ticks(2 * DAY);
    assert_eq!(scene.status(2 * DAY), "ok");
}

#[test]
fn a_ledger_that_was_restored_is_an_alarm_until_every_run_is_adopted() {
    let scene = Scene::new(&[HOURLY, ALL]);
    scene.ticks(0);
    scene.ticks(120);
    // Only the records go back, as with a database. More runs follow than are checked each time.
    scene.replace_ledger(&run(60), "");
    scene.replace_ledger(&run(120), "");
    scene.ticks(40 * 60);
    assert_eq!(scene.status(40 * 60), "failing, run ledger_behind");
    assert_eq!(scene.listed(&["--problems"]).len(), 2);
    assert_eq!(scene.heartbeat(), "down");

    scene.executor(&["adopt", &run(60)]).is("published");
    assert_eq!(scene.status(40 * 60), "failing, run ledger_behind");
    scene.executor(&["adopt", &run(120)]).is("published");
    scene.ticks(41 * 60);
    assert_eq!(scene.notices(), ["a run was refused", "recovered"]);
    assert_eq!(scene.sent("/hook").len(), 42);
}

#[test]
fn a_doubt_outlives_its_folder_and_can_be_answered_without_it() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    scene.sh("cp -a runs backup");
    scene.lose_replies("/hook");
    scene.ticks(60);
    scene.answer("/hook", 200);
    scene.ticks(120);
    assert_eq!(scene.heartbeat(), "down", "a later success does not settle a doubt");

    scene.sh("rm -r runs && mv backup runs");
    scene.ticks(130);
    assert_eq!(scene.status(130), format!("in_doubt, in_doubt {}", id(60)));
    assert_eq!(scene.listed(&["--problems"])[0]["id"], run(60));
    assert!(!scene.notices().contains(&"recovered".into()));

    scene.executor(&["resolve", &run(60), "--step", "send", "--done"]).is("published");
    scene.ticks(180);
    assert_eq!(scene.notices().last().unwrap(), "recovered");
    assert_eq!(scene.sent("/hook"), [id(0), id(60), id(120), id(180)]);
}

#[test]
fn a_failure_outlives_its_folder() {
    let scene = Scene::new(&[DAILY]);
    scene.answer("/hook", 422);
    scene.ticks(0);
    scene.sh(&format!("rm -r runs/{}", run(0)));
    scene.ticks(10);
    assert!(scene.status(10).starts_with("failing"));
    assert!(!scene.notices().contains(&"recovered".into()));
}

#[test]
fn a_broken_job_a_tampered_folder_and_a_pause_hide_no_doubt() {
    let harms = [
        "echo broken >>jobs/digest.toml",
        "rm jobs/digest.toml",
        "touch runs/digest/2026-01-05T080000Z/extra",
        "executor pause --reason Away",
    ];
    for harm in harms {
        let scene = Scene::new(&[DAILY]);
        scene.plans(0);
        scene.kill_tick_while_sending(0);
        scene.sh(harm);
        scene.acts(1);
        assert!(scene.status(1).starts_with("in_doubt"), "{harm}: {}", scene.status(1));
        assert_eq!(scene.listed(&[])[0]["status"], "in_doubt", "{harm}");
        assert!(scene.notices().contains(&"a step is in doubt".into()), "{harm}: {:?}", scene.notices());
    }
}

#[test]
fn a_job_whose_file_is_gone_fails_until_it_is_retired() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    scene.executor(&["retire", "digest"]).is("error usage").says("still has its file");
    scene.sh("mv jobs/digest.toml away");
    scene.ticks(1).says("executor retire digest");
    assert_eq!((scene.status(1), scene.heartbeat()), ("failing, job".into(), "down"));
    assert_eq!(scene.notices(), ["its file is missing"]);

    scene.executor(&["retire", "digest"]).is("finished");
    let status = scene.executor(&["status", "--json"]);
    assert_eq!((&*status.stdout, status.code), ("", Some(0)));

    scene.sh("mv away jobs/digest.toml");
    scene.ticks(60);
    scene.sh("rm jobs/digest.toml");
    assert_eq!(scene.status(61), "failing, job");
}

#[test]
fn a_broken_handoff_toml_is_told_once_and_leaves_no_healthy_metrics() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    let write_metrics = || scene.executor(&["status", "--prometheus", "--out", "m.prom", "--now", &at(1)]);
    write_metrics();
    scene.sh("touch handoff.toml; cp handoff.toml good; echo 'x =' >>handoff.toml");
    for minutes in [1, 2, 60] {
        scene.acts(minutes).is("error bad_job");
    }
    assert_eq!(write_metrics().code, Some(2));
    assert!(scene.read("m.prom").contains("handoff_job_healthy{name=\"digest\"} 0"));
    assert_eq!(scene.heartbeat(), "down");

    scene.sh("mv good handoff.toml");
    scene.ticks(61);
    assert_eq!(scene.notices(), ["its home cannot be used", "recovered"]);
    assert_eq!(scene.heartbeat(), "up");
}

#[test]
fn a_disk_that_takes_no_write_is_told_to_notify_and_the_heartbeat() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    let ticked = scene.shell(&format!("trap '' XFSZ; ulimit -f 0; exec executor tick --now {}", at(75)));
    assert_eq!(ticked.code, Some(1));
    assert_eq!(scene.notices(), ["its tick cannot work"]);
    assert!(scene.notice_bodies()[0].contains("Also: a slot is overdue"));
    assert_eq!(scene.heartbeat(), "down");
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn a_full_disk_is_told_once_and_so_is_its_end() {
    struct Mounted<'a>(&'a Scene);
    impl Drop for Mounted<'_> {
        fn drop(&mut self) {
            self.0.shell("umount small");
        }
    }
    let scene = Scene::new(&[HOURLY]);
    scene.write("handoff.toml", "runs = \"small/runs\"\nledger = \"small/ledger\"");
    scene.sh("mkdir small && mount -t tmpfs -o size=1m tmpfs small");
    let _mounted = Mounted(&scene);
    scene.ticks(0);
    scene.shell("cat /dev/zero >small/filler");
    for minutes in (60..240).step_by(20) {
        scene.ticks(minutes);
    }
    assert_eq!((scene.notices(), scene.heartbeat()), (vec!["its tick cannot work".into()], "down"));
    assert!(scene.status(240).contains("tick"));

    scene.sh("rm small/filler");
    scene.ticks(240);
    assert_eq!((scene.notices().pop(), scene.heartbeat()), (Some("recovered".into()), "up"));
}

#[test]
fn an_optional_input_that_stays_dead_for_a_day_is_a_failure() {
    let scene =
        Scene::new(&[HOURLY, "inputs.news = { file = \"news\", optional = true, skip_if_empty = true }"]);
    scene.ticks(0);
    scene.ticks(DAY - 60);
    assert_eq!(scene.status(DAY - 60), "ok");
    scene.ticks(DAY);
    assert_eq!((scene.status(DAY), scene.heartbeat()), ("failing, input news".into(), "down"));

    scene.write("news", "");
    scene.ticks(DAY + 60);
    assert_eq!(scene.notices(), ["slots were missed", "an input is dead", "recovered"]);
}

#[test]
fn a_repair_that_cannot_be_looked_at_defers_its_run_and_does_not_close_it() {
    let scene = Scene::new(&[DAILY]);
    scene.plans(0);
    let repair = format!("runs/{}.r2", run(0));
    scene.sh(&format!("ln -s {}.r2 {repair}", id(0)));
    scene.executor(&["run", &run(0)]).is("deferred unavailable");
    scene.sh(&format!("rm {repair}"));
    scene.executor(&["run", &run(0)]).is("published");
}

#[test]
fn a_planner_that_has_never_worked_is_overdue_from_the_first_slot() {
    let scene = Scene::new(&[DAILY]);
    scene.acts(1);
    assert_eq!(scene.status(14), "ok");
    assert_eq!(scene.status(15), "overdue");
}

#[test]
fn a_run_that_was_put_off_says_why_though_its_result_could_not_be_written() {
    let scene = Scene::new(&[DAILY]);
    scene.plans(0);
    let folder = format!("runs/{}", run(0));
    scene.answer("/hook", 429);
    scene.acts(0);
    // What an executor that may not write the folder leaves there.
    scene.sh(&format!("rm {folder}/journal.jsonl {folder}/publish-result.json"));
    assert_eq!(scene.status(15), "failing, deferred rate_limited");
}

#[test]
fn a_second_plan_for_a_slot_does_not_hide_that_the_first_stopped_halfway() {
    let scene = Scene::new(&[DAILY]);
    scene.append_to_job(SECOND_STEP);
    scene.answer("/other", 422);
    scene.ticks(0);
    scene.answer("/other", 200);
    scene.sh("rm -r runs");
    assert_eq!(scene.ticks(1).verdict(), "refused replaced");
    assert_eq!(scene.status(1), "failing, run unfinished");
    scene.shell(&format!("planner repair {} --keep | executor run -", run(0))).is("published");
    assert_eq!(scene.status(2), "ok");
}

#[test]
fn a_doubt_is_not_looked_for_where_the_job_points_now() {
    let scene = Scene::new(&[DAILY]);
    scene.lose_replies("/hook");
    scene.ticks(0).says("/hook, then run one of");
    scene.edit(JOB, "/hook\"", "/moved\"");
    let hint = text(&scene.listed(&[])[0]["error"]["hint"]);
    assert!(hint.contains("that the job had then") && !hint.contains("/moved"), "{hint}");
}

#[test]
fn a_send_hides_no_other_slots_doubt_and_is_not_ok_for_ever() {
    let scene = Scene::new(&[DAILY]);
    scene.plans(0);
    scene.kill_tick_while_sending(0);
    scene.planner(&["plan", "digest", "--slot", &at(1)]).is("sealed");
    scene.answer_with("/hook", |_| Reply::Hang);
    let mut sender = scene.command("executor").args(["tick", "digest", "--now", &at(1)]).spawn().unwrap();
    wait_until("the request arrives", || scene.sent("/hook").len() == 2);
    let states: Vec<_> = scene.listed(&[]).iter().map(|line| text(&line["state"])).collect();
    let causes = [2, 20].map(|minutes| scene.status(minutes));
    sender.kill().and_then(|()| sender.wait()).unwrap();

    assert_eq!(states, ["in_doubt", "sending"]);
    let doubt = format!("in_doubt, in_doubt {}", id(0));
    assert_eq!(causes, [doubt.clone(), doubt + ", deferred unavailable"]);
}

#[test]
fn pruning_neither_revives_a_failure_nor_clears_one() {
    let scene = Scene::new(&[HOURLY, ALL, "inputs.notes.file = \"items\""]);
    scene.plans(0);
    scene.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(0) { 422 } else { 200 }, "")
    });
    scene.ticks(90);
    let prune =
        |minutes| scene.executor(&["prune", "--older-than", "1m", "--now", &at(minutes)]).verdicts().len();
    assert_eq!((prune(91), scene.status(91)), (2, "ok".into()));

    scene.sh("rm items");
    scene.planner(&["plan", "digest", "--slot", &at(92)]).is("failed input_failed");
    assert_eq!((prune(99), scene.status(99)), (0, "failing, planning input_failed".into()));
}

#[test]
fn an_old_run_that_a_person_reopens_is_sent_by_the_next_tick() {
    let scene = Scene::new(&[HOURLY, ALL]);
    scene.answer("/hook", 422);
    scene.ticks(0);
    scene.answer("/hook", 200);
    scene.ticks(35 * 60);
    scene.executor(&["resolve", &run(0), "--step", "send", "--not-done"]).is("sealed");
    scene.acts(35 * 60 + 1).is("published");
}

#[test]
fn an_expiry_outlives_its_folder() {
    let scene = Scene::new(&[DAILY]);
    scene.edit(JOB, "90y", "1m");
    scene.plans(0);
    scene.acts(5);
    scene.sh(&format!("rm -r runs/{}", run(0)));
    scene.ticks(6);
    assert_eq!(scene.status(6), "failing, run expired");
    scene.ticks(DAY);
    assert_eq!(scene.notices(), ["a run was refused", "recovered"]);
}
