//! `directory`: a new file that appears whole and never replaces another.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::Duration,
};

use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{Code, Problem, job::Directory, journal::Outcome, result::Scope};
use handoff_sys::disk::{Disk, RealDisk, open_to_readers, scratch_name};

use crate::{
    Delivery, Driver, Envelope, PreparedSend, Search, SendPreview, Sender,
    page::{Page, name_is_taken},
    scope,
};

const WRITE_HINT: &str = "check the folder's permissions and the disk's free space";

impl Driver for Directory {
    fn prepare<'a>(&'a self, sender: Sender<'a>, delivery: Delivery) -> Box<dyn PreparedSend + 'a> {
        let folder = sender.home.path(&self.path);
        let Page { name, contents, url } = Page::new(&delivery, self.front_matter, self.url.as_deref());
        let url = url.or_else(|| {
            let path = std::path::absolute(folder.join(&name)).ok()?;
            url::Url::from_file_path(path).ok().map(String::from)
        });
        Box::new(NewFile { folder, name, contents, url })
    }

    fn check(&self, sender: Sender<'_>) -> Result<Scope, Problem> {
        check_writable(&sender.home.path(&self.path))
    }
}

/// Writes a file that has no name in a folder, or in the one that the folder would be made in.
pub fn check_writable(folder: &Path) -> Result<Scope, Problem> {
    let nearest =
        folder.ancestors().find(|folder| folder.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
    let written = tempfile::tempfile_in(nearest).and_then(|mut file| io::Write::write_all(&mut file, b"\n"));
    written.map_err(|error| {
        // tempfile adds the name that it tried, which would only puzzle.
        Problem::new(
            Code::Unavailable,
            format!("{} cannot be written: {}", folder.display(), error.kind()),
            WRITE_HINT,
        )
    })?;
    Ok(scope([format!("{} can be written", folder.display())], &[]))
}

struct NewFile {
    folder: PathBuf,
    name: String,
    contents: String,
    url: Option<String>,
}

impl NewFile {
    fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    fn place(&self) -> io::Result<()> {
        // Site generators pass over a name that starts with a dot.
        let scratch = self.folder.join(scratch_name(&self.name));
        RealDisk.create_folders(&self.folder)?;
        RealDisk.remove(&scratch)?;
        let placed = (RealDisk.create(&scratch, self.contents.as_bytes()))
            .and_then(|()| open_to_readers(&scratch))
            .and_then(|()| RealDisk.sync(&scratch))
            .and_then(|()| RealDisk.rename_new(&scratch, &self.path()));
        // A scratch file that stays is removed by the next try.
        placed.inspect_err(|_| drop(RealDisk.remove(&scratch)))
    }

    fn make_name_durable(&self) -> io::Result<()> {
        RealDisk.sync(&self.folder).and_then(|()| RealDisk.sync_ancestors(&self.folder))
    }

    fn describe(&self, error: &io::Error) -> String {
        format!("{}: {error}", self.path().display())
    }
}

impl SendPreview for NewFile {
    fn strategy(&self) -> RecoveryStrategy {
        // A process that has ended writes no more.
        RecoveryStrategy::Searchable { lands: Duration::ZERO }
    }

    fn envelope(&self) -> Envelope {
        Envelope {
            action: format!("write {}", self.path().display()),
            fields: Vec::new(),
            payload: self.contents.clone(),
        }
    }

    fn where_to_look(&self) -> String {
        format!("look at {}", self.path().display())
    }
}

impl PreparedSend for NewFile {
    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        let Err(error) = self.place() else {
            return match self.make_name_durable() {
                Ok(()) => Outcome::Done { url: self.url.clone() },
                Err(error) => Outcome::maybe_sent(self.describe(&error)),
            };
        };
        match self.search() {
            Search::Present { url } => Outcome::Done { url },
            Search::Unclear(cause) => name_is_taken(cause),
            Search::Absent | Search::Unreachable(_) => {
                Outcome::not_sent(Problem::of_file(&self.path(), &error, WRITE_HINT))
            }
        }
    }

    fn search(&self) -> Search {
        let differs = || Search::Unclear(format!("{} exists, with other contents", self.path().display()));
        match RealDisk.read(&self.path(), self.contents.len()) {
            Ok(found) if found == self.contents.as_bytes() => match self.make_name_durable() {
                Ok(()) => Search::Present { url: self.url.clone() },
                Err(error) => Search::Unreachable(self.describe(&error)),
            },
            Ok(_) => differs(),
            Err(error) if matches!(error.kind(), ErrorKind::FileTooLarge | ErrorKind::InvalidData) => {
                differs()
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Search::Absent,
            Err(error) => Search::Unreachable(self.describe(&error)),
        }
    }
}
