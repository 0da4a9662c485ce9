//! Tells of a stop that keeps a tick from its own records: a full or read-only disk, or a broken home.
//!
//! Such a notice bypasses the outbox. That it was told is noted in the tick's lock file, whose one block is
//! already allocated and so can be written on a full disk, or else in a spare folder. If neither takes the
//! note, the notice is repeated at each tick.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use handoff_execution::RealWorld;
use handoff_home::{Home, LEDGER_FOLDER};
use handoff_scheduler::folder_name;
use handoff_schemas::{
    Digest, Name, Problem,
    job::{FILE_BYTES_MAX, Job, Topic},
    journal::Outcome,
    json,
    text::shorten,
};
use handoff_sys::disk::{Disk, RealDisk};

use handoff_status::{
    Alert,
    health::last_good,
    job_status, monitored_jobs,
    tick_state::{
        LOCK_FILE, NOTE_BYTES_MAX, Note, file,
        notices::{Audience, body},
        outbox::{Kind, Notice},
    },
};

use crate::{
    Host,
    heartbeat::{Beat, ping},
    post::Post,
};

/// `handoff.toml` as it last could be read, in the ledger's folder.
pub(crate) const LAST_GOOD_SHARED: &str = ".handoff.toml";
/// So that a note fits in one block.
const NOTE_CHARS_MAX: usize = 400;

/// A note that cannot be read counts as none, so that the notice is sent again.
pub fn read_note(host: &dyn Host, job: &Name) -> Option<Note> {
    places(host, job).find_map(|path| json::read(&host.disk().read(&path, NOTE_BYTES_MAX).ok()?).ok())
}

fn write_note(note: &Note, host: &dyn Host, job: &Name) {
    // The first byte stays, so that the file's block is never given back.
    let write = |path: &PathBuf| {
        let kept = host.disk().read(path, NOTE_BYTES_MAX).map_or(0, |old| old.len().min(1));
        host.disk().append_at(path, kept, format!("\n{}", json::line(note)).as_bytes()).is_ok()
    };
    if let Some(path) = places(host, job).find(write) {
        // Should that fail, a power cut costs only the notice of the recovery.
        let _ = host.disk().sync(&path).and_then(|()| host.disk().sync(path.parent().unwrap_or(&path)));
    }
}

/// Ends any emergency, and keeps the block for the next.
pub fn clear_note(host: &dyn Host, job: &Name) -> std::io::Result<()> {
    let disk = host.disk();
    let lock = file(host, job, LOCK_FILE);
    if disk.read_if_present(&lock, NOTE_BYTES_MAX)?.as_deref() != Some(b"\n") {
        disk.append_at(&lock, 0, b"\n")?;
        disk.sync(&lock)?;
        disk.sync(lock.parent().unwrap_or(&lock))?;
    }
    // One that is another user's cannot be removed, and is not ours to worry about.
    places(host, job).skip(1).for_each(|spare| drop(disk.remove(&spare)));
    Ok(())
}

fn places(host: &dyn Host, job: &Name) -> impl Iterator<Item = PathBuf> {
    let lock = file(host, job, LOCK_FILE);
    let whole_path = std::path::absolute(&lock).unwrap_or_else(|_| lock.clone());
    let name = format!("handoff-{}.json", Digest::of(whole_path.as_os_str().as_encoded_bytes()).short());
    [lock].into_iter().chain(host.spare_folder().map(|folder| folder.join(name)))
}

pub(crate) struct Emergency<'a> {
    pub host: &'a dyn Host,
    pub name: &'a str,
    /// The version of the job that says whom to tell.
    pub contact: Option<&'a Job>,
    pub headline: &'a str,
    pub problem: &'a Problem,
}

impl Emergency<'_> {
    /// `is_told_elsewhere` says that another job's notice has just told the same people.
    pub fn tell(&self, is_told_elsewhere: bool, warn: &dyn Fn(&str)) {
        let Self { host, contact, headline, problem, .. } = *self;
        let job = folder_name(self.name);
        let trouble = Alert::of(Topic::Failed, "tick", headline, problem);
        let mut others = job_status(host, self.name).troubles;
        others.retain(|other| other.is_alarm && other.cause != trouble.cause);
        others.dedup_by(|a, b| a.headline == b.headline);
        let causes: Vec<_> =
            others.iter().filter(|other| other.topic == Topic::InDoubt).map(|one| &one.cause).collect();
        let digest = Digest::of(json::line(&(headline, problem.code, causes)));

        let earlier = read_note(host, &job);
        if earlier.as_ref().is_some_and(|note| note.told == Some(digest)) {
            return;
        }
        let at = earlier.filter(|note| note.told.is_none()).map_or(host.now(), |note| note.at);
        let short = Problem::new(
            problem.code,
            shorten(&problem.message, NOTE_CHARS_MAX),
            shorten(&problem.hint, NOTE_CHARS_MAX),
        );
        // Before anyone is told, so that the end is told too, whatever becomes of this process.
        let note = Note { headline: headline.into(), problem: short, told: None, at };
        write_note(&note, host, &job);
        let mut is_told = contact.is_none_or(|job| ping(host, job, Beat::Failure, &trouble.line(), warn));
        let audience = Audience::of(host, &job, contact);
        let is_wanted = others.iter().chain([&trouble]).any(|trouble| audience.wants(trouble.topic));
        if let Some(post) = Post::of(host, &audience, contact).filter(|_| is_wanted && !is_told_elsewhere) {
            let mut text = body(&trouble, &audience);
            text.extend(others.iter().map(|other| format!("\n\nAlso: {}.", other.headline)));
            let title = format!("{job}: {headline}");
            let notice = Notice { number: 0, at, run: None, title, body: text, kind: Kind::Alarm };
            is_told = matches!(post.send_unrecorded(&notice), Outcome::Done { .. });
        }
        if is_told {
            write_note(&Note { told: Some(digest), ..note }, host, &job);
        }
    }
}

/// Tells of a home that no tick can work in, by the files as they last could be read.
pub fn tell_of_broken_home(root: &Path, now: Option<DateTime<Utc>>, problem: &Problem, warn: &dyn Fn(&str)) {
    let as_it_was = || {
        let bytes = RealDisk.read(&root.join(LEDGER_FOLDER).join(LAST_GOOD_SHARED), FILE_BYTES_MAX).ok()?;
        Home::with_shared_file(root, bytes).ok()
    };
    // With neither, nothing says whom to tell. The tick's exit code and the heartbeat's silence are left.
    let Some(home) = Home::open(root).ok().or_else(as_it_was).map(|home| home.at(now)) else { return };
    let host = &RealWorld::new(&home);
    let mut told = HashSet::new();
    for name in watched_jobs(host) {
        let job = folder_name(&name);
        let contact = last_good(host, &job);
        let audience = Audience::of(host, &job, contact.as_ref());
        let post = Post::of(host, &audience, contact.as_ref()).filter(|_| audience.wants(Topic::Failed));
        let is_told_elsewhere = post.is_some_and(|post| !told.insert(post.destination.identity().hash()));
        let headline = "its home cannot be used";
        Emergency { host, name: &name, contact: contact.as_ref(), headline, problem }
            .tell(is_told_elsewhere, warn);
    }
}
