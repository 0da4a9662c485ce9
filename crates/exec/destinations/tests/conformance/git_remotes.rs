//! What only `git` has: remotes on disk, other people's commits, and hooks.

use handoff_test_support::{RUN, TestHome, assert_snapshot, wait_until};

/// A sealed article for the bare `site.git`. `work` is someone's clone of it, where `set_up` runs.
fn home(settings: &str, set_up: &str) -> TestHome {
    let home =
        TestHome::article_job(&format!("[destinations.site]\nkind = 'git'\nremote = 'site.git'\n{settings}"))
            .with_variable("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_variable("EMAIL", "editor@example.org");
    let output = home.shell(&format!(
        "git init -q --bare -b main site.git && git init -q -b main work && cd work && git config user.name Editor &&
        git remote add origin ../site.git && {set_up}"
    ));
    assert_eq!(output.code, Some(0), "{output:#?}");
    home.sealed()
}

const FIRST_COMMIT: &str = "touch posts && git add . && git commit -qm First && git push -q origin main";

fn log(home: &TestHome) -> String {
    home.shell("git -C site.git log --format='%an <%ae> %s' --name-status main").stdout
}

#[test]
fn an_empty_remote_gets_its_first_commit() {
    let home = home(
        "path = './my posts/é/'\nauthor = 'News <news@example.org>'\nurl = 'https://example.org/{slug}/'",
        "true",
    );
    assert_eq!(home.executor(&["check"]).code, Some(0));
    assert_eq!(log(&home), "");
    let url = home.run().assert_status("published").json_line()["url"].take();
    let name = format!("2027-01-04-{}.md", url.as_str().unwrap().split('/').nth(3).unwrap());
    assert!(log(&home).starts_with(&format!("News <news@example.org> Add {name}\n")), "{}", log(&home));
    let file = home.shell(&format!("git -C site.git show 'main:my posts/é/{name}'")).stdout;
    assert!(
        file.starts_with("---\ntitle: \"This week\"\n") && file.ends_with(handoff_test_support::ARTICLE),
        "{file}"
    );
}

#[test]
fn data_is_written_as_it_is_under_its_own_extension() {
    let home = TestHome::empty();
    let example = handoff_test_support::repository().join("examples/tidy-items");
    assert_eq!(
        home.shell(&format!("cp -r '{}/.' . && git init -q --bare site.git", example.display())).code,
        Some(0)
    );
    let to_git = "[destinations.site]\nkind = 'git'\nremote = 'site.git'\n[[steps]]\nid = 'kept'\nto = 'site'\nsend = 'clean.rows'";
    home.write("jobs/stocked.toml", format!("{}\n{to_git}", home.read("jobs/stocked.toml")));
    home.shell("planner plan stocked | executor run -").assert_status("published");
    let output = home.shell(
        "git clone -qb main site.git out && cmp runs/stocked/*/clean.rows.csv public/*.csv && cmp public/*.csv out/*.csv",
    );
    assert_eq!(output.code, Some(0), "{output:#?}");
}

#[test]
fn run_from_a_hook_it_leaves_that_repository_alone() {
    let home = home("", &format!("{FIRST_COMMIT} && touch staged && git add staged"));
    let state = || home.shell("find work -type f | sort | xargs sha256sum").stdout;
    let before = state();
    home.shell(&format!("GIT_DIR=$PWD/work/.git GIT_WORK_TREE=$PWD/work GIT_INDEX_FILE=$PWD/work/.git/index executor run {RUN}"))
        .assert_status("published");
    assert_eq!(state(), before);
    assert_eq!(
        home.shell("git -C site.git ls-tree --name-only main | cut -c-10").stdout,
        "2027-01-04\nposts\n"
    );
}

#[test]
fn a_push_that_loses_a_race_is_made_again_on_top() {
    let home = home(
        "",
        &format!("{FIRST_COMMIT} && git commit -qm Rival --allow-empty && git push -q origin main:rival"),
    );
    home.script(
        "site.git/hooks/pre-receive",
        "rm hooks/pre-receive; env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main rival",
    );
    let output = home.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `site` was not sent to `site`: someone else pushed first.
      Nothing has been sent.

    hint: the next try starts from their commit
      to resume: executor run digest/2027-01-04T070000Z
    ");
    home.run().assert_status("published");
    assert_eq!(home.shell("git -C site.git log --format=%s main | cut -c-5").stdout, "Add 2\nRival\nFirst\n");
}

#[test]
fn the_clone_of_a_killed_executor_is_removed_by_the_next_but_not_while_git_uses_it() {
    let home = home("lands_within = '1ms'", FIRST_COMMIT);
    let temporary = home.path("work").display().to_string();
    let home = home.with_variable("TMPDIR", &temporary);
    let clones = || home.names("work").into_iter().filter(|name| name.starts_with("handoff-git-")).count();
    home.script("site.git/hooks/pre-receive", "touch pushing; while [ -e pushing ]; do sleep 0.05; done");
    let mut executor = home.command("executor").args(["run", "-q", RUN]).spawn().unwrap();
    wait_until("git is pushing", || home.path("site.git/pushing").exists());
    executor.kill().and_then(|()| executor.wait()).unwrap();

    assert_eq!((home.executor(&["check"]).code, clones()), (Some(0), 1));
    home.shell("rm site.git/pushing");
    wait_until("the push has ended", || home.run().code == Some(0));
    assert_eq!((clones(), log(&home).matches(" Add ").count()), (0, 1));
}

#[test]
fn nothing_is_pushed_over_a_file_past_a_hook_or_to_a_misspelt_branch() {
    for (settings, status, words) in [
        ("path = 'posts/new'", "deferred unavailable", "posts is not a folder"),
        ("branch = 'mian'", "deferred unavailable", "mian not found"),
        ("", "failed send_failed", "The site is frozen"),
    ] {
        let home = home(settings, FIRST_COMMIT);
        home.script("site.git/hooks/pre-receive", "echo The site is frozen; exit 1");
        let before = log(&home);
        home.run().assert_status(status).assert_stderr_contains(words);
        assert_eq!(log(&home), before);
    }
}
