//! `read` and `main_text`. Every address here is that of a test's own server.

use handoff_test_support::{RUN, Reply, Server, TestHome, assert_snapshot};
use serde_json::{Value, json};

use crate::{JOB, model_reply, model_table, prompt_of};

const STORY: &str = "The town's library has opened a second branch, with 40,000 books and a room for children. It is open on \
    every day of the week, and its first month has brought more readers than the old building had in a whole year.";

fn html(body: impl Into<Vec<u8>>) -> Reply {
    Reply::text(200, body).with_header("content-type", "text/html; charset=utf-8")
}

fn article(title: &str) -> Reply {
    html(format!(
        "<html><head><title>{title}</title><script>track()</script></head><body><nav><a href='/'>Home</a></nav>\
        <article><p>{STORY}</p><p>Caf&eacute; <b>open</b>. {STORY}</p><p>{STORY}</p></article><footer><a href='/c'>Cookies</a></footer></body></html>"
    ))
}

/// A job with no model, which reads every one of these addresses.
fn home_reading(addresses: &[String], keys: &str) -> TestHome {
    let home = TestHome::new(&format!(
        "review = 'none'\nactions = ['act']\ndestinations.it = {{ kind = 'command', argv = ['true'] }}\n\
        inputs.pages = {{ read = {{ from = 'inputs.news', field = '/link', max = 20{keys} }}, timeout = '5s' }}\ninputs.news.file = 'news.json'\n"
    ));
    home.write(
        "news.json",
        Value::from_iter(addresses.iter().map(|link| json!({ "link": link }))).to_string(),
    );
    home
}

fn passed_over(home: &TestHome) -> String {
    let causes = home.json(&format!("{RUN}/plan.json"))["inputs"][1]["missing_feeds"].clone();
    serde_json::from_value::<Vec<String>>(causes).expect("a list").join("\n")
}

fn pages(home: &TestHome) -> Vec<Value> {
    serde_json::from_value(home.json(&format!("{RUN}/inputs/pages.txt"))).expect("a list")
}

#[test]
fn the_model_picks_among_the_addresses_shown_and_then_cites_the_pages() {
    let site = Server::start(|request| article(&format!("Story {}", &request.path[1..])));
    let links: Vec<_> = ["a", "b", "c"].map(|page| format!("{}/{page}", site.url)).into();
    let replies = [
        json!({ "read": [format!("{}/admin", site.url)] }),
        json!({ "read": [links[2]] }),
        json!({ "text": [{ "sources": ["pages#1"], "text": "The branch has 40,000 books." }] }),
    ];
    let model = Server::replying(replies.map(|reply| model_reply(&reply.to_string())));
    let home = home_reading(&links, ", private_hosts = ['127.0.0.1']");
    home.edit(JOB, "max = 20", "max = 1");
    let note =
        "artifacts.note = { kind = 'message', language = 'en', sources = 'cited', source_links = true }";
    home.write(
        JOB,
        format!("prompt = 'Sum up.'\n{}{note}\n{}", home.read(JOB), model_table("openai", &model, "")),
    );
    home.plan().assert_status("sealed").assert_stderr_contains("is not among the addresses shown");
    home.run().assert_status("published");

    assert_eq!(
        home.read(&format!("{RUN}/note.raw.md")),
        format!("The branch has 40,000 books. {}\n", links[2])
    );
    assert_eq!(
        pages(&home)[1],
        json!({ "link": links[2], "page": "Story c", "text": format!("Café open. {STORY}") })
    );
    let shown = prompt_of(&model, 2);
    assert!(shown.contains(STORY) && !shown.contains("Cookies") && !shown.contains("track()"), "{shown}");
    assert_eq!(site.requests().iter().map(|request| &*request.path).collect::<Vec<_>>(), ["/c"]);
}

#[test]
fn a_private_address_is_not_contacted_by_number_by_name_or_after_a_redirect() {
    let inner = Server::replying([]);
    let target = inner.url.clone();
    let outer = Server::start(move |_| Reply::text(302, "").with_header("location", &target));
    let spellings = ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"];
    let mut links: Vec<_> = spellings.map(|host| inner.url.replace("127.0.0.1", host)).into();
    links.push(outer.url.clone());
    let home =
        home_reading(&links, &format!(", private_hosts = ['{}']", outer.url.trim_start_matches("http://")));
    home.plan().assert_status("sealed");
    assert_eq!(passed_over(&home).matches("is not a public address").count(), 5);
    assert_eq!((inner.requests().len(), outer.requests().len(), pages(&home).len()), (0, 1, 0));
}

