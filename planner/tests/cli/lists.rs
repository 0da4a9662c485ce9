//! Inputs that are lists in an API's replies: `select`, `where`, `unless`, `next` and `{since}`.

use handoff_test_support::{MessageTable, RUN, Reply, Server, TestHome, assert_snapshot};
use serde_json::json;

fn home_with(input: &str) -> TestHome {
    TestHome::new(&format!(
        "review = 'none'\ndestinations.it = {{ kind = 'command', argv = ['true'] }}\n[inputs.alerts]\n{input}"
    ))
}

fn shown(home: &TestHome) -> String {
    home.plan().assert_status("sealed");
    home.read(&format!("{RUN}/inputs/alerts.txt"))
}

/// Pages of two items each, which name the next page both ways.
fn paged(pages: usize) -> Server {
    Server::start(move |request| {
        let page: usize =
            request.path.split_once("page=").map_or(1, |(_, page)| page.parse().expect("a number"));
        let items = json!([{ "id": page * 2 - 1 }, { "id": page * 2 }]);
        let next = (page < pages).then(|| format!("?page={}", page + 1));
        match (request.path.starts_with("/bare"), next) {
            (true, Some(next)) => {
                Reply::json(200, &items).with_header("link", &format!("<{next}>; rel=\"next\""))
            }
            (true, None) => Reply::json(200, &items),
            (false, next) => Reply::json(200, &json!({ "data": items, "links": { "next": next } })),
        }
    })
}

#[test]
fn the_selected_items_that_match_are_shown_as_they_were_written() {
    let home = home_with(
        "file = 'a.json'\nselect = '/result/1/a~1b'\nwhere = { '/state' = ['firing'], '/labels' = ['db', 'api'] }\nunless = { '/level' = [0], '/muted' = [true] }",
    );
    let items = [
        r#"{"state": "firing", "labels": ["web", {"name": "db"}], "load": 1.50}"#,
        r#"{"state": "resolved", "labels": ["db"]}"#,
        r#"{"state": "firing", "labels": []}"#,
        r#"{"state": "firing", "labels": "api", "level": 0.0}"#,
        r#"{"state": "firing", "labels": "api", "muted": true}"#,
    ];
    home.write(
        "a.json",
        format!("\u{feff}{{\"x\": [1],\r\n\"result\": [0, {{\"a/b\": [{}]}}]}}", items.join(",\r\n")),
    );
    assert_eq!(shown(&home), format!("[\n{}\n]\n", items[0]));
}

#[test]
fn unless_has_leaves_out_items_and_fields_leaves_out_their_parts() {
    let home = home_with(
        "file = 'a.json'\nunless_has = ['/pull_request', '/labels/0']\nfields = ['/number', '/user/login']",
    );
    let items = json!([
        { "number": 1, "user": { "login": "a", "id": 7 }, "labels": [], "pull_request": null, "body": "Long" },
        { "number": 2, "labels": ["bug"] },
        { "number": 3, "pull_request": {} },
        { "number": 4 },
    ]);
    home.write("a.json", items.to_string());
    assert_eq!(shown(&home), "[\n{\"number\":1,\"user\":{\"login\":\"a\"}},\n{\"number\":4}\n]\n");
}

#[test]
fn every_page_is_read_with_the_inputs_headers() {
    for keys in ["/bare'\nnext = 'link'", "/wrapped'\nselect = '/data'\nnext = '/links/next'"] {
        let server = paged(3);
        let home =
            home_with(&format!("headers.Authorization.command = ['./token']\nurl = '{}{keys}", server.url));
        home.script("token", "echo made >>tokens; echo fresh-token");
        assert_eq!(shown(&home).matches("id").count(), 6);
        assert!(
            server.requests().iter().all(|request| request.header("authorization") == Some("fresh-token"))
        );
        assert_eq!((server.requests().len(), home.lines_of("tokens").len()), (3, 1));
    }
}

#[test]
fn paging_stops_once_there_are_enough_new_items_and_since_is_the_last_published_slot() {
    let server = paged(1000);
    let home = home_with(&format!(
        "url = '{}/bare?from={{since}}&to={{slot}}'\nnext = 'link'\nunseen = true\nid = '/id'\nmax_items = 3",
        server.url
    ));
    home.planner(&["check"]).assert_exit_code(0).assert_stderr_contains("is never offered again");
    assert_eq!(shown(&home), "[\n{\"id\":1},\n{\"id\":2},\n{\"id\":3}\n]\n");
    home.run().assert_status("published");
    home.planner(&["plan", "digest", "--slot", "2027-01-05T07:00:00Z"]).assert_status("sealed");
    assert_eq!(
        home.read("runs/digest/2027-01-05T070000Z/inputs/alerts.txt"),
        "[\n{\"id\":4},\n{\"id\":5},\n{\"id\":6}\n]\n"
    );
    let paths: Vec<_> = server.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths.len(), 6);
    assert_eq!(paths[0], "/bare?from=1970-01-01T00:00:00Z&to=2027-01-04T07:00:00Z");
    assert_eq!(paths[2], "/bare?from=2027-01-04T07:00:00Z&to=2027-01-05T07:00:00Z");
}

#[test]
fn a_list_that_cannot_be_read_whole_is_never_shown_as_a_shorter_one() {
    let other = Server::replying([]);
    let page = |next: &str| Reply::json(200, &json!({ "data": [{ "state": "firing" }], "next": next }));
    let cases = [
        ("a loop", vec![page("/b"), page("/a")], ""),
        ("another origin", vec![page(&other.url)], ""),
        ("a cursor", vec![page("dXNlcjo3")], ""),
        ("a page that fails", vec![page("/b"), Reply::text(500, "")], ""),
        ("an error in a 200", vec![Reply::json(200, &json!({ "error": "slow down" }))], ""),
        ("a reply that is cut short", vec![Reply::text(200, "{\"data\": [1],\n\"ne")], ""),
        ("a misspelt pointer", vec![page("")], "where = { '/stat' = ['firing'] }"),
        ("a misspelt field", vec![page("")], "fields = ['/stat']"),
        ("no end", (0..101).map(|number| page(&format!("/{number}"))).collect(), ""),
    ];
    let mut messages = MessageTable::default();
    for (case, replies, keys) in cases {
        let server = Server::replying(replies);
        let home = home_with(&format!("url = '{}/a'\nselect = '/data'\nnext = '/next'\n{keys}", server.url));
        messages.add(
            case,
            &home
                .planner(&["-q", "plan", "digest", "--slot", handoff_test_support::SLOT])
                .assert_status("failed input_failed"),
        );
    }
    assert_snapshot!(messages);
    assert_eq!(other.requests().len(), 0);
}
