//! A bare clone of one branch's tip, in a temporary folder. No user's working tree or index is touched.

use std::{path::Path, process::Command};

use handoff_schemas::{
    Code, Problem,
    job::{Git, Job, Kind},
    journal::Outcome,
};

use super::{failure::GitFailure, scratch::Scratch};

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
/// Room for the largest file that an input can show, or the names of some 500,000 branches.
const OUTPUT_BYTES_MAX: usize = 64 << 20;

/// Where the new commit waits to be pushed.
const OUTBOX: &str = "refs/handoff/outbox";

/// All that is written in a commit.
pub struct Commit {
    pub author: String,
    pub message: String,
    pub files: Vec<Version>,
}

/// A file as a commit leaves it.
pub struct Version {
    pub path: String,
    pub mode: String,
    pub contents: String,
}

impl Version {
    pub fn new(path: String, contents: &str) -> Self {
        Self { path, mode: "100644".into(), contents: contents.into() }
    }
}

/// What a tree has at a path.
pub struct Entry {
    pub mode: String,
    kind: String,
    hash: String,
}

pub struct ScratchClone<'a> {
    sender: Sender<'a>,
    settings: &'a Git,
    folder: Scratch,
    /// The branch that was cloned: the one to push to if that exists, and otherwise the one that it starts from.
    pub start: String,
    target: String,
    /// The remote has no commit yet, so ours is the first.
    is_empty: bool,
}

impl<'a> ScratchClone<'a> {
    pub fn make(sender: Sender<'a>, settings: &'a Git, target: &str) -> Result<Self, Problem> {
        let folder = Scratch::make().map_err(|error| {
            Problem::new(Code::Unavailable, format!("no temporary folder: {error}"), "check TMPDIR")
        })?;
        let mut this = Self {
            sender,
            settings,
            folder,
            start: settings.branch.clone(),
            target: target.into(),
            is_empty: false,
        };
        let remote = settings.remote.as_str();
        let heads = this.run(&["ls-remote", "--heads", "--", remote], "")?;
        this.is_empty = heads.is_empty();
        if heads.contains(&format!("\trefs/heads/{target}\n")) {
            this.start = target.into();
        }
        let branch = format!("--branch={}", this.start);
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
        format!("refs/heads/{}", self.start)
    }

    fn refspec(&self) -> String {
        format!("{OUTBOX}:refs/heads/{}", self.target)
    }

    pub fn is_of_new_branch(&self) -> bool {
        self.start != self.settings.branch
    }

    pub fn last_message(&self) -> Result<String, Problem> {
        self.run(&["log", "--max-count=1", "--format=%B", &self.branch()], "")
    }

    /// Whether any commit on the branch has this line in its message. It fetches them all, without their files.
    pub fn has_commit_with(&self, line: &str) -> Result<bool, Problem> {
        if self.is_empty {
            return Ok(false);
        }
        let branch = self.branch();
        // `--unshallow` fails where the one commit is the whole history. This is git's own number for no limit.
        self.run(
            &["fetch", "--quiet", "--no-tags", "--depth=2147483647", "--filter=tree:0", "origin", &branch],
            "",
        )?;
        let grep = format!("--grep={line}");
        Ok(!self
            .run(&["rev-list", "--max-count=1", "--fixed-strings", &grep, &branch, "FETCH_HEAD"], "")?
            .is_empty())
    }

    pub fn contents(&self, entry: &Entry) -> Result<Vec<u8>, Problem> {
        self.output(&["cat-file", "blob", &entry.hash], "")
    }

    /// Whether the file has these contents, if it is there.
    pub fn holds(&self, path: &str, contents: &str) -> Result<Option<bool>, Problem> {
        if self.is_empty {
            return Ok(None);
        }
        // A commit would silently replace a file or a link that stands where a folder must be.
        for (end, _) in path.match_indices('/') {
            if self.entry(&path[..end])?.is_some_and(|entry| entry.kind != "tree") {
                let message = format!("{} is not a folder on `{}`", &path[..end], self.start);
                return Err(Problem::new(Code::Unavailable, message, "fix the destination's `path`"));
            }
        }
        let Some(entry) = self.entry(path)? else { return Ok(None) };
        Ok(Some(entry.hash == self.run(&["hash-object", "--stdin"], contents)?.trim()))
    }

    /// git looks through no link on the way.
    pub fn entry(&self, path: &str) -> Result<Option<Entry>, Problem> {
        if self.is_empty {
            return Ok(None);
        }
        let listed = self.run(&["ls-tree", &self.branch(), "--", path], "")?;
        let mut words = listed.split_whitespace().map(str::to_owned);
        let mut entry = || Some(Entry { mode: words.next()?, kind: words.next()?, hash: words.next()? });
        Ok(entry())
    }

    pub fn commit(&self, Commit { author, message, files }: &Commit) -> Result<(), Problem> {
        let parent = if self.is_empty { String::new() } else { format!("from {}^0\n", self.branch()) };
        // Each text is given by its length, so none can be read as a command.
        let mut stream =
            format!("commit {OUTBOX}\ncommitter {author} now\ndata {}\n{message}\n{parent}", message.len());
        for Version { path, mode, contents } in files {
            stream += &format!("M {mode} inline {path}\ndata {}\n{contents}\n", contents.len());
        }
        self.run(&["fast-import", "--quiet", "--date-format=now"], &stream).map(drop)
    }

    pub fn try_push(&self) -> Result<(), Problem> {
        self.run(&["push", "--dry-run", "--no-verify", "origin", &self.refspec()], "").map(drop)
    }

    pub fn push(&self, trace: &Path, url: Option<String>) -> Outcome {
        let refspec = self.refspec();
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
        Ok(String::from_utf8_lossy(&self.output(arguments, stdin)?).into_owned())
    }

    fn output(&self, arguments: &[&str], stdin: &str) -> Result<Vec<u8>, Problem> {
        let timeout = self.settings.timing().timeout;
        let output = handoff_sys::process::capture(
            self.command(arguments)?,
            stdin.as_bytes(),
            timeout,
            OUTPUT_BYTES_MAX,
        )
        .map_err(|error| not_started("git", &error))?;
        if !output.succeeded() {
            let message = self.sender.home.describe("git", &output);
            return Err(GitFailure::of(&message).into_problem(message));
        }
        Ok(output.stdout)
    }
}
