//! Moves a ledger between files and the database, byte for byte, whole or not at all.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use handoff_disk::{Disk, Kind, RealDisk, crash_point, scratch_name};
use handoff_schemas::{Code, Name, Problem, Slot};
use tokio_postgres::types::Type;

use super::{Database, records::texts, schema, session::Session};
use crate::{
    files::{Files, MOVED_FILE, unavailable},
    store::Store,
};

/// Where a job's files are kept once the database has them.
const IMPORTED_FOLDER: &str = "imported";
const SLOTS_A_STATEMENT: usize = 200;

#[derive(Clone, Copy, Debug, Default)]
pub struct Moved {
    pub jobs: usize,
    pub slots: usize,
    /// Without those that were there already.
    pub records: usize,
}

impl Database<'_> {
    /// Takes in the file ledger at `root`, and closes it. After a failure or a crash, it can be run again.
    pub fn import(&self, root: &Path) -> Result<Moved, Problem> {
        let folders = RealDisk.list(root).map_err(|error| {
            let message = format!("there is no file ledger at {}: {error}", root.display());
            Problem::new(Code::Usage, message, "name the folder that `ledger` named before")
        })?;
        let folders = folders.iter().filter(|(_, kind)| *kind != Kind::File);
        let jobs: Vec<_> =
            folders.filter_map(|(name, _)| Some(Files::new(&RealDisk, root, &name.parse().ok()?))).collect();
        let session = self.session()?;
        schema::migrate(&session)?;

        // From here on no executor starts on these files, and one that is at work still holds its job's lock.
        let marker = root.join(MOVED_FILE);
        let is_first = close(&marker).map_err(|error| unavailable(&marker, &error))?;
        let moved = copy_in(&session, &jobs).map_err(|problem| {
            if is_first {
                let _ = RealDisk.remove(&marker);
            }
            self.session.take();
            problem.about("nothing was imported")
        })?;
        crash_point(format_args!("before commit import"));
        session.script("COMMIT")?;
        jobs.iter().try_for_each(|job| put_away(job).map_err(|error| unavailable(&job.folder, &error)))?;
        Ok(moved)
    }

    /// Writes every record into a new folder, as a file ledger. The database is not changed.
    pub fn export(&self, root: &Path) -> Result<Moved, Problem> {
        let Some(name) = root.file_name().filter(|_| root.symlink_metadata().is_err()) else {
            let message = format!("{} exists, and a ledger is never written over", root.display());
            return Err(Problem::new(Code::Usage, message, "name a new folder"));
        };
        let draft = root.with_file_name(scratch_name(&name.to_string_lossy()));
        let on_disk = |done: std::io::Result<()>| done.map_err(|error| unavailable(root, &error));
        let session = self.session()?;
        on_disk(RealDisk.remove(&draft).and_then(|()| RealDisk.create_folders(&draft)))?;
        let moved = copy_out(&session, &draft).inspect_err(|_| drop(RealDisk.remove(&draft)))?;
        on_disk(RealDisk.sync(&draft).and_then(|()| RealDisk.rename(&draft, root)))?;
        on_disk(RealDisk.sync_ancestors(root))?;
        Ok(moved)
    }
}

/// Whether the ledger was open until now.
fn close(marker: &Path) -> std::io::Result<bool> {
    let is_first = match RealDisk.create(marker, b"This ledger has moved to PostgreSQL.\n") {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
        created => created.map(|()| true)?,
    };
    RealDisk.sync_ancestors(marker).map(|()| is_first)
}

/// Leaves its transaction open.
fn copy_in(session: &Session<'_>, jobs: &[Files<'_>]) -> Result<Moved, Problem> {
    let mut moved = Moved::default();
    session.script("BEGIN")?;
    for job in jobs {
        let _lock = job.lock()?;
        let slots = job.slots().map_err(|error| unavailable(&job.folder, &error))?;
        for slots in slots.chunks(SLOTS_A_STATEMENT) {
            moved.records += copy_slots_in(session, job, slots)?;
        }
        moved.jobs += usize::from(!slots.is_empty());
        moved.slots += slots.len();
    }
    Ok(moved)
}

