//! The permissions of what is made in a folder that several users share.
//!
//! A setgid folder is shared. Whatever the umask, its group may do with what is made there just what it
//! may do with the folder, and root hands what it makes to the folder's owner. Otherwise one user would
//! leave runs that the other cannot finish, or a ledger that the planner can write.
//!
//! Things are made with the right mode, rather than given it later. systemd's `RestrictSUIDSGID` and
//! `DynamicUser` refuse any chmod that keeps a folder's setgid bit, and a kill could come before it.

use std::{
    fs::{self, File, Metadata, OpenOptions, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
    sync::{Mutex, PoisonError},
};

use rustix::{
    fs::{Mode, OFlags},
    process::{geteuid, umask},
};

const SETGID: u32 = 0o2000;
const EVERYONE: u32 = 0o777;
const GROUP: u32 = 0o070;
const OTHERS_READ: u32 = 0o004;
const READ_AND_WRITE: u32 = 0o666;

/// A link could lead anywhere, and opening a pipe would wait for ever.
pub(crate) fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    options
}

/// Opens a file for writing, and makes it if need be.
pub fn open_or_create(path: &Path) -> io::Result<File> {
    let parent = Parent::of(path)?;
    let file = parent.making(|| options().write(true).create(true).open(path))?;
    parent.pass_on(&file, path)?;
    Ok(file)
}

pub(crate) fn create_new(path: &Path) -> io::Result<File> {
    let parent = Parent::of(path)?;
    let file = parent.making(|| File::create_new(path))?;
    if let Err(error) = parent.pass_on(&file, path) {
        // If it cannot be removed either, the first error is the one to report.
        let _ = fs::remove_file(path);
        return Err(error);
    }
    Ok(file)
}

pub(crate) fn create_folders(path: &Path) -> io::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        Parent::of(folder)?.create_folder(folder)?;
    }
    Ok(())
}

/// Makes a folder, if need be, with all the permissions of the one that it is in, shared or not.
pub fn create_folder_like_parent(path: &Path) -> io::Result<()> {
    Parent { passed_on: EVERYONE, ..Parent::of(path)? }.create_folder(path)
}

/// In a shared folder that everyone may read, lets everyone read this file too.
pub fn open_to_readers(path: &Path) -> io::Result<()> {
    let parent = Parent::of(path)?;
    if !parent.is_shared() || parent.metadata.mode() & OTHERS_READ == 0 {
        return Ok(());
    }
    Parent { passed_on: OTHERS_READ, ..parent }.pass_on(&options().read(true).open(path)?, path)
}

/// The folder that something is made in.
struct Parent {
    metadata: Metadata,
    /// The bits of the mode that come from this folder, and not from the umask.
    passed_on: u32,
}

impl Parent {
    fn of(path: &Path) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let metadata = fs::metadata(folder.unwrap_or(Path::new(".")))?;
        Ok(Self { passed_on: if metadata.mode() & SETGID == 0 { 0 } else { GROUP }, metadata })
    }

    fn is_shared(&self) -> bool {
        self.metadata.mode() & SETGID != 0
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        match self.making(|| fs::create_dir(path)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_dir() => return Ok(()),
            made => made?,
        }
        if self.passed_on == 0 {
            return Ok(());
        }
        let passed = options().read(true).open(path).and_then(|folder| self.pass_on(&folder, path));
        if passed.is_err() {
            // The next try would take it for a good one. If it cannot go, the first error is the one to report.
            let _ = fs::remove_dir(path);
        }
        passed
    }

    /// Runs one system call under the umask that gives this folder's bits.
    fn making<T>(&self, make: impl FnOnce() -> T) -> T {
        // The umask is the whole process's. Neither binary starts a program while another thread writes.
        static UMASK: Mutex<()> = Mutex::new(());
        if self.passed_on == 0 {
            return make();
        }
        let _turn = UMASK.lock().unwrap_or_else(PoisonError::into_inner);
        // It can be read only by setting it.
        let usual = umask(Mode::RWXG | Mode::RWXO);
        umask(Mode::from_raw_mode(usual.bits() & !self.passed_on | !self.metadata.mode() & self.passed_on));
        let made = make();
        umask(usual);
        made
    }

    /// Sets what [`Self::making`] could not: the owner, and the mode of an older file or under a default ACL.
    fn pass_on(&self, file: &File, path: &Path) -> io::Result<()> {
        if self.passed_on == 0 {
            return Ok(());
        }
        let found = file.metadata()?;
        // Another user's file is theirs to fix, and one with a second name may be anything on the disk.
        if ![0, found.uid()].contains(&geteuid().as_raw()) || (!found.is_dir() && found.nlink() != 1) {
            return Ok(());
        }
        let bits = self.passed_on & if found.is_dir() { EVERYONE } else { READ_AND_WRITE };
        let mode = found.mode() & 0o7777 & !bits | self.metadata.mode() & bits;
        if mode != found.mode() & 0o7777 {
            let next = "look for a default ACL on its folder, or a file system that keeps no modes";
            set_mode(file, mode).map_err(|cause| not_given(path, &format!("mode {mode:o}"), &cause, next))?;
        }
        let owner = self.metadata.uid();
        if self.is_shared() && found.uid() == 0 && owner != 0 {
            let next = "run this as that user, and not as root";
            fchown(file, Some(owner), None)
                .map_err(|cause| not_given(path, &format!("owner {owner}"), &cause, next))?;
        }
        Ok(())
    }
}

fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))?;
    // Some file systems agree and change nothing, and Linux drops the setgid bit for a user outside the group.
    match file.metadata()?.mode() & 0o7777 {
        kept if kept == mode => Ok(()),
        kept => Err(io::Error::other(format!("the system made it {kept:o}"))),
    }
}

/// Callers name the file that they wanted, and this may be a folder above it.
fn not_given(path: &Path, what: &str, cause: &io::Error, next: &str) -> io::Error {
    let name = path.file_name().unwrap_or(path.as_os_str()).display();
    io::Error::other(format!("`{name}` could not be given the {what}, to match its folder: {cause}; {next}"))
}
