//! From the database to files, as they were at one moment.

use std::path::{Path, PathBuf};

use handoff_schemas::{Code, Name, Problem};
use handoff_sys::disk::{Disk, RealDisk, scratch_name};
use tokio_postgres::types::Type;

use super::{Moved, SLOTS_A_STATEMENT};
use crate::{
    files::{Files, unavailable},
    postgres::{Database, session::Session},
};

impl Database<'_> {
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
