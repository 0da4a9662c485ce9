//! `directory`: a new file that appears whole and never replaces another.
//!
//! Its name holds part of the effect's key, so the file is its own receipt.

use std::{
    io::{self, ErrorKind},
    path::PathBuf,
    time::Duration,
};

use handoff_disk::{Disk, RealDisk, scratch_name};
use handoff_home::Home;
use handoff_ledger::DurableIntent;
use handoff_protocol::Class;
use handoff_schemas::{
    Code, Problem,
    job::Directory,
    journal::Outcome,
    placeholder::{self, Placeholder},
};

use crate::{Delivery, Envelope, Parcel, Search, front_matter};

const SLUG_BYTES_MAX: usize = 60;

pub struct NewFile {
    folder: PathBuf,
    name: String,
    contents: String,
    url: Option<String>,
}

impl NewFile {
    pub fn new(home: &Home, settings: &Directory, delivery: &Delivery) -> Self {
        let mut words = slug::slugify(delivery.title.as_deref().unwrap_or(&delivery.step));
        words.truncate(SLUG_BYTES_MAX);
        let slug = format!("{}-{}", words.trim_end_matches('-'), delivery.key.short())
            .trim_start_matches('-')
            .to_owned();
        let date = |format| delivery.run.slot.time().format(format).to_string();
        // Jekyll reads a post only if its name starts with the date.
        let name = format!("{}-{slug}.md", date("%F"));
        let folder = home.path(&settings.path);

        let part = |found: &Placeholder| match found {
            Placeholder::Param(part) if &**part == "slug" => Some(slug.clone()),
            Placeholder::Param(part) if &**part == "year" => Some(date("%Y")),
            Placeholder::Param(part) if &**part == "month" => Some(date("%m")),
            Placeholder::Param(part) if &**part == "day" => Some(date("%d")),
            _ => Some(name.clone()),
        };
        let url = match &settings.url {
            Some(url) if placeholder::find(url).next().is_some() => Some(placeholder::fill(url, part)),
            Some(base) => Some(format!("{}/{name}", base.trim_end_matches('/'))),
            None => (std::path::absolute(folder.join(&name)).ok())
                .and_then(|path| url::Url::from_file_path(path).ok().map(String::from)),
        };
        let front_matter = front_matter::write(settings.front_matter, delivery, &slug);
        Self { folder, name, contents: front_matter + delivery.body.as_deref().unwrap_or_default(), url }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }

    fn place(&self) -> io::Result<()> {
        // Site generators pass over a name that starts with a dot.
        let scratch = self.folder.join(scratch_name(&self.name));
        RealDisk.create_folders(&self.folder)?;
        RealDisk.remove(&scratch)?;
        let placed = (RealDisk.create(&scratch, self.contents.as_bytes()))
            .and_then(|()| RealDisk.sync(&scratch))
            .and_then(|()| RealDisk.rename_new(&scratch, &self.path()));
        placed.inspect_err(|_| drop(RealDisk.remove(&scratch)))
    }

    fn make_name_durable(&self) -> io::Result<()> {
        RealDisk.sync(&self.folder).and_then(|()| RealDisk.sync_ancestors(&self.folder))
    }

    fn describe(&self, error: &io::Error) -> String {
        format!("{}: {error}", self.path().display())
    }
}

impl Parcel for NewFile {
    fn class(&self) -> Class {
        // A process that has ended writes no more.
        Class::Searchable { lands: Duration::ZERO }
    }

    fn envelope(&self) -> Envelope {
        Envelope {
            action: format!("write {}", self.path().display()),
            fields: Vec::new(),
            payload: self.contents.clone(),
        }
    }

    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        let Err(error) = self.place() else {
            return match self.make_name_durable() {
                Ok(()) => Outcome::Done { url: self.url.clone() },
                Err(error) => Outcome::maybe_sent(self.describe(&error)),
            };
        };
        match self.search() {
            Search::Present { url } => Outcome::Done { url },
            Search::Unclear(cause) => {
                let hint = "a file is never replaced; move it away if it should not be there";
                Outcome::not_sent(Problem::new(Code::Unavailable, cause, hint))
            }
            Search::Absent | Search::Unreachable(_) => {
                let hint = "check the folder's permissions and the disk's free space";
                Outcome::not_sent(Problem::new(Code::Unavailable, self.describe(&error), hint))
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

    fn where_to_look(&self) -> String {
        format!("look at {}", self.path().display())
    }
}
