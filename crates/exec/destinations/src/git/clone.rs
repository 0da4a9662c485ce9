//! A bare clone of one branch's tip, in a temporary folder. No user's working tree or index is touched.

use std::{path::Path, process::Command};

use handoff_schemas::{
    Code, Problem,
    job::{Git, Job, Kind},
    journal::Outcome,
};

use super::{Commit, failure::GitFailure, scratch::Scratch};
use crate::{
    Sender, basic_login,
    program::{not_started, run_traced},
};

/// Set in a git hook, these would point git at the repository that the hook belongs to.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];
/// Where the new commit waits to be pushed.
const OUTBOX: &str = "refs/handoff/outbox";

pub struct ScratchClone<'a> {
    sender: Sender<'a>,
    settings: &'a Git,
    folder: Scratch,
    /// The remote has no commit yet, so ours is the first.
    is_empty: bool,
}

impl<'a> ScratchClone<'a> {
    pub fn make(sender: Sender<'a>, settings: &'a Git) -> Result<Self, Problem> {
        let folder = Scratch::make().map_err(|error| {
            Problem::new(Code::Unavailable, format!("no temporary folder: {error}"), "check TMPDIR")
        })?;
        let mut this = Self { sender, settings, folder, is_empty: false };
        let remote = settings.remote.as_str();
        let branch = format!("--branch={}", settings.branch);
        this.is_empty = this.run(&["ls-remote", "--heads", "--", remote], "")?.is_empty();
        let folder = this.folder.path.to_string_lossy();
        let mut clone =
            vec!["clone", "--quiet", "--bare", "--template=", "--origin=origin", "--no-local", "--no-tags"];
        if !this.is_empty {
            clone.extend(["--depth=1", "--filter=blob:none", &branch]);
        }
        this.run(&[&clone[..], &["--", remote, &folder]].concat(), "")?;
        Ok(this)
    }

    fn branch(&self) -> String {
        format!("refs/heads/{}", self.settings.branch)
    }

    /// Whether the file has these contents, if it is there.
    pub fn holds(&self, path: &str, contents: &str) -> Result<Option<bool>, Problem> {
        if self.is_empty {
            return Ok(None);
        }
        // A commit would silently replace a file or a link that stands where a folder must be.
        for (end, _) in path.match_indices('/') {
            if self.entry(&path[..end])?.is_some_and(|entry| !entry.contains(" tree ")) {
                let message = format!("{} is not a folder on `{}`", &path[..end], self.settings.branch);
                return Err(Problem::new(Code::Unavailable, message, "fix the destination's `path`"));
            }
        }
        let Some(entry) = self.entry(path)? else { return Ok(None) };
        Ok(Some(entry.ends_with(self.run(&["hash-object", "--stdin"], contents)?.trim())))
    }

    /// As `MODE TYPE HASH`.
    fn entry(&self, path: &str) -> Result<Option<String>, Problem> {
        let listed = self.run(&["ls-tree", &self.branch(), "--", path], "")?;
        Ok(listed.split_once('\t').map(|(entry, _)| entry.to_owned()))
    }

    pub fn commit(&self, commit: &Commit<'_>) -> Result<(), Problem> {
        let Commit { author, message, path, contents } = commit;
        let parent = if self.is_empty { String::new() } else { format!("from {}^0\n", self.branch()) };
        // Each text is given by its length, so none can be read as a command.
        let stream = format!(
            "commit {OUTBOX}\ncommitter {author} now\ndata {}\n{message}\n{parent}M 100644 inline {path}\ndata {}\n{contents}\n",
            message.len(),
            contents.len()
        );
        self.run(&["fast-import", "--quiet", "--date-format=now"], &stream).map(drop)
    }

    pub fn try_push(&self) -> Result<(), Problem> {
        self.run(&["push", "--dry-run", "--no-verify", "origin", &format!("{OUTBOX}:{}", self.branch())], "")
            .map(drop)
    }

    pub fn push(&self, trace: &Path, url: Option<String>) -> Outcome {
        let refspec = format!("{OUTBOX}:{}", self.branch());
        let command = self.command(&["push", "--porcelain", "--no-verify", "--no-thin", "origin", &refspec]);
        let timeout = self.settings.timing().timeout;
        let pushed = command.and_then(|command| {
            run_traced(command, &[], timeout, trace).map_err(|error| not_started("git", &error))
        });
        let output = match pushed {
            Ok(output) if output.succeeded() => return Outcome::Done { url },
            Ok(output) => output,
            Err(problem) => return Outcome::not_sent(problem),
        };
        let message = self.sender.home.describe("git", &output);
        let failure = GitFailure::of_push(&String::from_utf8_lossy(&output.stdout), &message);
        match failure {
            GitFailure::RemoteRefused => Outcome::Failed { problem: failure.into_problem(message) },
            // The connection may have broken after the remote took the commit.
            GitFailure::Other => Outcome::maybe_sent(message),
            GitFailure::BranchMoved
            | GitFailure::ProxyLogin
            | GitFailure::Login
            | GitFailure::RateLimited => Outcome::not_sent(failure.into_problem(message)),
        }
    }

    fn command(&self, arguments: &[&str]) -> Result<Command, Problem> {
        let mut command =
            self.sender.home.program(&["git".to_owned()], self.sender.job.into_iter().flat_map(Job::secrets));
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if arguments.first() != Some(&"clone") {
            command.env("GIT_DIR", &self.folder.path);
        }
        // Its errors are read, so they must be in English.
        command.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0").env("GIT_LITERAL_PATHSPECS", "1");
        if let Some(token) = &self.settings.token {
            let account = self.settings.account.as_deref().unwrap_or("x-access-token");
            let login = basic_login(&self.sender.home.secrets, account, token)?;
            // In a variable, because anyone on the host can read a command line.
            command.env("HANDOFF_GIT_LOGIN", format!("Authorization: {login}"));
            command.args([
                "--config-env=http.extraHeader=HANDOFF_GIT_LOGIN",
                "-c",
                "http.followRedirects=false",
            ]);
            command.args(["-c", "credential.helper="]);
        }
        command.args(arguments);
        Ok(command)
    }

    /// Runs a command that publishes nothing, for what it prints.
    fn run(&self, arguments: &[&str], stdin: &str) -> Result<String, Problem> {
        let timeout = self.settings.timing().timeout;
        let output = handoff_sys::process::run(self.command(arguments)?, stdin.as_bytes(), timeout)
            .map_err(|error| not_started("git", &error))?;
        if !output.succeeded() {
            let message = self.sender.home.describe("git", &output);
            return Err(GitFailure::of(&message).into_problem(message));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