#[test]
fn a_page_that_cannot_be_read_is_named_and_passed_over() {
    let site = Server::start(|request| match &*request.path {
        "/dead" => Reply::text(404, ""),
        "/slow" => Reply::Hang,
        "/huge" => html("x".repeat(5 << 20)),
        "/picture" => Reply::text(200, "PNG").with_header("content-type", "image/png"),
        "/deep" => html("<div></span>".repeat(100_000)),
        "/tangled" => html("<span><div></span></div>".repeat(20_000)),
        "/empty" => html("<script>draw()</script>"),
        "/loop" => Reply::text(302, "").with_header("location", "/loop"),
        "/file" => Reply::text(302, "").with_header("location", "file:///notes"),
        _ => article("Good"),
    });
    let names = ["dead", "slow", "huge", "picture", "deep", "tangled", "empty", "loop", "file", "good"];
    let proxy = Server::replying([]);
    let home =
        home_reading(&names.map(|name| format!("{}/{name}", site.url)), ", private_hosts = ['127.0.0.1']")
            .with_proxy(&proxy.url);
    home.plan().assert_status("sealed");
    // Whether the tangled page runs out of time depends on the machine.
    let causes: Vec<_> =
        passed_over(&home).lines().filter(|line| !line.contains("tangled")).map(str::to_owned).collect();
    assert!(
        passed_over(&home).contains("/tangled: ")
            && home.executor(&["show", RUN]).stdout.contains("`pages` lacks http")
    );
    assert_snapshot!(causes.join("\n"), @r#"
    http://127.0.0.1:[PORT]/dead: it answered 404 Not Found
    http://127.0.0.1:[PORT]/slow: no answer in time
    http://127.0.0.1:[PORT]/huge: it is larger than the limit of 4 MiB
    http://127.0.0.1:[PORT]/picture: it is "image/png", not a page of text
    http://127.0.0.1:[PORT]/deep: it is beyond the limit of 50000 elements, nested 256 deep
    http://127.0.0.1:[PORT]/empty: it has no main text; it may need a browser's scripts
    http://127.0.0.1:[PORT]/loop: it redirects more than 5 times
    http://127.0.0.1:[PORT]/file: it redirects to what is not an http or https address
    "#);
    assert_eq!((pages(&home).len(), proxy.requests().len()), (3, 0));
}

#[test]
fn a_repair_and_a_quiet_day_fetch_nothing() {
    let site = Server::start(|_| article("News"));
    let home = home_reading(std::slice::from_ref(&site.url), ", private_hosts = ['127.0.0.1']");
    home.plan().assert_status("sealed");
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert_eq!(
        home.read(&format!("{RUN}.r2/inputs/pages.txt")),
        home.read(&format!("{RUN}/inputs/pages.txt"))
    );
    home.write(JOB, home.read(JOB) + "inputs.open = { command = ['true'], skip_if_empty = true }");
    home.shell("planner plan digest --slot 2027-01-05T07:00:00Z | executor run -").assert_status("skipped");
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn a_url_can_be_cut_down_to_its_main_text() {
    let site = Server::start(|_| article("News"));
    let home = TestHome::new(&format!(
        "review = 'none'\ndestinations.it = {{ kind = 'command', argv = ['true'] }}\ninputs.page = {{ url = '{}', main_text = true, max_bytes = 18 }}",
        site.url
    ));
    home.plan().assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/inputs/page.txt")), "# News\n\nThe town's");
}

#[test]
fn no_figures_of_a_page_run_together() {
    let figures = "<p>It has 10<sup>6</sup> books, at <del>$50</del><ins>$40</ins> a year.</p><dl><dt>Floors</dt><dd>7</dd><dd>8</dd></dl>";
    let site = Server::start(move |_| html(format!("<article><p>{STORY}</p>{figures}</article>")));
    let home = home_reading(std::slice::from_ref(&site.url), ", private_hosts = ['127.0.0.1']");
    home.plan().assert_status("sealed");
    assert_eq!(pages(&home)[1]["text"], "It has 10^6 books, at $40 a year.\nFloors\n7\n8");
}
