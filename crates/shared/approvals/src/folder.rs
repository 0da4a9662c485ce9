//! A run's `approvals/` folder.

use std::{
    fs::{self, Permissions},
    io::{ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
};

use chrono::{DateTime, Utc};
use handoff_schemas::{Code, Digest, Problem, json};
use handoff_store::{APPROVALS_FOLDER, SealedRun};
use handoff_sys::disk::{Disk, RealDisk, create_folder_like_parent};

use crate::{Key, Policy, Statement, Verdict, error::VerdictError, signature};

const ACCESS_HINT: &str =
    "reviewers must be able to write the run's folder, and the executor to read what they put there";

const FILES_MAX: usize = 1000;
const FILE_BYTES_MAX: usize = 128 << 10;

/// A file's name, with its bytes or the reason that it has none.
pub(crate) type FileContents = (String, Result<Vec<u8>, VerdictError>);

/// The files, in order of name. It fails rather than pass over what may be a rejection.
pub(crate) fn read(disk: &dyn Disk, run: &SealedRun) -> Result<Vec<FileContents>, Problem> {
    read_named(disk, run, "", FILES_MAX, FILE_BYTES_MAX)
}

pub(crate) fn read_named(
    disk: &dyn Disk,
    run: &SealedRun,
    prefix: &str,
    files_max: usize,
    bytes_max: usize,
) -> Result<Vec<FileContents>, Problem> {
    let folder = run.folder().join(APPROVALS_FOLDER);
    let mut names: Vec<_> = match disk.list(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed
            .map_err(|error| Problem::of_file(&folder, &error, ACCESS_HINT))?
            .into_iter()
            .map(|(name, _)| name)
            .collect(),
    };
    // Hidden files are half-written, by us or by rsync, or are a file manager's.
    names.retain(|name| !name.starts_with('.') && name.starts_with(prefix));
    names.sort();
    if names.len() > files_max {
        let message = format!("{} holds more than the limit of {files_max} files", folder.display());
        return Err(Problem::new(Code::Unavailable, message, "remove those that are not verdicts"));
    }
    let read = |name: String| match disk.read(&folder.join(&name), bytes_max) {
        Err(error)
            if name.starts_with(&Verdict::Reject.to_string()) && error.kind() != ErrorKind::FileTooLarge =>
        {
            Err(Problem::of_file(&folder.join(&name), &error, ACCESS_HINT))
        }
        read => Ok((name, read.map_err(VerdictError::Unreadable))),
    };
    names.into_iter().map(read).collect()
}

pub(crate) fn uncounted(cause: &VerdictError, policy: &Policy) -> Problem {
    let faults: String = policy.faults().take(3).map(|fault| format!("\n  {fault}")).collect();
    let hint = "sign with a key that the job's `approvers` file allows: --key FILE";
    Problem::new(Code::Usage, format!("this verdict would count for nothing: {cause}{faults}"), hint)
}

/// A verdict or a correction that counts, ready to be saved.
pub struct VerdictFile {
    name: String,
    text: String,
}

impl VerdictFile {
    /// Refuses to make a verdict that would count for nothing.
    pub fn new(
        statement: &Statement,
        key: Option<&Key>,
        run: &SealedRun,
        policy: &Policy,
        now: DateTime<Utc>,
    ) -> Result<Self, Problem> {
        let line = json::line(statement);
        let text = key.map(|key| key.sign(&line)).transpose()?.unwrap_or_default() + &line;
        let reviewer = signature::open(text.as_bytes(), run).and_then(|opened| policy.judge(&opened, now));
        let reviewer = reviewer.map_err(|cause| uncounted(&cause, policy))?;
        // To say the same again adds no file. Two who give one name, or none, still keep a reason each.
        let who = &reviewer.names[0];
        let unique =
            [reviewer.key.as_ref().unwrap_or(who).as_str(), statement.reason.as_deref().unwrap_or_default()]
                .concat();
        Ok(Self::named(&statement.verdict.to_string(), who, Digest::of(unique), key.is_some(), text))
    }

    pub(crate) fn named(kind: &str, who: &str, unique: Digest, is_signed: bool, text: String) -> Self {
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || "@._-".contains(*c);
        let readable: String = who.chars().filter(is_plain).take(40).collect();
        let ending = if is_signed { "sig" } else { "json" };
        Self { name: format!("{kind}-{readable}-{}.{ending}", unique.short()), text }
    }

    /// Saves it whole and durably, and returns its path.
    pub fn save(&self, run: &SealedRun) -> Result<PathBuf, Problem> {
        let folder = run.folder().join(APPROVALS_FOLDER);
        let path = folder.join(&self.name);
        let save = || {
            // The executor and the next reviewer may be other users, whatever this one's umask is.
            create_folder_like_parent(&folder)?;
            let mode = 0o644 | fs::metadata(&folder)?.permissions().mode() & 0o020;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(self.text.as_bytes())?;
            file.as_file().set_permissions(Permissions::from_mode(mode))?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            RealDisk.sync(&folder).and_then(|()| RealDisk.sync(run.folder()))
        };
        save().map_err(|error| Problem::of_file(&path, &error, ACCESS_HINT))?;
        Ok(path)
    }
}