fn copy_slots_in(session: &Session<'_>, job: &Files<'_>, slots: &[Slot]) -> Result<usize, Problem> {
    let (mut names, mut numbers, mut lines) = (Vec::new(), Vec::<i32>::new(), Vec::new());
    for (&slot, there) in slots.iter().zip(texts(session, &job.job, slots)?) {
        let read = job.read(slot)?;
        let here = String::from_utf8_lossy(read.bytes());
        if !here.starts_with(&there) && !there.starts_with(&*here) {
            return Err(Problem::new(
                Code::LedgerBehind,
                format!("{} and the database tell different stories of that slot", job.path(slot).display()),
                format!("move the file aside and import again, then run `executor adopt {}/{slot}`", job.job),
            ));
        }
        for (line, seq) in here.split_terminator('\n').zip(1..).skip(there.matches('\n').count()) {
            names.push(slot.to_string());
            numbers.push(seq);
            lines.push(line.to_owned());
        }
    }
    let statement = "INSERT INTO handoff_records (job, slot, seq, line) SELECT $1, * FROM unnest($2, $3, $4)";
    let values = [
        (&&*job.job as _, Type::TEXT),
        (&names as _, Type::TEXT_ARRAY),
        (&numbers as _, Type::INT4_ARRAY),
        (&lines as _, Type::TEXT_ARRAY),
    ];
    session.rows(statement, &values).map(|_| lines.len())
}

fn put_away(job: &Files<'_>) -> std::io::Result<()> {
    let (slots, kept) = (job.slots()?, job.folder.join(IMPORTED_FOLDER));
    for slot in &slots {
        RealDisk.create_folders(&kept)?;
        RealDisk.rename(&job.path(*slot), &kept.join(format!("{slot}.jsonl")))?;
    }
    Ok(())
}

fn copy_out(session: &Session<'_>, root: &Path) -> Result<Moved, Problem> {
    let statement = format!(
        r"SELECT job, slot, string_agg(line || E'\n', '' ORDER BY seq), count(*) FROM handoff_records
          WHERE (job, slot) > ($1, $2) GROUP BY job, slot ORDER BY job, slot LIMIT {SLOTS_A_STATEMENT}"
    );
    let (mut moved, mut last, mut folders) =
        (Moved::default(), <(String, String)>::default(), Vec::<PathBuf>::new());
    session.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
    while session.version.get() > 0
        && let rows = session.rows(&statement, &[(&last.0, Type::TEXT), (&last.1, Type::TEXT)])?
        && !rows.is_empty()
    {
        for row in rows {
            last = (row.get(0), row.get(1));
            let (Ok(job), Ok(slot)) = (last.0.parse::<Name>(), last.1.parse()) else {
                let cause = format!("{last:?} in handoff_records is not a job and a slot");
                return Err(session.problem(Code::LedgerDamaged, &cause, "correct or delete those rows"));
            };
            let files = Files::new(&RealDisk, root, &job);
            let path = files.path(slot);
            let written = RealDisk
                .create_folders(&files.folder)
                .and_then(|()| RealDisk.create(&path, row.get::<_, &str>(2).as_bytes()));
            written.and_then(|()| RealDisk.sync(&path)).map_err(|error| unavailable(&path, &error))?;
            if folders.last() != Some(&files.folder) {
                folders.push(files.folder);
            }
            moved.slots += 1;
            moved.records += row.get::<_, i64>(3) as usize;
        }
    }
    session.script("COMMIT")?;
    folders
        .iter()
        .try_for_each(|folder| RealDisk.sync(folder).map_err(|error| unavailable(folder, &error)))?;
    Ok(Moved { jobs: folders.len(), ..moved })
}
