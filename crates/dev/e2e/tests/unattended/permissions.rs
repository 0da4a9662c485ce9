//! What both binaries leave in folders that several users share.

use handoff_test_support::{
    assert_snapshot,
    scheduled::{EFFECT, HOURLY, MODEL, run_id_at, scripted_home, timestamp},
};

const SITE: &str = r###"prompt = "Tell our users what changed."
review = "none"
artifacts.article = { kind = "article", outline = ["## New", "## Fixed"] }
destinations.site = { kind = "directory", path = "public/posts" }"###;
/// As `planner units --setup` leaves them.
const FOLDERS: &str = "mkdir -m 2770 runs; mkdir -m 2750 ledger";
/// Lists whatever gives its group more or less than `runs/` or `ledger/` does.
const STRAYS: &str = "find runs -type d ! -perm -2070 -o -type f ! -perm -060
    find ledger -type d ! -perm -2050 -o -type f ! -perm -040 -o -perm -020";

fn as_user(id: u32) -> String {
    format!("setpriv --reuid {id} --regid {id} --groups 60000")
}

#[test]
fn all_that_is_made_in_a_shared_folder_follows_it_whatever_the_umask() {
    for umask in ["077", "022", "000"] {
        let home = scripted_home(&[
            "schedule = \"@hourly\"\nexpires_after = \"90y\"\ninputs.notes.command = [\"date\"]",
            "notify = { to = \"ops\" }\ndestinations.ops = { kind = \"command\", argv = [\"true\"] }",
            MODEL,
            EFFECT,
        ]);
        // Some files are there only while a command runs.
        home.script("effect", &format!("({STRAYS}) >>strays; find ledger -name '.command-*' >>traces"));
        let tick = |binary: &str, time: &str| format!("{binary} tick --now {}", timestamp(time));
        let (first, second) = (run_id_at("4 07:00"), run_id_at("4 08:00"));
        let commands = [
            tick("planner", "4 07:00"),
            tick("executor", "4 07:00"),
            format!("executor approve digest/{first}"),
            tick("executor", "4 07:01"),
            tick("planner", "4 08:00"),
            format!("executor reject digest/{second} --reason No"),
            format!("planner repair digest/{second} --keep"),
            format!("touch flaky; ! {}", tick("planner", "4 09:00")),
            format!("{} || [ $? = 1 ]", tick("executor", "4 09:00")),
            format!("executor prune --older-than 1h --now {}", timestamp("5 09:00")),
            "executor pause digest --reason Moving".into(),
        ];
        home.shell(FOLDERS).assert_silent();
        for command in commands {
            let output = home.shell(&format!("umask {umask}; {command}"));
            assert_eq!(output.code, Some(0), "{command}: {output:#?}");
            assert_eq!(home.shell(STRAYS).stdout, "", "after {command}, under umask {umask}");
        }
        assert_eq!((home.lines_of("strays"), home.lines_of("traces").len()), (vec![], 1), "umask {umask}");
        assert!(!home.names("ledger/digest/notices").is_empty());
        assert!(home.path("runs/digest/pruned.jsonl").exists());
    }
}

#[test]
fn a_command_keeps_the_umask_that_it_was_given() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.script("effect", "umask >sent");
    home.shell(&format!("{FOLDERS}; umask 077; planner plan digest | executor run -"))
        .assert_status("published");
    assert_eq!(home.lines_of("sent"), ["0077"]);
}

#[test]
fn a_published_file_can_be_read_by_whoever_may_read_its_shared_folder() {
    for (folder, file) in [("2755", "644"), ("2750", "640"), ("0755", "600")] {
        let home = scripted_home(&[SITE]);
        home.draft_article("This week", handoff_test_support::ARTICLE);
        home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
        let send = format!("mkdir -p -m {folder} public/posts; umask 077; executor run runs/digest/*Z");
        home.shell(&send).assert_status("published");
        assert_eq!(home.shell("stat -c %a public/posts/*").stdout.trim(), file, "in a folder of {folder}");
    }
}

#[test]
#[ignore = "needs root, to act as other users"]
fn a_job_that_two_users_ran_under_umask_077_is_ok_for_a_third() {
    let home = scripted_home(&[HOURLY, r#"destinations.out = { kind = "command", argv = ["true"] }"#]);
    let set_up = "chown 60001:60000 runs; chown 60002:60000 ledger; chmod 755 .
        cp \"$(command -v planner)\" \"$(command -v executor)\" .";
    home.shell(&format!("{FOLDERS}; {set_up}")).assert_silent();
    let run = |user: u32, words: &str| {
        home.shell(&format!("umask 077; {} ./{words} --now {}", as_user(user), timestamp("4 07:00")))
    };
    run(60001, "planner tick").assert_status("sealed");
    run(60002, "executor tick").assert_status("published");
    let status = run(60003, "executor status --json");
    assert!(status.code == Some(0) && status.stdout.contains(r#""state":"ok""#), "{status:#?}");
    home.shell(STRAYS).assert_silent();
}

#[test]
#[ignore = "needs root, to give up a capability"]
fn a_permission_that_cannot_be_set_is_an_error_each_time_and_nothing_is_sent() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.shell(&format!("{FOLDERS}; chown 60002 ledger; planner plan digest")).assert_status("sealed");
    for _ in 0..2 {
        let output = home
            .shell("setpriv --bounding-set -chown executor run runs/digest/*Z")
            .assert_status("deferred unavailable");
        assert_snapshot!(output.stderr, @"
        error[unavailable]: ledger/digest: `digest` could not be given the owner 60002, to match its folder: Operation not permitted (os error 1); run this as that user, and not as root

        hint: check the ledger's permissions and the disk's free space, then run this again
        ");
    }
    assert!(home.lines_of("sent").is_empty());
    home.shell("executor run runs/digest/*Z").assert_status("published");
    home.shell("find ledger -user root").assert_silent();
}
