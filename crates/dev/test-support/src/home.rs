//! A home in a temporary folder, with one job called `digest`.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{CommandOutput, Database, repository};

pub const SLOT: &str = "2027-01-04T07:00:00Z";
/// The run of `digest` for [`SLOT`].
pub const RUN: &str = "runs/digest/2027-01-04T070000Z";
pub const ARTICLE: &str = "## New\n\nYou can now search inside the files that you have attached to a note.\n\n\
    ## Fixed\n\nThe reminders no longer arrive an hour late when the clocks change.\n";

const SHARED_FILE: &str = "handoff.toml";
const LEDGER_LINE: &[u8] = b"ledger = { postgres = { env = 'DATABASE_URL' } }\n";

pub struct TestHome {
    folder: TempDir,
    variables: Vec<(String, String)>,
    pub(crate) database: Option<Database>,
}

impl TestHome {
    /// With `HANDOFF_TEST_LEDGER=postgres` its ledger is in a database, so that the same tests serve both.
    pub fn empty() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let home = Self { folder, variables: Vec::new(), database: None };
        match env::var("HANDOFF_TEST_LEDGER").as_deref() {
            Ok("postgres") => home.with_database(&Database::create()),
            Ok(other) => panic!("HANDOFF_TEST_LEDGER={other} names no ledger"),
            Err(_) => home,
        }
    }

    #[must_use]
    pub fn with_database(mut self, database: &Database) -> Self {
        self.database = Some(database.clone());
        self.write(SHARED_FILE, "");
        self.with_variable("DATABASE_URL", &database.url())
    }

    pub fn has_database(&self) -> bool {
        self.database.is_some()
    }

    pub fn new(job: &str) -> Self {
        let home = Self::empty();
        home.write("jobs/digest.toml", job);
        home
    }

    /// A job with one article and no review, plus `rest`, which names its destinations.
    pub fn article_job(rest: &str) -> Self {
        let article = r###"artifacts.article = { kind = "article", language = "en", outline = ["## New", "## Fixed"] }"###;
        Self::new(&format!("prompt = \"Tell our users what changed.\"\nreview = \"none\"\n{article}\n{rest}"))
    }

    /// Sets a variable for every command.
    #[must_use]
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Sends every request but those for loopback through this proxy.
    #[must_use]
    pub fn with_proxy(self, url: &str) -> Self {
        let settings = [("http_proxy", url), ("https_proxy", url), ("no_proxy", "")];
        settings.into_iter().fold(self, |home, (name, value)| {
            home.with_variable(name, value).with_variable(&name.to_uppercase(), value)
        })
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let mut contents = contents.as_ref().to_vec();
        if path == SHARED_FILE && self.has_database() && !contents.starts_with(LEDGER_LINE) {
            contents.splice(..0, LEDGER_LINE.iter().copied());
        }
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the home is writable");
        fs::write(path, contents).expect("the home is writable");
    }

    pub fn script(&self, path: &str, body: &str) {
        // Written by a child, because a file that this process has open for writing cannot be run by
        // another test's fork.
        self.write("script.draft", format!("#!/bin/sh\n{body}\n"));
        assert_eq!(self.shell(&format!("cp script.draft {path} && rm script.draft")).code, Some(0));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).expect("the script is ours");
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// No lines if the file does not exist.
    pub fn lines_of(&self, path: &str) -> Vec<String> {
        fs::read_to_string(self.path(path)).unwrap_or_default().lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).expect(path);
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).expect("the file is JSON")
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from:?}:\n{text}");
        self.write(path, text.replace(from, to));
    }

    /// The names in a folder, sorted, without hidden ones. None if it does not exist.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    /// A program in the home, with the built binaries first on its PATH.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", format!("{}:{}", binaries().display(), env::var("PATH").unwrap_or_default()));
        command
            .env_remove("HANDOFF_HOME")
            .envs(self.variables.iter().cloned())
            .current_dir(self.folder.path());
        command
    }

    pub fn planner(&self, arguments: &[&str]) -> CommandOutput {
        self.command("planner").args(arguments).output().expect("the planner starts").into()
    }

    pub fn executor(&self, arguments: &[&str]) -> CommandOutput {
        self.command("executor").args(arguments).output().expect("the executor starts").into()
    }

    pub fn shell(&self, script: &str) -> CommandOutput {
        self.command("sh").args(["-c", script]).output().expect("sh starts").into()
    }

    pub fn plan(&self) -> CommandOutput {
        self.planner(&["plan", "digest", "--slot", SLOT])
    }

    pub fn run(&self) -> CommandOutput {
        self.executor(&["run", RUN])
    }

    /// Writes a decision and its artifacts into `draft/`.
    pub fn draft(&self, decision: &Value, artifacts: &[(&str, &str)]) {
        self.write("draft/decision.json", decision.to_string());
        for (name, body) in artifacts {
            self.write(&format!("draft/{name}.raw.md"), body);
        }
    }

    pub fn draft_article(&self, title: &str, body: &str) {
        self.draft(
            &json!({ "action": "act", "content": { "article": { "title": title } } }),
            &[("article", body)],
        );
    }

    pub fn seal_draft(&self, slot: &str) -> CommandOutput {
        self.planner(&["seal", "digest", "--from", "draft", "--slot", slot])
    }

    /// Seals [`ARTICLE`] as [`RUN`].
    #[must_use]
    #[track_caller]
    pub fn sealed(self) -> Self {
        self.draft_article("This week", ARTICLE);
        self.seal_draft(SLOT).assert_status("sealed");
        self
    }

    /// Seals a folder again after an edit, as anyone with `sha256sum` can.
    pub fn reseal(&self, run: &str) {
        let files = "find . -type f ! -name SHA256SUMS ! -name journal.jsonl ! -name publish-result.json ! -name sent.json";
        assert_eq!(
            self.shell(&format!("cd {run} && {files} | sort | xargs sha256sum >SHA256SUMS")).code,
            Some(0)
        );
    }

    /// Asserts that no file under the runs or the ledger holds this text.
    #[track_caller]
    pub fn assert_not_stored(&self, text: &str) {
        let found = self.shell(&format!("grep -rlF '{text}' runs ledger 2>/dev/null")).stdout;
        assert_eq!(found, "", "these files hold {text}");
        assert!(!self.ledger(RUN).contains(text), "the ledger holds {text}");
    }
}

pub fn binaries() -> PathBuf {
    let folder =
        env::var_os("HANDOFF_TEST_BINARIES").map(|named| repository().join(named)).unwrap_or_else(|| {
            let test = env::current_exe().expect("the test has a path");
            test.ancestors().nth(2).expect("the test is in the target folder").to_owned()
        });
    assert!(
        folder.join("planner").exists() && folder.join("executor").exists(),
        "{} lacks a binary; `cargo test --workspace` builds both",
        folder.display()
    );
    folder
}
