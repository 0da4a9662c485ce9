//! The reviewers who have a token of their own. The file holds a line for each: its SHA-256, a space, and the name.

use std::{fs::File, io::ErrorKind, path::Path};

use handoff_schemas::{Code, Digest, Problem, check::is_hidden, text};
use handoff_store::state;
use handoff_sys::disk::RealDisk;

use crate::Token;

const FILE_BYTES_MAX: usize = 1 << 20;
const NAME_CHARS_MAX: usize = 200;

#[derive(Default)]
pub struct Reviewers(Vec<(Digest, String)>);

impl Reviewers {
    /// `None` if there is no such file. The shared token then opens the pages.
    pub fn read(file: &Path) -> Result<Option<Self>, Problem> {
        let refuse =
            |cause: String, hint| Problem::new(Code::BadJob, format!("{}{cause}", file.display()), hint);
        let bytes = match handoff_home::read_file(file, FILE_BYTES_MAX) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| {
                refuse(format!(": {error}"), "let the server's user read it; it holds no secret")
            })?,
        };
        if bytes.len() > FILE_BYTES_MAX {
            return Err(refuse(
                ": it is larger than the limit of 1 MiB".into(),
                "remove the lines that are not needed",
            ));
        }
        let text = text::decode(&bytes).map_err(|error| refuse(format!(": {error}"), "save it as UTF-8"))?;
        let reviewer = |(line, number): (&str, usize)| {
            let parts = line
                .trim()
                .split_once(' ')
                .and_then(|(hash, name)| Some((hash.parse().ok()?, name.trim().to_owned())));
            parts.ok_or_else(|| {
                refuse(format!(":{number}: expected a SHA-256, a space and a name"), "remove that line")
            })
        };
        text.lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
            .map(reviewer)
            .collect::<Result<_, _>>()
            .map(Self)
            .map(Some)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, name)| name.as_str())
    }

    pub(crate) fn holder_of(&self, offered: &str) -> Option<&str> {
        let hash = Digest::of(offered.trim());
        self.0.iter().find(|(known, _)| *known == hash).map(|(_, name)| name.as_str())
    }

    pub fn add(file: &Path, name: &str) -> Result<Token, Problem> {
        let name = name.trim();
        if name.is_empty()
            || name.chars().count() > NAME_CHARS_MAX
            || name.contains(|c: char| c.is_control() || is_hidden(c))
        {
            let message = format!("a name is one line of 1 to {NAME_CHARS_MAX} visible characters");
            return Err(Problem::new(Code::Usage, message, "give another"));
        }
        let token =
            Token::generate().map_err(|error| Problem::new(error.code(), error.to_string(), "try again"))?;
        Self::change(file, |all| {
            all.0.retain(|(_, other)| other != name);
            all.0.push((Digest::of(token.reveal()), name.into()));
            Ok(())
        })?;
        Ok(token)
    }

    /// The file stays when its last line has gone, or the shared token would work again.
    pub fn withdraw(file: &Path, name: &str) -> Result<(), Problem> {
        Self::change(file, |all| {
            if all.0.extract_if(.., |(_, other)| other == name.trim()).count() == 0 {
                let message = format!("{} has no token", text::quote(name));
                return Err(Problem::new(Code::Usage, message, text::suggest(name, all.names())));
            }
            Ok(())
        })
    }

    fn change(file: &Path, change: impl FnOnce(&mut Self) -> Result<(), Problem>) -> Result<(), Problem> {
        let unwritable =
            |error| Problem::of_file(file, &error, "run this as a user who may write in the home");
        let file = std::path::absolute(file).map_err(unwritable)?;
        // Otherwise an addition could bring back a token that is being withdrawn.
        let turn = File::open(file.with_file_name("")).map_err(unwritable)?;
        turn.lock().map_err(unwritable)?;
        let mut all = Self::read(&file)?.unwrap_or_default();
        change(&mut all)?;
        let lines: String = all.0.iter().map(|(hash, name)| format!("{hash} {name}\n")).collect();
        state::replace(&RealDisk, &file, lines.as_bytes())?;
        std::fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .map_err(unwritable)
    }
}
