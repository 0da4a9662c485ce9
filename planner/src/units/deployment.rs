//! What a home's jobs need of the host: users, paths and secrets.

use std::{
    collections::BTreeSet,
    env,
    path::{self, Path, PathBuf},
};

use handoff_home::Home;
use handoff_schemas::{
    Name,
    job::{Destination, Job, Secret},
};

use super::UnitsOptions;
use crate::error::UsageError;

/// Every path is absolute, and can be quoted in a unit, a crontab and a shell.
pub struct Deployment {
    pub name: String,
    pub home: String,
    pub runs: String,
    pub ledger: String,
    pub secrets: String,
    /// Where `directory` destinations write.
    pub published_folders: BTreeSet<String>,
    pub planner: ServiceAccount,
    pub executor: ServiceAccount,
}

/// One of the two binaries, with the user that runs it and that user's secrets.
pub struct ServiceAccount {
    pub unit: String,
    pub user: String,
    pub program: String,
    /// Holds a file for each credential, and `env` for variables.
    pub secrets: String,
    pub credentials: BTreeSet<String>,
    pub secret_files: BTreeSet<String>,
}

impl Deployment {
    pub fn of_home(home: &Home, options: &UnitsOptions) -> anyhow::Result<Self> {
        let jobs: Vec<Job> =
            home.named_jobs(None)?.iter().map(|name| home.job(name)).collect::<Result<_, _>>()?;
        let shared = home.shared().destinations.values();
        // Where the system does not say, the units name the current folder, and --binaries corrects that.
        let beside_us = || env::current_exe().map(|planner| planner.with_file_name("")).unwrap_or_default();
        let binaries = options.binaries.clone().unwrap_or_else(beside_us);
        let secrets = format!("/etc/{}", options.name);

        let account = |binary: &str, user: &Option<Name>, needs: Vec<&Secret>| {
            let unit = format!("{}-{binary}", options.name);
            let mut account = ServiceAccount {
                user: user.as_ref().map_or(unit.clone(), Name::to_string),
                program: quotable(&binaries.join(binary))?,
                secrets: format!("{secrets}/{binary}"),
                credentials: BTreeSet::new(),
                secret_files: BTreeSet::new(),
                unit,
            };
            for secret in needs {
                match secret {
                    Secret::Credential(name) => account.credentials.insert(name.clone()),
                    Secret::File(file) => account.secret_files.insert(quotable(&home.path(file))?),
                    Secret::Env(_) | Secret::Command(_) => continue,
                };
            }
            Ok::<_, UsageError>(account)
        };
        let of_home = shared.clone().flat_map(Destination::secrets).chain(home.shared().ledger_secret());
        let of_executor = jobs.iter().flat_map(Job::executor_secrets).chain(of_home);
        let folders =
            jobs.iter().flat_map(|job| job.destinations.values()).chain(shared).filter_map(|to| match to {
                Destination::Directory(directory) => Some(quotable(&home.path(&directory.path))),
                _ => None,
            });
        Ok(Self {
            name: options.name.to_string(),
            home: quotable(&home.path("."))?,
            runs: quotable(home.runs())?,
            ledger: quotable(home.paths().ledger())?,
            published_folders: folders.collect::<Result<_, _>>()?,
            planner: account(
                "planner",
                &options.planner_user,
                jobs.iter().flat_map(Job::planner_secrets).collect(),
            )?,
            executor: account("executor", &options.executor_user, of_executor.collect())?,
            secrets,
        })
    }
}

fn quotable(path: &Path) -> Result<String, UsageError> {
    // systemd takes no `..` in a path.
    let mut whole = PathBuf::new();
    for part in path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == path::Component::ParentDir {
            // After a link, `..` is the parent of its target. A folder that does not exist yet is no link.
            whole = whole.canonicalize().unwrap_or(whole);
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    let is_awkward = |c: char| c.is_control() || "'\"\\${".contains(c);
    whole.to_str().filter(|text| !text.contains(is_awkward)).map(str::to_owned).ok_or_else(|| {
        let message =
            format!("{whole:?} has a quote, a backslash, `$`, `{{` or a character that is not text");
        UsageError::new(message, "systemd and cron would misread it; rename the folder")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_loses_its_parent_steps() {
        assert_eq!(quotable(Path::new("/no-such/old/../my home")).unwrap(), "/no-such/my home");
    }

    #[test]
    fn a_path_that_a_unit_or_a_shell_would_misread_is_refused() {
        for path in ["/a/it's", "/a/$HOME", "/a/two\nlines", "/a/{{home}}", "/a/back\\slash"] {
            assert!(quotable(Path::new(path)).is_err(), "{path}");
        }
    }
}
