//! From files to the database: close the files, copy them in one transaction, then put them away.

use std::{io::ErrorKind, path::Path};

use handoff_schemas::{Code, Problem, Slot};
use handoff_sys::disk::{Disk, RealDisk, crash_point};
use tokio_postgres::types::Type;

use super::{Moved, SLOTS_A_STATEMENT};
use crate::{
    files::{Files, MOVED_FILE, unavailable},
    postgres::{Database, records::texts, schema, session::Session},
    store::Store,
};

/// Where a job's files are kept once the database has them.
const IMPORTED_FOLDER: &str = "imported";

impl Database<'_> {
    /// Takes in the file ledger at `root`, and closes it. After a failure or a crash, it can be run again.
    pub fn import(&self, root: &Path) -> Result<Moved, Problem> {
        jobs_in(root)?;
        let session = self.session()?;
        schema::migrate(&session)?;

        // From here on no executor starts on these files, and one that is at work still holds its job's lock.
        let marker = root.join(MOVED_FILE);
        let is_first = close(&marker).map_err(|error| unavailable(&marker, &error))?;
        let jobs = jobs_in(root)?;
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
}

/// Fails if there are none, since a wrong folder must not look like an empty ledger that has moved.
fn jobs_in(root: &Path) -> Result<Vec<Files<'static>>, Problem> {
    let wrong = |cause: String| {
        let message = format!("there is no file ledger at {}: {cause}", root.display());
        Problem::new(
            Code::Usage,
            message,
            "name the folder that `ledger` named before. A new home needs no import",
        )
    };
    let names = RealDisk.list(root).map_err(|error| wrong(error.to_string()))?;
    let jobs = names.iter().filter_map(|(name, _)| Some(Files::new(&RealDisk, root, &name.parse().ok()?)));
    // One that cannot be listed is kept, so that the import stops at it.
    let is_job = |job: &Files<'_>| {
        job.folder.is_dir() && (job.lock_path().exists() || !job.slots().is_ok_and(|slots| slots.is_empty()))
    };
    let jobs: Vec<_> = jobs.filter(is_job).collect();
    if jobs.is_empty() { Err(wrong("it holds no job's records".into())) } else { Ok(jobs) }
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
