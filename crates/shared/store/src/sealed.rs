//! Opens a run folder, and proves by content alone that it is as it was sealed.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use handoff_home::DRAFT_SUFFIX;
use handoff_schemas::{
    Code, Digest, Problem,
    check::Files,
    decision::Effect,
    journal::{JOURNAL_FILE, Sealed},
    plan::{INPUTS_FOLDER, ITEMS_FOLDER, PLAN_FILE, StoredPlan},
    result::{RESULT_FILE, SENT_FILE, SentRequest},
};
use handoff_sys::disk::{Disk, FileKind, scratch_name};

use crate::{
    APPROVALS_FOLDER, RUN_BYTES_MAX, SEAL_FILE, strip_folder, sums, tamper::TamperError, unavailable,
};

const SEAL_BYTES_MAX: usize = 1 << 20;
const REPORT_BYTES_MAX: usize = 64 << 20;

/// Made only by [`SealedRun::open`].
#[derive(Debug)]
pub struct SealedRun {
    folder: PathBuf,
    seal: Digest,
    plan: StoredPlan,
    files: Files,
    hashes: BTreeMap<String, Digest>,
}

impl SealedRun {
    pub fn open(disk: &dyn Disk, folder: &Path) -> Result<Self, Problem> {
        let tampered = |error: TamperError| error.into_problem(folder);
        let read = |file: &str, bytes_max| {
            disk.read(&folder.join(file), bytes_max).map_err(|error| match error.kind() {
                ErrorKind::FileTooLarge | ErrorKind::InvalidData => {
                    tampered(TamperError::Unfit { file: file.into(), cause: error })
                }
                _ => unavailable(&folder.join(file), &error),
            })
        };

        let entries = entries(disk, folder)?;
        let is_draft = folder.file_name().is_some_and(|name| name.to_string_lossy().ends_with(DRAFT_SUFFIX));
        if is_draft || !entries.iter().any(|(path, _)| path == SEAL_FILE) {
            let hint =
                "only a run that the planner finished can be run; plan it again, or use `planner seal`";
            return Err(Problem::new(Code::Unsealed, format!("{} is not sealed", folder.display()), hint));
        }
        if let Some((path, kind)) = entries.iter().find(|(_, kind)| *kind != FileKind::File) {
            let error = if *kind == FileKind::Folder {
                require_known_format(disk, folder)?;
                TamperError::ExtraFolder(path.clone())
            } else {
                TamperError::SpecialFile(path.clone())
            };
            return Err(tampered(error));
        }

        let seal = read(SEAL_FILE, SEAL_BYTES_MAX)?;
        let hashes = sums::parse(&seal).map_err(tampered)?;
        let present: BTreeSet<_> =
            entries.iter().map(|(path, _)| path).filter(|path| is_sealable(path)).collect();
        if let Some(extra) = present.iter().find(|path| !hashes.contains_key(**path)) {
            return Err(tampered(TamperError::ExtraFile((*extra).clone())));
        }

        let mut files = Files::new();
        let mut bytes_left = RUN_BYTES_MAX;
        for (path, hash) in &hashes {
            if !present.contains(path) {
                return Err(tampered(TamperError::Missing(path.clone())));
            }
            let bytes = read(path, bytes_left)?;
            if Digest::of(&bytes) != *hash {
                return Err(tampered(TamperError::Changed(path.clone())));
            }
            bytes_left -= bytes.len();
            files.insert(path.clone(), bytes);
        }
        let plan_bytes =
            files.get(PLAN_FILE).ok_or_else(|| tampered(TamperError::Missing(PLAN_FILE.into())))?;
        let plan = StoredPlan::read(plan_bytes)?;
        tracing::debug!("the {} files of {} match its seal", files.len(), folder.display());
        Ok(Self { folder: folder.to_owned(), seal: Digest::of(seal), plan, files, hashes })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn id(&self) -> Sealed {
        Sealed { run: self.plan.run, seal: self.seal }
    }

    pub fn plan(&self) -> &StoredPlan {
        &self.plan
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The plan's `content_hash`, from the hashes that the seal has proved.
    pub fn content_hash(&self, effect: &Effect) -> Digest {
        self.plan.content_hash_by(effect, |file| self.hashes.get(file).copied())
    }

    pub fn read_report(&self, disk: &dyn Disk, file: &str) -> Result<Option<Vec<u8>>, Problem> {
        read_report(disk, &self.folder, file)
    }

    /// What each step was last sent as. One that is torn counts as none.
    pub fn sent_requests(&self, disk: &dyn Disk) -> Result<BTreeMap<String, SentRequest>, Problem> {
        Ok(self
            .read_report(disk, SENT_FILE)?
            .and_then(|bytes| handoff_schemas::json::read(&bytes).ok())
            .unwrap_or_default())
    }

    /// Adds to one of the executor's files, which this process wrote and which is `length` bytes long.
    pub fn extend_report(
        &self,
        disk: &dyn Disk,
        file: &str,
        length: usize,
        bytes: &[u8],
    ) -> Result<(), Problem> {
        let path = self.folder.join(file);
        disk.append_at(&path, length, bytes).map_err(|error| unavailable(&path, &error))
    }

    /// Replaces one of the executor's files in one step. It is not synced: the ledger can make it again.
    pub fn write_report(&self, disk: &dyn Disk, file: &str, bytes: &[u8]) -> Result<(), Problem> {
        let scratch = self.folder.join(scratch_name(file));
        let path = self.folder.join(file);
        let written = disk.remove(&scratch).and_then(|()| disk.create(&scratch, bytes));
        written.and_then(|()| disk.rename(&scratch, &path)).map_err(|error| unavailable(&path, &error))
    }
}

/// Reads one of the executor's files, which the seal does not cover.
pub fn read_report(disk: &dyn Disk, folder: &Path, file: &str) -> Result<Option<Vec<u8>>, Problem> {
    let path = folder.join(file);
    disk.read_if_present(&path, REPORT_BYTES_MAX).map_err(|error| unavailable(&path, &error))
}

/// A newer version may seal a folder that this one does not know, and that is not tampering.
fn require_known_format(disk: &dyn Disk, folder: &Path) -> Result<(), Problem> {
    // Whatever else is wrong with the plan, the caller goes on to refuse the run.
    let plan = read_report(disk, folder, PLAN_FILE).ok().flatten().unwrap_or_default();
    match StoredPlan::read(&plan) {
        Err(problem) if problem.code == Code::NewerFormat => Err(problem),
        Ok(_) | Err(_) => Ok(()),
    }
}

/// Everything in the folder, with the contents of the folders that belong there in their place.
fn entries(disk: &dyn Disk, folder: &Path) -> Result<Vec<(String, FileKind)>, Problem> {
    let list = |path: &Path| disk.list(path).map_err(|error| unavailable(path, &error));
    let belongs = |path: &str| {
        [INPUTS_FOLDER, ITEMS_FOLDER, APPROVALS_FOLDER].contains(&path)
            || strip_folder(path, ITEMS_FOLDER).is_some_and(|artifact| !artifact.contains('/'))
    };
    let mut entries = Vec::new();
    let mut unvisited = list(folder)?;
    while let Some((path, kind)) = unvisited.pop() {
        if kind == FileKind::Folder && belongs(&path) {
            let inside = list(&folder.join(&path))?;
            unvisited.extend(inside.into_iter().map(|(name, kind)| (format!("{path}/{name}"), kind)));
        } else {
            entries.push((path, kind));
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// All but the seal itself and what reviewers and the executor add later.
fn is_sealable(path: &str) -> bool {
    let is_report =
        [JOURNAL_FILE, RESULT_FILE, SENT_FILE].iter().any(|file| path == *file || path == scratch_name(file));
    !is_report && path != SEAL_FILE && strip_folder(path, APPROVALS_FOLDER).is_none()
}
