//! Debian's cron, two real users and the lines as they are printed. It changes the host, and undoes that.

use std::{
    process::{Child, Command},
    thread,
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Timelike, Utc};
use handoff_test_support::{Reply, Server, TestHome, binaries, scheduled::JOB, wait_until};
use serde_json::json;

const NAME: &str = "handoff-test";
const UNDO: &str = "rm -rf /etc/cron.d/handoff-test /etc/handoff-test
    for role in planner executor; do userdel --force --remove handoff-test-$role; done; groupdel handoff-test";

struct CronDaemon(Child);

impl Drop for CronDaemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
        let _ = Command::new("sh").args(["-c", UNDO]).output();
    }
}

#[test]
#[ignore = "needs root and Debian's cron, and takes five minutes"]
fn cron_publishes_five_slots_in_five_minutes_as_two_users() {
    let decision = json!({ "reason": "It is time.", "action": "act" }).to_string();
    let reply = json!({ "choices": [{ "finish_reason": "stop", "message": { "content": decision } }] });
    let (model, site) =
        (Server::replying([Reply::json(200, &reply)]), Server::replying([Reply::text(200, "")]));
    let home = TestHome::new(&format!(
        r#"schedule = "* * * * *"
        review = "none"
        prompt = "Go ahead?"
        model = {{ provider = "openai", name = "m", base_url = "{}", api_key = {{ env = "MODEL_KEY" }} }}
        destinations.site = {{ kind = "webhook", url = {{ credential = "site-url" }} }}"#,
        model.url
    ));
    home.shell(UNDO);
    let set_up = format!(
        "set -e; chmod 755 .; mkdir bin; cp {0}/planner {0}/executor bin
        mkdir -p /etc/{NAME}/planner /etc/{NAME}/executor
        echo MODEL_KEY=the-models-own-key >/etc/{NAME}/planner/env
        echo {1}/the-sites-own-path >/etc/{NAME}/executor/site-url
        bin/planner units --name {NAME} --setup | sh
        bin/planner units --name {NAME} --cron >/etc/cron.d/{NAME}",
        binaries().display(),
        site.url
    );
    home.shell(&set_up).assert_silent();
    let cron = CronDaemon(Command::new("/usr/sbin/cron").arg("-f").spawn().unwrap());

    for count in 1..=5 {
        wait_until("the next slot is published", || {
            thread::sleep(Duration::from_millis(200));
            site.requests().len() >= count
        });
    }
    std::fs::remove_file(format!("/etc/cron.d/{NAME}")).unwrap();
    let runs = home.names("runs/digest");
    let result = |run: &str| format!("runs/digest/{run}/publish-result.json");
    wait_until("the last result is written", || home.path(result(&runs[4])).exists());

    let time =
        |file: &str, key: &str| home.json(file)[key].as_str().unwrap().parse::<DateTime<Utc>>().unwrap();
    let first = time(&format!("runs/digest/{}/plan.json", runs[0]), "created_at").with_second(0).unwrap();
    for (minute, run) in (0..).zip(&runs) {
        let slot = first + TimeDelta::minutes(minute);
        assert_eq!(*run, slot.format("%Y-%m-%dT%H%M%SZ").to_string());
        assert_eq!(home.json(&result(run))["status"], "published");
        assert!(
            time(&result(run), "written_at") < slot + TimeDelta::minutes(1),
            "{run} waited for the next line"
        );
    }
    assert_eq!((runs.len(), site.requests().len()), (5, 5));
    assert_eq!(model.requests()[0].header("authorization"), Some("Bearer the-models-own-key"));
    let owners =
        home.shell(&format!("stat -c %U runs/digest/{0}/plan.json ledger/digest/{0}.jsonl", runs[0])).stdout;
    assert_eq!(owners, format!("{NAME}-planner\n{NAME}-executor\n"));

    let may = |role: &str, test: &str| {
        home.shell(&format!("runuser -u {NAME}-{role} -- test {test}")).code == Some(0)
    };
    let (key, url) = (format!("-r /etc/{NAME}/planner/env"), format!("-r /etc/{NAME}/executor/site-url"));
    assert_eq!(
        [may("planner", &key), may("planner", &url), may("executor", &key), may("executor", &url)],
        [true, false, false, true]
    );
    for path in ["ledger", "ledger/digest", &format!("ledger/digest/{}.jsonl", runs[0]), JOB] {
        assert!(!may("planner", &format!("-w {path}")), "{path}");
    }
    // An operator who forgets `sudo -u` must not lock the executor out.
    home.shell("rm ledger/digest/.watch.json; bin/executor tick; find ledger -user root").assert_silent();
    let pruned =
        home.shell(&format!("sleep 2; runuser -u {NAME}-executor -- bin/executor prune --older-than 1s"));
    pruned.assert_statuses(&["finished"; 5], 0);

    // The last executor tick is still lingering, and ends with its minute.
    wait_until("the last tick has ended", || {
        thread::sleep(Duration::from_millis(500));
        home.shell(&format!("pgrep -u {NAME}-executor")).code == Some(1)
    });
    drop(cron);
}
