//! `planner units`: the systemd units and the cron lines.

use std::fs;

use handoff_test_support::{
    CommandOutput, TestHome, repository,
    scheduled::{EFFECT, scripted_home},
};

const SECRETS: &str = r#"prompt = "Go ahead?"
model = { provider = "openai", name = "m", api_key = { credential = "model-key" } }
artifacts.article.kind = "article"
destinations.site = { kind = "directory", path = "public" }
destinations.hook = { kind = "webhook", url = { credential = "hook-url" } }"#;

/// A home whose path needs quoting in every format.
fn awkward_home_path(home: &TestHome) -> &'static str {
    home.shell("mkdir 'my 100% home' && mv jobs effect 'my 100% home'");
    "my 100% home"
}

#[test]
fn the_files_in_systemd_are_what_units_prints() {
    let home = scripted_home(&[SECRETS]);
    let script = "set -e; p='planner -q units --binaries /usr/local/bin'; mkdir -p out
        $p --out out; $p --cron >out/handoff.cron; $p --setup >out/setup.sh";
    assert_eq!(home.shell(script).code, Some(0));
    let place = home.path("").canonicalize().unwrap().display().to_string();
    for name in home.names("out") {
        let stored = repository().join("systemd").join(&name);
        let printed = home.read(&format!("out/{name}")).replace(&place, "/srv/handoff");
        let printed = printed.replace("PrivateTmp=no\nReadWritePaths=/tmp", "PrivateTmp=yes");
        if std::env::var_os("UPDATE_UNITS").is_some() {
            fs::write(&stored, &printed).unwrap();
        }
        assert_eq!(fs::read_to_string(stored).unwrap(), printed, "{name} has drifted; set UPDATE_UNITS=1");
    }
}

#[test]
fn each_service_loads_only_its_own_credentials() {
    let home = scripted_home(&[SECRETS]);
    home.planner(&["units", "--out", "out"]);
    let (planner, executor) =
        (home.read("out/handoff-planner.service"), home.read("out/handoff-executor.service"));
    assert!(planner.contains("LoadCredential=model-key:/etc/handoff/planner/model-key"));
    assert!(executor.contains("LoadCredential=hook-url:/etc/handoff/executor/hook-url"));
    assert!(!planner.contains("hook-url") && !planner.contains("ledger") && !executor.contains("model-key"));
}

#[test]
fn a_crontab_line_works_with_no_environment() {
    let home = scripted_home(&["schedule = \"* * * * *\"", EFFECT]);
    let printed = home.planner(&["units", "--crontab", "--home", awkward_home_path(&home)]).stdout;
    let line = printed.lines().find_map(|line| line.strip_prefix("* * * * * ")).unwrap();
    assert!(!line.replace(r"\%", "").contains('%'));
    let output = CommandOutput::from(
        home.command("/bin/sh")
            .env_clear()
            .current_dir("/")
            .args(["-c", &line.replace(r"\%", "%")])
            .output()
            .unwrap(),
    );
    output.assert_silent();
    assert!(!home.names("my 100% home/runs/digest").is_empty());
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_units_and_rates_them_safe() {
    let home = scripted_home(&[SECRETS]);
    home.planner(&["units", "--out", "out", "--home", awkward_home_path(&home)]);
    home.shell("systemd-analyze verify out/*").assert_silent();
    let stored = repository().join("systemd");
    for folder in [home.path("out"), stored] {
        for service in ["handoff-planner.service", "handoff-executor.service"] {
            let rate =
                format!("systemd-analyze security --offline=true --threshold=25 {:?}", folder.join(service));
            let rated = home.shell(&rate);
            assert_eq!(rated.code, Some(0), "{}", rated.stdout);
        }
    }
}
