//! A bare repository, served by git's own `http-backend` behind a password.

use std::{
    io::{Seek, Write},
    path::Path,
    process::Command,
    sync::Arc,
};

use crate::{Reply, Request};
use serde_json::json;

use super::TOKEN;
use crate::standins::{
    ACCOUNT, EDITED_FILE, Receiver, Sends,
    http::{ServiceProfile, basic, gated},
};

/// Each effect is a commit on `main` that adds a file under `posts/`: its `commit` and its `contents`.
pub fn git() -> Receiver {
    remote(None)
}

/// Each effect is a commit that edits a file there, on `main` or on a new branch.
pub fn git_edit(new_branch: Option<&str>) -> Receiver {
    Receiver { sends: Sends::Edit, ..remote(new_branch) }
}

fn remote(new_branch: Option<&str>) -> Receiver {
    let root = Arc::new(tempfile::tempdir().expect("a temporary folder"));
    run(root.path(), &["init", "--quiet", "--bare", "--template=", "--initial-branch=main", "site.git"], "");
    let (served, counted) = (root.clone(), root.path().join("site.git"));
    let crowded = counted.clone();
    run(&counted, &["config", "uploadpack.allowFilter", "true"], "");
    let (path, contents) = EDITED_FILE;
    add_other_commit(&counted, &format!("M 100644 inline posts/{path}\ndata {}\n{contents}", contents.len()));
    let packet = |text: String| format!("{:04x}{text}", text.len() + 4);
    let branch = new_branch.unwrap_or("main").replace("{date}", "2027-01-04");
    let report =
        packet("unpack ok\n".into()) + &packet(format!("ng refs/heads/{branch} branch is protected\n"));
    let new_branch = new_branch.map(|name| format!("new_branch = '{name}'\n")).unwrap_or_default();

    let profile = ServiceProfile {
        has_effect: |path| path.ends_with("/git-receive-pack"),
        refusal: Reply::text(200, packet(format!("\u{1}{report}0000")) + "0000")
            .with_header("content-type", "application/x-git-receive-pack-result"),
        rate_limit: Reply::text(429, ""),
    };
    let settings = format!(
        "kind = 'git'\nremote = 'URL/site.git'\npath = 'posts'\naccount = '{ACCOUNT}'\ntoken.file = 'token'\n{new_branch}"
    );
    let effects = move || {
        let commits = run(&counted, &["rev-list", "--all", "--min-parents=1", "--", "posts"], "");
        let shown = |commit: &str, format| run(&counted, &["show", format, commit], "");
        let effect = |commit| json!({ "commit": shown(commit, "--name-status"), "contents": shown(commit, "--format=") });
        commits.lines().map(effect).collect()
    };
    gated(profile, move |request| backend(served.path(), request))
        .reached_by(&settings, TOKEN)
        .with_effect_reader(effects)
        .with_filler(move || add_other_commit(&crowded, "from refs/heads/main^0\n"))
}

/// `start` is for `git fast-import`: the commit's parent, or a first file.
fn add_other_commit(repository: &Path, start: &str) {
    let (author, name) = ("Editor <editor@example.org>", fastrand::u32(..));
    let stream = format!(
        "commit refs/heads/main\ncommitter {author} now\ndata 5\nOther\n{start}M 100644 inline {name}\ndata 0\n"
    );
    run(repository, &["fast-import", "--quiet", "--date-format=now"], &stream);
}

fn run(folder: &Path, arguments: &[&str], stdin: &str) -> String {
    let output = fed(stdin.as_bytes()).current_dir(folder).args(arguments).output().expect("git starts");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).expect("git prints UTF-8")
}

fn fed(stdin: &[u8]) -> Command {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(stdin).and_then(|()| file.rewind()).expect("it is writable");
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var("PATH").map(|path| ("PATH", path))).stdin(file);
    git
}

/// Calls git as a web server calls any CGI program.
fn backend(root: &Path, request: &Request) -> Reply {
    if request.header("authorization") != Some(&basic(TOKEN)) {
        return Reply::text(401, "").with_header("www-authenticate", "Basic");
    }
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let header = |name| request.header(name).unwrap_or_default();
    let variables = [
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", ACCOUNT),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ];
    let mut git = fed(&request.bytes);
    let said = git
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs(variables)
        .output()
        .expect("git starts")
        .stdout;
    let end = said.windows(4).position(|window| window == b"\r\n\r\n").expect("a head");
    let head = String::from_utf8_lossy(&said[..end]);
    let field = |name| head.lines().find_map(|line| line.strip_prefix(name));
    let status = field("Status: ").map_or(200, |status| status[..3].parse().expect("a status"));
    Reply::text(status, &said[end + 4..])
        .with_header("content-type", field("Content-Type: ").unwrap_or("text/plain"))
}
