//! The files and folders of a volume, each as it reads now and as it was last synced.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use fastrand::Rng;

#[derive(Clone)]
pub enum Node {
    File(Rc<RefCell<File>>),
    Folder(Rc<RefCell<Folder>>),
}

#[derive(Default)]
pub struct File {
    pub(super) bytes: Vec<u8>,
    pub(super) synced: Vec<u8>,
    pub(super) stamp: i64,
}

#[derive(Default)]
pub struct Folder {
    pub(super) names: BTreeMap<String, Node>,
    pub(super) synced: BTreeMap<String, Node>,
    pub(super) unsynced: Vec<Change>,
    pub(super) stamp: i64,
}

/// Names that are set or removed together.
pub(super) type Change = Vec<(String, Option<Node>)>;

pub(super) fn apply(change: &Change, names: &mut BTreeMap<String, Node>) {
    for (name, node) in change {
        match node {
            Some(node) => names.insert(name.clone(), node.clone()),
            None => names.remove(name),
        };
    }
}

impl Folder {
    pub(super) fn change(&mut self, change: Change, stamp: i64) {
        self.stamp = stamp;
        apply(&change, &mut self.names);
        self.unsynced.push(change);
    }

    pub(super) fn cut_power(&mut self, dice: &mut Rng, stamp: i64) {
        if !self.unsynced.is_empty() {
            self.stamp = stamp;
        }
        for change in self.unsynced.drain(..).filter(|_| dice.bool()) {
            apply(&change, &mut self.synced);
        }
        self.names = self.synced.clone();
        for node in self.names.values() {
            match node {
                Node::File(file) => file.borrow_mut().cut_power(dice, stamp),
                Node::Folder(folder) => folder.borrow_mut().cut_power(dice, stamp),
            }
        }
    }
}

impl File {
    fn cut_power(&mut self, dice: &mut Rng, stamp: i64) {
        if self.bytes == self.synced {
            return;
        }
        self.stamp = stamp;
        let shared = self.bytes.iter().zip(&self.synced).take_while(|(new, old)| new == old).count();
        let tear = dice.usize(shared..=self.bytes.len());
        match dice.u8(..4) {
            0 => self.bytes.clone_from(&self.synced),
            1 => self.bytes.truncate(tear),
            // The length reached the disk before the data did.
            2 => self.bytes[tear..].fill(0),
            _ => {}
        }
        self.synced.clone_from(&self.bytes);
    }
}

impl Node {
    /// A copy that shares nothing with this one, and is durable throughout.
    pub(super) fn durable_copy(&self, stamp: i64) -> Self {
        match self {
            Self::File(file) => {
                let bytes = file.borrow().bytes.clone();
                Self::File(Rc::new(RefCell::new(File { synced: bytes.clone(), bytes, stamp })))
            }
            Self::Folder(folder) => {
                let copy = |(name, node): (&String, &Self)| (name.clone(), node.durable_copy(stamp));
                let names: BTreeMap<_, _> = folder.borrow().names.iter().map(copy).collect();
                let folder = Folder { synced: names.clone(), names, unsynced: Vec::new(), stamp };
                Self::Folder(Rc::new(RefCell::new(folder)))
            }
        }
    }
}
