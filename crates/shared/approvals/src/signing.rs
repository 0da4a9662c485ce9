//! Signs by calling `ssh-keygen`, so that passphrases, the agent and hardware keys work as they do for git.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use chrono::{DateTime, Utc};
use handoff_schemas::{Code, Problem, text};
use ssh_key::{Certificate, PublicKey, public::KeyData};

use crate::{NAMESPACE, Policy, Verdict};

const NAME_A_KEY: &str = "name a key with --key FILE: a private key, or the .pub of one that the agent holds";

pub enum Key {
    File(PathBuf),
    /// A line of `ssh-add -L`.
    InAgent(String),
}

impl Key {
    /// The key in the agent that the policy allows. It never picks between two people.
    pub fn from_agent(policy: &Policy, verdict: Verdict, now: DateTime<Utc>) -> Result<Self, Problem> {
        let listed = Command::new("ssh-add").arg("-L").stdin(Stdio::null()).output();
        let listed =
            listed.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
        let allowed = |line| Some((line, policy.names_of(&public_key(line)?, verdict, now).ok()?));
        let cause = match listed.lines().filter_map(allowed).collect::<Vec<_>>().as_slice() {
            [] => "no SSH agent holds a key that it allows".into(),
            [(line, names), rest @ ..]
                if rest.iter().all(|(_, other)| other == names && !names.is_empty()) =>
            {
                return Ok(Self::InAgent((*line).into()));
            }
            several => format!("the SSH agent holds {} keys that may be meant", several.len()),
        };
        Err(Problem::new(Code::Usage, format!("the job asks for a signature, and {cause}"), NAME_A_KEY))
    }

    /// The signature, in its armour.
    pub(crate) fn sign(&self, statement: &str) -> Result<String, Problem> {
        let attempt = || {
            // Given the text on stdin, ssh-keygen would not ask the terminal for a passphrase.
            let scratch = tempfile::tempdir()?;
            let text = scratch.path().join("verdict");
            let agent_key = scratch.path().join("key.pub");
            fs::write(&text, statement)?;
            let key: &Path = match self {
                Self::File(path) => fs::metadata(path).map(|_| path)?,
                Self::InAgent(line) => fs::write(&agent_key, line).map(|()| &agent_key)?,
            };
            let mut command = Command::new("ssh-keygen");
            command
                .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
                .args([key, &text])
                .stdout(Stdio::null());
            match command.status() {
                Ok(status) if status.success() => fs::read_to_string(text.with_extension("sig")),
                Ok(_) => Err(std::io::Error::other("ssh-keygen refused, and said why above")),
                Err(error) => {
                    Err(std::io::Error::other(format!("OpenSSH's ssh-keygen did not start: {error}")))
                }
            }
        };
        attempt().map_err(|error| {
            let key = match self {
                Self::File(path) => text::quote(&path.to_string_lossy()),
                Self::InAgent(_) => "the agent's key".into(),
            };
            Problem::new(Code::Usage, format!("could not sign with {key}: {error}"), NAME_A_KEY)
        })
    }
}

fn public_key(line: &str) -> Option<KeyData> {
    let certificate = Certificate::from_openssh(line).map(KeyData::from);
    certificate.or_else(|_| PublicKey::from_openssh(line).map(KeyData::from)).ok()
}
