//! What `git` does with an edit, and with a `new_branch`.

use handoff_test_support::{RUN, SLOT, TestHome, assert_snapshot};
use serde_json::json;

/// `set_up` makes the files in `work`, which is pushed to `site.git`. `change` then edits them, for `git diff`.
fn sealed(settings: &str, set_up: &str, change: &str) -> TestHome {
    let home = TestHome::new(&format!(
        "review = 'none'
        inputs = {{ notes.file = 'work/my notes é.md', tool.file = 'work/bin/tool' }}
        artifacts.change = {{ kind = 'edit', files = {{ 'my notes é.md' = 'inputs.notes', 'bin/tool' = 'inputs.tool' }} }}
        [destinations.site]
        kind = 'git'
        remote = 'site.git'
        lands_within = '1ms'
        {settings}"
    ))
    .with_variable("GIT_CONFIG_GLOBAL", "/dev/null")
    .with_variable("EMAIL", "editor@example.org");
    home.draft(&json!({ "action": "act" }), &[]);
    in_work(
        &home,
        &format!(
            "git init -q --bare -b main ../site.git; git init -q -b main; git config user.name Editor
            git remote add origin ../site.git; mkdir bin; echo 'exit 0' >bin/tool; chmod +x bin/tool
            echo one >'my notes é.md'; {set_up}
            git add .; git commit -qm First; git push -q origin main
            {change}; git -c core.quotePath=false diff >../draft/change.patch; git checkout -q ."
        ),
    );
    home.seal_draft(SLOT).assert_status("sealed");
    home
}

#[track_caller]
fn in_work(home: &TestHome, script: &str) -> String {
    let output = home.shell(&format!("set -e; mkdir -p work; cd work\n{script}"));
    assert_eq!(output.code, Some(0), "{output:#?}");
    output.stdout
}

fn subjects(home: &TestHome, branch: &str) -> String {
    in_work(home, &format!("git -C ../site.git log --format=%s {branch}"))
}

const ADD_A_LINE: &str = "echo two >>'my notes é.md'";

#[test]
fn the_commit_is_what_git_apply_makes_of_the_sealed_patch_with_each_mode_and_line_end_kept() {
    let home = sealed(
        "",
        r"printf '\357\273\277one\r\ntwo\r\nend' >'my notes é.md'",
        r"printf '\357\273\277zero\r\none\r\ntwo\r\nlast' >'my notes é.md'; echo 'exit 1' >bin/tool",
    );
    home.run().assert_status("published");
    let by_git = in_work(&home, &format!("git apply ../{RUN}/change.patch; git add .; git write-tree"));
    assert_eq!(in_work(&home, "git -C ../site.git rev-parse 'main^{tree}'"), by_git);
    assert_eq!(subjects(&home, "main"), "Edit bin/tool, my notes é.md\nFirst\n");
    assert!(in_work(&home, "git -C ../site.git ls-tree main bin/tool").starts_with("100755"));
}

#[test]
fn a_file_that_has_changed_makes_the_run_stale_for_every_reader_although_the_hunk_would_fit() {
    let home = sealed("", "seq 20 >'my notes é.md'", "sed -i 1d 'my notes é.md'");
    in_work(&home, &format!("{ADD_A_LINE}; git commit -qam Rival; git push -q origin main"));
    assert_snapshot!(home.run().assert_status("refused stale").stderr, @"
    error[stale]: `site` refused step `site`: my notes é.md on `main` is not the file that the edit starts from.
      Nothing has been sent.

    hint: the next slot starts from the file as it is then; to plan one now: `planner plan digest`. If this recurs, see that the edit's input shows that branch's file, byte for byte
    ");
    home.run().assert_status("refused stale");
    let listed = home.executor(&["list", "--json"]).json_line();
    assert_eq!(json!([listed["state"], listed["status"]]), json!(["outdated", "refused"]));
    assert_eq!(home.executor(&["status", "--json"]).json_line()["state"], "failing");
    assert_eq!(subjects(&home, "main"), "Rival\nFirst\n");
}

#[test]
fn no_link_is_followed_to_a_file_or_through_a_folder() {
    let links = [
        ("git mv 'my notes é.md' real; ln -s real 'my notes é.md'", "failed send_failed"),
        ("git mv bin real; ln -s real bin", "refused stale"),
    ];
    for (link, status) in links {
        let home = sealed("", "", &format!("{ADD_A_LINE}; echo 'exit 1' >bin/tool"));
        in_work(&home, &format!("{link}; git add .; git commit -qm Link; git push -q origin main"));
        home.run().assert_status(status);
        assert_eq!(subjects(&home, "main"), "Link\nFirst\n");
    }
}

#[test]
fn an_edit_that_landed_unheard_is_not_made_again_after_it_is_reverted_or_merged() {
    let revert = "git pull -q origin main; git revert --no-edit HEAD; git push -q origin main";
    let merge = "git pull -q origin notes/2027-01-04; git push -q origin main :notes/2027-01-04";
    for (settings, later) in [("", revert), ("new_branch = 'notes/{date}'", merge)] {
        let home = sealed(settings, "", ADD_A_LINE);
        assert_eq!(
            home.shell(&format!("HANDOFF_CRASH_AT='after send site #1' exec executor run {RUN}")).code,
            None
        );
        in_work(&home, later);
        let before = subjects(&home, "--all");
        home.run().assert_status("published");
        assert_eq!(subjects(&home, "--all"), before);
    }
}

#[test]
fn a_new_branch_keeps_its_sealed_name_and_leaves_its_base_alone() {
    let home = sealed("new_branch = 'notes/{date}'", "", ADD_A_LINE);
    home.edit("jobs/digest.toml", "review", "timezone = 'Pacific/Honolulu'\nreview");
    assert_eq!(home.executor(&["check"]).code, Some(0));
    home.run().assert_status("published");
    assert_eq!(
        in_work(&home, "git -C ../site.git branch --format='%(refname:short) %(subject)'"),
        "main First\nnotes/2027-01-04 Edit my notes é.md\n"
    );
}

#[test]
fn nothing_is_pushed_to_someone_elses_branch_or_to_one_that_the_job_does_not_name() {
    let home = sealed("new_branch = 'notes/{date}'", "", ADD_A_LINE);
    home.shell(&format!("cp -r {RUN} forged"));
    home.edit("forged/plan.json", "\"name\": \"notes/2027-01-04\"", "\"name\": \"main\"");
    home.reseal("forged");
    home.executor(&["run", "forged"]).assert_status("refused violates_plan");

    in_work(&home, "git push -q origin main:notes/2027-01-04");
    assert_snapshot!(home.run().assert_status("failed send_failed").stderr, @"
    error[send_failed]: `site` refused step `site`: the branch `notes/2027-01-04` exists, and its last commit is not this run's.
      Nothing has been sent.

    hint: merge or delete that branch, or put {slot} in `new_branch`, then run one of:
      planner repair digest/2027-01-04T070000Z --note TEXT    # to have it written again
      planner repair digest/2027-01-04T070000Z --keep    # to try the same content again
    ");
    assert_eq!(subjects(&home, "--all"), "First\n");
}
