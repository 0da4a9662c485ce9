//! The directory destination.

use handoff_test_support::{ARTICLE, RUN, SLOT, TestHome, assert_snapshot};
use serde_json::json;

const POST: &str = "public/2027-01-04-this-week-8b5c110b5298.md";
const AWKWARD_TITLE: &str = r#"Año: "1" --- it's #2 \ +++ 100% & más 🎉"#;

fn site_home(settings: &str) -> TestHome {
    TestHome::article_job(&format!(
        "[destinations.site]\nkind = \"directory\"\npath = \"public\"\n{settings}"
    ))
}

#[test]
fn the_file_is_front_matter_and_then_the_sealed_bytes() {
    let home = site_home("url = \"https://example.org/{year}/{slug}/\"").sealed();
    assert_eq!(
        home.run().assert_status("published").json_line()["url"],
        "https://example.org/2027/this-week-8b5c110b5298/"
    );
    let front_matter =
        "---\ntitle: \"This week\"\ndate: 2027-01-04T07:00:00Z\nslug: \"this-week-8b5c110b5298\"\n---\n\n";
    assert_eq!(home.read(POST), format!("{front_matter}{ARTICLE}"));
    assert_eq!(home.shell("ls -A public | wc -l").stdout.trim(), "1");
}

#[test]
fn a_title_cannot_choose_the_folder() {
    let home = site_home("");
    home.draft_article("../../etc/passwd", ARTICLE);
    home.seal_draft(SLOT).assert_status("sealed");
    home.run().assert_status("published");
    assert_eq!(home.names("public"), ["2027-01-04-etc-passwd-8b5c110b5298.md"]);
}

#[test]
fn two_runs_with_one_title_on_one_day_are_two_files() {
    let home = site_home("").sealed();
    home.run().assert_status("published");
    home.seal_draft("2027-01-04T08:00:00Z").assert_status("sealed");
    home.executor(&["run", "digest/2027-01-04T080000Z"]).assert_status("published");
    assert_eq!(home.names("public").len(), 2);
}

#[test]
fn another_file_is_never_replaced() {
    let home = site_home("").sealed();
    home.write(POST, "someone else's");
    let output = home.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `site` was not sent to `site`: public/2027-01-04-this-week-8b5c110b5298.md exists, with other contents.
      Nothing has been sent.

    hint: a file is never replaced; move it away if it should not be there
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(home.read(POST), "someone else's");
}

#[test]
fn a_post_that_a_person_deleted_is_not_written_again() {
    let home = site_home("").sealed();
    home.run().assert_status("published");
    home.shell("rm -r public");
    home.run().assert_status("published");
    assert_eq!(home.names("public"), [""; 0]);
}

#[test]
fn markup_that_a_site_generator_would_run_is_not_sealed() {
    let home = site_home("");
    home.draft_article("This week", &format!("{ARTICLE}\n```\n{{% include secrets %}}\n```\n"));
    let output = home.seal_draft(SLOT).assert_status("failed check_failed");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z
    decided to act: "This week"
    error[check_failed]: draft/article.raw.md: line 10: a site generator would run `{{` or `{%`. Nothing was sealed

    hint: fix the file, and run this again
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    "#);
    assert!(!home.path(RUN).exists());
}

fn publish_awkward_post(path: &str, front_matter: &str) -> TestHome {
    let home = site_home(&format!("front_matter = \"{front_matter}\""));
    home.edit("jobs/digest.toml", "public", path);
    let content = json!({ "article": { "title": AWKWARD_TITLE, "tags": ["no", "año 2027"] } });
    home.draft(&json!({ "action": "act", "content": content }), &[("article", ARTICLE)]);
    home.seal_draft(SLOT).assert_status("sealed");
    home.run().assert_status("published");
    home
}

#[test]
#[ignore = "needs Hugo"]
fn hugo_reads_the_front_matter() {
    for style in ["yaml", "toml"] {
        let home = publish_awkward_post("content/posts", style);
        home.write("config.toml", "");
        home.write(
            "layouts/_default/single.html",
            r#"{{ .Title | safeHTML }}|{{ .Date.Unix }}|{{ delimit .Params.tags "," }}"#,
        );
        let built = home.shell("hugo --quiet --buildFuture && cat public/posts/*/index.html");
        assert_eq!(built.stdout, format!("{AWKWARD_TITLE}|1799046000|no,año 2027"), "{built:#?}");
    }
}

#[test]
#[ignore = "needs Jekyll"]
fn jekyll_reads_the_front_matter() {
    let home = publish_awkward_post("_posts", "yaml");
    home.write("index.html", "---\n---\n{% for p in site.posts %}{{ p.title }}|{{ p.date | date: '%s' }}|{{ p.tags | join: ',' }}{% endfor %}");
    let built = home.shell("LANG=C.UTF-8 jekyll build --quiet --future && cat _site/index.html");
    assert_eq!(built.stdout, format!("{AWKWARD_TITLE}|1799046000|no,año 2027"), "{built:#?}");
}

#[test]
fn zola_gets_its_tags_as_a_taxonomy() {
    let home = publish_awkward_post("content", "zola");
    let post = home.read(&format!("content/{}", home.names("content")[0]));
    assert!(
        post.starts_with("+++\ntitle = ")
            && post.contains("\n[taxonomies]\ntags = [\"no\", \"año 2027\"]\n+++\n\n## New"),
        "{post}"
    );
}
