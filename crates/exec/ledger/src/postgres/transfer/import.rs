//! From files to the database: mark the files as moved, copy them in one transaction, then archive them.

use std::{io, path::Path};

use handoff_home::LedgerFolder;
use handoff_schemas::Slot;
use handoff_sys::disk::{Disk, RealDisk, crash_point};
use tokio_postgres::types::Type;

use super::{SLOTS_PER_STATEMENT, TransferCounts, TransferError};
use crate::{
    LedgerError,
    files::FileStore,
    postgres::{Database, schema, session::Session, store::select_slot_texts},
    store::Store,
};

pub(crate) fn import(database: &Database<'_>, root: &LedgerFolder) -> Result<TransferCounts, TransferError> {
    // A wrong folder is refused before anything is changed.
    list_jobs(root)?;
    let session = database.session()?;
    schema::migrate(&session)?;

    // From here on no executor starts on these files, and one that is at work still holds its job's lock.
    let marker = root.moved_marker();
    let is_new_marker = create_marker(&marker).map_err(|error| LedgerError::file(&marker, error))?;
    let jobs = list_jobs(root)?;
    let counts = match insert_jobs(&session, &jobs) {
        Ok(counts) => counts,
        Err(error) => {
            if is_new_marker {
                // A marker that stays only keeps executors off the files until the next import.
                let _ = RealDisk.remove(&marker);
            }
            // Closing the connection rolls the transaction back.
            database.disconnect();
            return Err(TransferError::RolledBack(Box::new(error)));
        }
    };
    crash_point(format_args!("before commit import"));
    session.execute_batch("COMMIT")?;
    for job in &jobs {
        archive_slot_files(job)?;
    }
    Ok(counts)
}

/// Fails if there are none, since a wrong folder must not look like an empty ledger that has moved.
fn list_jobs(root: &LedgerFolder) -> Result<Vec<FileStore<'static>>, TransferError> {
    let no_ledger = |cause: String| TransferError::NoFileLedger { root: root.to_path_buf(), cause };
    let names = RealDisk.list(root).map_err(|error| no_ledger(error.to_string()))?;
    let jobs: Vec<_> = names
        .iter()
        .filter_map(|(name, _)| name.parse().ok())
        .map(|job| FileStore::new(&RealDisk, root, &job))
        .filter(is_job_folder)
        .collect();
    if jobs.is_empty() {
        return Err(no_ledger("it holds no job's records".into()));
    }
    Ok(jobs)
}

/// A folder that cannot be listed counts, so that the import stops at it and loses no record.
fn is_job_folder(job: &FileStore<'_>) -> bool {
    if !job.folder.is_dir() {
        return false;
    }
    job.folder.lock_file().exists() || !job.all_slots().is_ok_and(|slots| slots.is_empty())
}

/// Returns `false` if an earlier import had created it.
fn create_marker(marker: &Path) -> io::Result<bool> {
    let is_new = match RealDisk.create(marker, b"This ledger has moved to PostgreSQL.\n") {
        Ok(()) => true,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => false,
        Err(error) => return Err(error),
    };
    RealDisk.sync_ancestors(marker)?;
    Ok(is_new)
}

/// Leaves its transaction open.
fn insert_jobs(session: &Session<'_>, jobs: &[FileStore<'_>]) -> Result<TransferCounts, TransferError> {
    let mut counts = TransferCounts::default();
    session.execute_batch("BEGIN")?;
    for job in jobs {
        let _lock = job.lock()?;
        let slots = job.all_slots()?;
        for chunk in slots.chunks(SLOTS_PER_STATEMENT) {
            counts.records += insert_slots(session, job, chunk)?;
        }
        counts.jobs += usize::from(!slots.is_empty());
        counts.slots += slots.len();
    }
    Ok(counts)
}

/// Inserts the lines that the database lacks, and returns how many those were.
fn insert_slots(
    session: &Session<'_>,
    files: &FileStore<'_>,
    slots: &[Slot],
) -> Result<usize, TransferError> {
    let mut slot_column = Vec::new();
    let mut seq_column = Vec::<i32>::new();
    let mut line_column = Vec::new();
    let stored_texts = select_slot_texts(session, &files.job, slots)?;
    for (&slot, in_database) in slots.iter().zip(stored_texts) {
        let log = files.read(slot)?;
        let in_file = String::from_utf8_lossy(log.bytes());
        if !in_file.starts_with(&in_database) && !in_database.starts_with(&*in_file) {
            return Err(TransferError::Diverged {
                job: files.job.clone(),
                slot,
                file: files.folder.slot_file(slot),
            });
        }
        let stored_count = in_database.matches('\n').count();
        for (line, seq) in in_file.split_terminator('\n').zip(1..).skip(stored_count) {
            slot_column.push(slot.to_string());
            seq_column.push(seq);
            line_column.push(line.to_owned());
        }
    }
    let statement = "INSERT INTO handoff_records (job, slot, seq, line) SELECT $1, * FROM unnest($2, $3, $4)";
    let values = [
        (&&*files.job as _, Type::TEXT),
        (&slot_column as _, Type::TEXT_ARRAY),
        (&seq_column as _, Type::INT4_ARRAY),
        (&line_column as _, Type::TEXT_ARRAY),
    ];
    session.query(statement, &values)?;
    Ok(line_column.len())
}

/// Moves a job's slot files into its `imported/` folder.
fn archive_slot_files(job: &FileStore<'_>) -> Result<(), LedgerError> {
    let archive = job.folder.imported();
    let folder_error = |error| LedgerError::file(&job.folder, error);
    for slot in job.all_slots()? {
        RealDisk.create_folders(&archive).map_err(folder_error)?;
        RealDisk.rename(&job.folder.slot_file(slot), &archive.slot_file(slot)).map_err(folder_error)?;
    }
    Ok(())
}
