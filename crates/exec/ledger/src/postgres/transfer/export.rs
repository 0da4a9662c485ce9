//! From the database to files, as the records were at one moment.

use std::{io, path::Path};

use handoff_home::{JobLedgerFolder, LedgerFolder};
use handoff_schemas::{Name, Slot};
use handoff_sys::disk::{Disk, RealDisk, scratch_name};
use tokio_postgres::types::Type;

use super::{SLOTS_PER_STATEMENT, TransferCounts, TransferError};
use crate::{
    LedgerError,
    postgres::{Database, session::Session},
};

pub(crate) fn export(database: &Database<'_>, root: &Path) -> Result<TransferCounts, TransferError> {
    let name = match root.file_name() {
        Some(name) if root.symlink_metadata().is_err() => name,
        _ => return Err(TransferError::TargetExists { root: root.to_owned() }),
    };
    let draft = LedgerFolder::new(root.with_file_name(scratch_name(&name.to_string_lossy())));
    let file_error = |error| LedgerError::file(root, error);
    let session = database.session()?;
    RealDisk.remove(&draft).map_err(file_error)?;
    RealDisk.create_folders(&draft).map_err(file_error)?;
    let counts = match write_slot_files(&session, &draft) {
        Ok(counts) => counts,
        Err(error) => {
            // A draft that stays is removed by the next export.
            let _ = RealDisk.remove(&draft);
            return Err(error);
        }
    };
    RealDisk.sync(&draft).map_err(file_error)?;
    RealDisk.rename(&draft, root).map_err(file_error)?;
    RealDisk.sync_ancestors(root).map_err(file_error)?;
    Ok(counts)
}

fn write_slot_files(session: &Session<'_>, root: &LedgerFolder) -> Result<TransferCounts, TransferError> {
    let statement = format!(
        r"SELECT job, slot, string_agg(line || E'\n', '' ORDER BY seq), count(*) FROM handoff_records
          WHERE (job, slot) > ($1, $2) GROUP BY job, slot ORDER BY job, slot LIMIT {SLOTS_PER_STATEMENT}"
    );
    let mut counts = TransferCounts::default();
    let mut last_key = <(String, String)>::default();
    let mut folders = Vec::new();
    session.execute_batch("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
    while session.has_tables() {
        let rows = session.query(&statement, &[(&last_key.0, Type::TEXT), (&last_key.1, Type::TEXT)])?;
        if rows.is_empty() {
            break;
        }
        for row in rows {
            last_key = (row.get(0), row.get(1));
            let (Ok(job), Ok(slot)) = (last_key.0.parse::<Name>(), last_key.1.parse()) else {
                let cause = format!("{last_key:?} in handoff_records is not a job and a slot");
                return Err(TransferError::BadRowKey(session.message(&cause)));
            };
            let folder = root.job(&job);
            write_slot_file(&folder, slot, row.get(2))
                .map_err(|error| LedgerError::file(&folder.slot_file(slot), error))?;
            if folders.last() != Some(&folder) {
                folders.push(folder);
            }
            counts.slots += 1;
            counts.records += row.get::<_, i64>(3) as usize;
        }
    }
    session.execute_batch("COMMIT")?;
    for folder in &folders {
        RealDisk.sync(folder).map_err(|error| LedgerError::file(folder, error))?;
    }
    Ok(TransferCounts { jobs: folders.len(), ..counts })
}

fn write_slot_file(folder: &JobLedgerFolder, slot: Slot, text: &str) -> io::Result<()> {
    let path = folder.slot_file(slot);
    RealDisk.create_folders(folder)?;
    RealDisk.create(&path, text.as_bytes())?;
    RealDisk.sync(&path)
}
