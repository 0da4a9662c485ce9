//! The operating system's disk.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::{FileExt as _, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
};

use rustix::fs::OFlags;

use crate::{Disk, Kind, Lock, crash_point};

pub struct RealDisk;

/// A link could lead anywhere, and opening a pipe would wait for ever.
fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed());
    options
}

fn between_crash_points(action: &str, path: &Path, act: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let name = path.file_name().unwrap_or(path.as_os_str()).display();
    crash_point(format_args!("before {action} {name}"));
    act()?;
    crash_point(format_args!("after {action} {name}"));
    Ok(())
}

/// What is made in a setgid folder follows that folder, whatever the umask: the group may write it if it
/// may write the folder, and root hands it to the folder's owner. Otherwise a command run under `sudo`
/// would leave files that the services cannot finish with.
fn share(made: &File, path: &Path) {
    let folder = path.parent().and_then(|folder| fs::metadata(folder).ok());
    let Some(folder) = folder.filter(|folder| folder.mode() & 0o2000 != 0) else { return };
    let Ok(file) = made.metadata() else { return };
    // Both fail on another user's file, which is then not ours to mend.
    if folder.mode() & 0o020 != 0 && file.mode() & 0o060 != 0o060 {
        let _ = made.set_permissions(fs::Permissions::from_mode(file.mode() | (file.mode() & 0o700) >> 3));
    }
    if file.uid() == 0 && folder.uid() != 0 && (file.is_dir() || file.nlink() == 1) {
        let _ = fchown(made, Some(folder.uid()), None);
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    options().write(true).create(true).open(path).inspect(|file| share(file, path))
}

fn create_shared_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(path)?;
    for folder in missing.into_iter().rev() {
        options().read(true).open(folder).iter().for_each(|made| share(made, folder));
    }
    Ok(())
}

impl Disk for RealDisk {
    fn read(&self, path: &Path, bytes_max: usize) -> io::Result<Vec<u8>> {
        let file = options().read(true).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidData, "not a regular file"));
        }
        if metadata.len() > bytes_max as u64 {
            return Err(io::Error::new(
                ErrorKind::FileTooLarge,
                format!("larger than the limit of {bytes_max} bytes"),
            ));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(bytes_max as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, Kind)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => Kind::File,
                kind if kind.is_dir() => Kind::Folder,
                _ => Kind::Other,
            };
            Ok((entry.file_name().to_string_lossy().into_owned(), kind))
        };
        fs::read_dir(folder)?.map(describe).collect()
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        fs::exists(path)
    }

    fn create_folders(&self, path: &Path) -> io::Result<()> {
        between_crash_points("mkdir", path, || create_shared_folders(path))
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        between_crash_points("create", path, || {
            File::create_new(path).inspect(|file| share(file, path))?.write_all(bytes)
        })
    }

    fn append_at(&self, path: &Path, length: usize, bytes: &[u8]) -> io::Result<()> {
        between_crash_points("append", path, || {
            let file = open_or_create(path)?;
            if file.metadata()?.len() != length as u64 {
                file.set_len(length as u64)?;
            }
            file.write_all_at(bytes, length as u64)
        })
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        between_crash_points("sync", path, || File::open(path)?.sync_all())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        between_crash_points("rename", to, || fs::rename(from, to))
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        between_crash_points("rename", to, || {
            Ok(tempfile::TempPath::try_from_path(from)?.persist_noclobber(to)?)
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Ok(found) if found.is_dir() => between_crash_points("remove", path, || fs::remove_dir_all(path)),
            _ => between_crash_points("remove", path, || fs::remove_file(path)),
        }
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        // The lock follows the open file, so this file is never removed or replaced.
        let file = open_or_create(path)?;
        match fs2::FileExt::try_lock_exclusive(&file) {
            Ok(()) => Ok(Some(Box::new(FileLock(file)))),
            Err(error) if error.raw_os_error() == fs2::lock_contended_error().raw_os_error() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

struct FileLock(File);

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the lock until it execs.
        let _ = fs2::FileExt::unlock(&self.0);
    }
}
