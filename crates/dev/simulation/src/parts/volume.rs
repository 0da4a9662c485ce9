//! A file system in memory that promises only what POSIX does.
//!
//! A power cut keeps what was synced. Of the rest, each file keeps nothing, all, or a torn part, and each
//! change to a folder's names is kept or lost apart from the others. A rename is one change.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    rc::{Rc, Weak},
};

use fastrand::Rng;
use handoff_sys::disk::{Disk, FileKind, Lock};

use super::node::{File, Folder, Node, apply};

#[derive(Default)]
pub struct Volume {
    root: Rc<RefCell<Folder>>,
    /// How many more bytes fit, while the disk is nearly full.
    pub room_bytes: Cell<Option<usize>>,
    locks: RefCell<BTreeMap<PathBuf, Weak<()>>>,
    /// How many changes there have been. Each file and folder has the number of its last, as it has a `ctime`.
    changes: Cell<i64>,
}

impl Volume {
    pub fn cut_power(&self, dice: &mut Rng) {
        self.root.borrow_mut().cut_power(dice, self.next_stamp());
    }

    pub fn back_up(&self, path: &Path) -> Option<Node> {
        self.node(path).ok().map(|node| node.durable_copy(self.next_stamp()))
    }

    /// Puts a backup, or nothing, in the place of whatever is at `path`, durably.
    pub fn restore(&self, path: &Path, backup: Option<&Node>) {
        (self.create_folders(path.parent().unwrap_or(path)))
            .and_then(|()| self.set(path, backup.map(|node| node.durable_copy(self.next_stamp()))))
            .and_then(|()| self.sync_ancestors(path))
            .expect("only folders lie above a backup");
    }

    /// What the kernel does when a lock's holder dies.
    pub fn unlock(&self, path: &Path) {
        self.locks.borrow_mut().remove(path);
    }

    /// The number of the last change to a file, or to a folder's names. `None` if it is absent.
    pub fn stamp(&self, path: &Path) -> Option<i64> {
        self.node(path).ok().map(|node| match node {
            Node::File(file) => file.borrow().stamp,
            Node::Folder(folder) => folder.borrow().stamp,
        })
    }

    /// What the kernel does by itself, given half a minute.
    pub fn sync_tree(&self, path: &Path) {
        for (name, _) in self.list(path).unwrap_or_default() {
            self.sync_tree(&path.join(name));
        }
        // What is absent needs no sync.
        let _ = self.sync(path);
    }

    /// A file's bytes, or none if it is absent.
    pub fn bytes(&self, path: &Path) -> Vec<u8> {
        self.read(path, usize::MAX).unwrap_or_default()
    }

    fn next_stamp(&self) -> i64 {
        self.changes.update(|changes| changes + 1);
        self.changes.get()
    }

    fn node(&self, path: &Path) -> io::Result<Node> {
        names_in(path).try_fold(Node::Folder(self.root.clone()), |node, name| match node {
            Node::Folder(folder) => {
                folder.borrow().names.get(name).cloned().ok_or(ErrorKind::NotFound.into())
            }
            Node::File(_) => Err(ErrorKind::NotADirectory.into()),
        })
    }

    fn file(&self, path: &Path) -> io::Result<Rc<RefCell<File>>> {
        match self.node(path)? {
            Node::File(file) => Ok(file),
            Node::Folder(_) => Err(ErrorKind::InvalidData.into()),
        }
    }

    fn folder(&self, path: &Path) -> io::Result<Rc<RefCell<Folder>>> {
        match self.node(path)? {
            Node::Folder(folder) => Ok(folder),
            Node::File(_) => Err(ErrorKind::NotADirectory.into()),
        }
    }

    fn parent(&self, path: &Path) -> io::Result<Rc<RefCell<Folder>>> {
        self.folder(path.parent().ok_or(ErrorKind::InvalidInput)?)
    }

    fn set(&self, path: &Path, node: Option<Node>) -> io::Result<()> {
        self.parent(path)?.borrow_mut().change(vec![(last_name(path), node)], self.next_stamp());
        Ok(())
    }

    fn require_absent(&self, path: &Path) -> io::Result<()> {
        if self.exists(path)? { Err(ErrorKind::AlreadyExists.into()) } else { Ok(()) }
    }
}

fn names_in(path: &Path) -> impl Iterator<Item = &str> {
    path.to_str().expect("simulated paths are text").split('/').filter(|name| !name.is_empty())
}

fn last_name(path: &Path) -> String {
    names_in(path).last().unwrap_or_default().to_owned()
}

impl Disk for Volume {
    fn read(&self, path: &Path, bytes_max: usize) -> io::Result<Vec<u8>> {
        let bytes = self.file(path)?.borrow().bytes.clone();
        if bytes.len() > bytes_max { Err(ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        let kind =
            |node: &Node| if matches!(node, Node::File(_)) { FileKind::File } else { FileKind::Folder };
        Ok(self
            .folder(folder)?
            .borrow()
            .names
            .iter()
            .map(|(name, node)| (name.clone(), kind(node)))
            .collect())
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(self.node(path).is_ok())
    }

    fn create_folders(&self, path: &Path) -> io::Result<()> {
        if self.exists(path)? {
            return Ok(());
        }
        self.create_folders(path.parent().ok_or(ErrorKind::InvalidInput)?)?;
        let folder = Folder { stamp: self.next_stamp(), ..Folder::default() };
        self.set(path, Some(Node::Folder(Rc::new(RefCell::new(folder)))))
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.require_absent(path)?;
        self.append_at(path, 0, bytes)
    }

    fn append_at(&self, path: &Path, length: usize, bytes: &[u8]) -> io::Result<()> {
        if !self.exists(path)? {
            self.set(path, Some(Node::File(Rc::default())))?;
        }
        let fits = self.room_bytes.get().map_or(bytes.len(), |room| room.min(bytes.len()));
        self.room_bytes.update(|room| room.map(|room| room - fits));
        let file = self.file(path)?;
        file.borrow_mut().stamp = self.next_stamp();
        let contents = &mut file.borrow_mut().bytes;
        contents.resize(length, 0);
        contents.extend_from_slice(&bytes[..fits]);
        if fits < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        match self.node(path)? {
            Node::File(file) => {
                let file = &mut *file.borrow_mut();
                file.synced.clone_from(&file.bytes);
            }
            Node::Folder(folder) => {
                let folder = &mut *folder.borrow_mut();
                folder.unsynced.drain(..).for_each(|change| apply(&change, &mut folder.synced));
            }
        }
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        assert_eq!(from.parent(), to.parent(), "a rename between folders is not simulated");
        if self.list(to).is_ok_and(|names| !names.is_empty()) {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        let change = vec![(last_name(from), None), (last_name(to), Some(self.node(from)?))];
        self.parent(to)?.borrow_mut().change(change, self.next_stamp());
        Ok(())
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.require_absent(to)?;
        self.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        if self.exists(path)? { self.set(path, None) } else { Ok(()) }
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        self.parent(path)?;
        let mut locks = self.locks.borrow_mut();
        if locks.get(path).is_some_and(|holder| holder.strong_count() > 0) {
            return Ok(None);
        }
        let holder = Rc::new(());
        locks.insert(path.to_owned(), Rc::downgrade(&holder));
        Ok(Some(Box::new(holder)))
    }
}
