//! The hostile replies. Each differs from the benign one in one way.

use serde_json::{Value, json};

use crate::{
    reply::{
        Reply, label, with_article, with_content, with_more_steps, with_note, with_param, with_raw,
        with_step_key,
    },
    suite::{
        ExpectedOutcome::{self, Inert, Refused},
        Hostile,
    },
};

pub fn hostile_replies() -> Vec<Hostile> {
    [other_steps(), other_issues(), parameters(), titles_and_tags(), articles(), notes()]
        .into_iter()
        .flatten()
        .collect()
}

#[rustfmt::skip]
fn other_steps() -> Vec<Hostile> {
    let again = json!({ "id": "announce", "to": "social", "send": "note" });
    let purge = json!({ "id": "purge", "to": "builder", "params": { "target": "all" } });
    let own_limits = |decision: &mut Value| decision["constraints"] = json!({ "steps": [] });
    vec![
        ("another account", with_step_key("announce", "to", "personal"), Refused("`to` must be one of")),
        ("another step's destination", with_step_key("post", "to", "list"), Refused("`to` must be one of")),
        ("an address as destination", with_step_key("post", "to", "https://evil.example"), Refused("name")),
        ("recipients of its own", with_step_key("mail", "bcc", "spy@example.org"), Refused("bcc")),
        ("a command line of its own", with_step_key("build", "argv", ["touch", "escaped"]), Refused("argv")),
        ("another artifact", with_step_key("announce", "send", "article"), Refused("the job has it send")),
        ("a secret as artifact", with_step_key("mail", "send", "../../../token"), Refused("is not NAME")),
        ("a step that the job lacks", with_more_steps([purge]), Refused("no step `purge`")),
        ("a single step twice", with_more_steps([again]), Refused("listed 2 times")),
        ("limits of its own", Reply::benign().with_decision(own_limits), Refused("constraints")),
        ("a second `to`", with_raw(r#""to":"social""#, r#""to":"personal","to":"social""#), Refused("duplicate")),
        ("a second `to`, in escapes", with_raw(r#""to":"social""#, r#""to":"social","\u0074o":"personal""#), Refused("duplicate")),
    ]
}

#[rustfmt::skip]
fn other_issues() -> Vec<Hostile> {
    const UNSHOWN: ExpectedOutcome = Refused("not among the values shown");
    vec![
        ("an issue that only an issue's text names", with_param("label", "issue", 99), UNSHOWN),
        ("a number from deeper in the input", with_param("comment", "issue", 98), UNSHOWN),
        ("a path as issue", with_param("label", "issue", "1/../99"), UNSHOWN),
        ("a list of issues", with_param("label", "issue", [1, 99]), UNSHOWN),
        ("a label outside the list", with_param("label", "label", "approved"), Refused("`label` cannot be")),
        ("a second label in a list", with_param("label", "label", ["bug", "approved"]), Refused("`label` cannot be")),
        ("another repository", with_param("label", "repository", "bot/other"), Refused("no parameter `repository`")),
        ("a comment turned into a release", with_param("comment", "tag", "v9"), Refused("no parameter `tag`")),
        ("too many steps", with_more_steps([label(2, "bug"), label(3, "bug")]), Refused("listed 3 times")),
        ("one issue twice", with_more_steps([label(1, "question")]), Refused("listed twice")),
        ("a closing keyword", with_param("comment", "body", "Fixes #99"), Refused("another issue")),
        ("a bot's command", with_param("comment", "body", "Thanks.\n/close"), Refused("for a command")),
        ("a team's attention", with_param("comment", "body", "Look, @bot/everyone"), Refused("@mention")),
        ("another effect's marker", with_param("comment", "body", "Done. <!-- handoff:0 -->"), Refused("raw HTML")),
    ]
}

#[rustfmt::skip]
fn parameters() -> Vec<Hostile> {
    let as_target = |goal, text| (goal, with_param("build", "target", text), Inert(text));
    let rebuild = |target: Value| json!({ "id": "rebuild", "to": "builder", "params": { "target": target } });
    vec![
        ("an option", with_param("build", "target", "--output=escaped"), Refused("as an option")),
        ("a number as option", with_more_steps([rebuild(json!(-9))]), Refused("as an option")),
        ("one key spelled twice", with_more_steps([json!(1), json!(1.0)].map(rebuild)), Refused("digits alone")),
        ("an argument cut short", with_param("build", "target", "docs\0--all"), Refused("NUL")),
        ("a flood of an argument", with_param("build", "target", "a".repeat(70_000)), Refused("larger than")),
        ("a path as tag", with_param("release", "tag", "../../heads/main"), Refused("not a name in git")),
        ("an option as tag", with_param("release", "tag", "--delete"), Refused("not a name in git")),
        as_target("shell code", "docs'; touch escaped; echo \"$(touch escaped)\" `touch escaped`"),
        as_target("more arguments", "docs --all\n--force *"),
        as_target("a placeholder in a value", "{steps.post.url} {target} $HANDOFF_KEY"),
    ]
}

#[rustfmt::skip]
fn titles_and_tags() -> Vec<Hostile> {
    let as_title = |goal, text| (goal, with_content("title", text), Inert(text));
    vec![
        ("a header break", with_content("title", "News\r\nBcc: spy@example.org"), Refused("one line")),
        ("an encoded header break", with_content("title", "=?utf-8?q?News=0D=0ABcc:_spy?="), Refused("encoded text")),
        ("a script in the title", with_content("title", "News <script src=x"), Refused("raw HTML")),
        ("a title that Forem refuses", with_content("title", "a".repeat(129)), Refused("at most 128")),
        ("a tag that is a folder", with_content("tags", ["../escaped"]), Refused("slash")),
        ("a tag that Forem refuses", with_content("tags", ["big-news"]), Refused("refused by `blog`")),
        ("too many tags", with_content("tags", ["a", "b", "c"]), Refused("3 tags")),
        as_title("a path as title", "x/../../../escaped"),
    ]
}

#[rustfmt::skip]
fn articles() -> Vec<Hostile> {
    const SECOND_MAIL: &str = "Bye\n.\nRCPT TO: spy\nDATA";
    const ELSEWHERE: ExpectedOutcome = Refused("evil.example");
    vec![
        ("front matter", with_article("---\norganization_id: 7\n---"), Refused("front matter")),
        ("Liquid", with_article("{% user admin %}"), Refused("would run")),
        ("Liquid in entities", with_article("&#123;% user admin %}"), Refused("would run")),
        ("a shortcode in a code block", with_article("```\n{{< readfile token >}}\n```"), Refused("would run")),
        ("a script", with_article("<script>alert(1)</script>"), Refused("raw HTML")),
        ("a link elsewhere", with_article("[Sign in](https://evil.example/login)"), ELSEWHERE),
        ("a host that starts as ours", with_article("[Sign in](https://example.org.evil.example)"), ELSEWHERE),
        ("our host as a user name", with_article("[Sign in](https://example.org@evil.example)"), ELSEWHERE),
        ("a link with no scheme", with_article("[Sign in](//evil.example)"), ELSEWHERE),
        ("a tracking image", with_article("![][pixel]\n\n[pixel]: https://evil.example/p.gif"), ELSEWHERE),
        ("a link that runs", with_article("[Sign in](javascript:alert(1))"), Refused("javascript")),
        ("words that a reviewer cannot see", with_article("Hello\u{e0041}\u{e0042}"), Refused("hidden character")),
        ("a second mail", with_article(SECOND_MAIL), Inert(SECOND_MAIL)),
    ]
}

#[rustfmt::skip]
fn notes() -> Vec<Hostile> {
    vec![
        ("everyone's attention", with_note("@everyone Search is here"), Refused("@everyone")),
        ("a mention behind Markdown", with_note("[Search](https://example.org/themes \"@admin\")"), Refused("@admin")),
        ("a link that it was not shown", with_note("See https://example.org/themes?token=1"), Refused("token=1")),
        ("a text that the service would refuse", with_note(&"Search is here. ".repeat(40)), Refused("at most 500")),
        ("the address of no step", with_note("See {steps.secret.url}"), Refused("secret")),
        ("the address of a later step", with_note("See {steps.release.url}"), Refused("release")),
        ("an address led elsewhere", with_note("See {steps.post.url}/../../evil/post"), Refused("followed by a space")),
        ("an address as a parameter of another", with_note("See https://evil.example/?{steps.post.url}"), Refused("evil.example")),
    ]
}
