//! A model's place in the Hugging Face cache, which Python's `huggingface_hub` shares.
//!
//! A cached file is used without asking the network. All of a model's files come from one commit,
//! and a file appears under its name only when it is whole.
//!
//! The `hf-hub` crate is not used: 1.0 brings over 200 crates, and 0.5 a second HTTP stack.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::download::{DownloadError, Downloader, RemoteFile};
use crate::InferenceError;

/// The least patience with a silent server. Python's variables can only lengthen it.
const SILENCE_SECONDS_MIN: u64 = 60;
const SILENCE_SECONDS_MAX: u64 = 3600;

/// Has no `Debug`, because it holds the token.
pub(super) struct HubSettings {
    cache: Option<PathBuf>,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    silence_max: Duration,
}

impl HubSettings {
    pub(super) fn from_environment() -> Self {
        Self::from_variables(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let path = |name| variable(name).map(PathBuf::from);
        let user_cache = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(user_cache?.join("huggingface")));
        let silence_seconds = ["HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"]
            .into_iter()
            .filter_map(|name| variable(name)?.parse().ok())
            .fold(SILENCE_SECONDS_MIN, u64::max);
        Self {
            cache: path("HF_HUB_CACHE").or_else(|| Some(home?.join("hub"))),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())),
            silence_max: Duration::from_secs(silence_seconds.min(SILENCE_SECONDS_MAX)),
        }
    }
}

pub(super) struct HubRepository {
    name: String,
    settings: HubSettings,
    folder: PathBuf,
    locks: PathBuf,
    /// What `main` pointed to when the first file was fetched.
    commit: Option<String>,
}

impl HubRepository {
    pub(super) fn new(name: &str, settings: HubSettings) -> Result<Self, InferenceError> {
        if name.split('/').count() > 2 || !name.split('/').all(is_plain_name) {
            return Err(DownloadError::BadName.about(name));
        }
        let cache = settings.cache.as_ref().ok_or_else(|| DownloadError::NoHome.about(name))?;
        let folder_name = format!("models--{}", name.replace('/', "--"));
        let folder = cache.join(&folder_name);
        let locks = cache.join(".locks").join(&folder_name);
        let commit = fs::read_to_string(folder.join("refs/main")).ok().map(|text| text.trim().to_owned());
        let commit = commit.filter(|commit| is_plain_name(commit));
        Ok(Self { name: name.to_owned(), settings, folder, locks, commit })
    }

    /// The first of `names` that is cached, or else the first that can be downloaded.
    pub(super) fn find(&mut self, names: &[&str]) -> Result<Option<PathBuf>, InferenceError> {
        let snapshot = self.commit.as_ref().map(|commit| self.folder.join("snapshots").join(commit));
        match names.iter().filter_map(|name| Some(snapshot.as_ref()?.join(name))).find(|file| file.exists()) {
            Some(file) => Ok(Some(file)),
            None => self.fetch_first(names).map_err(|error| error.about(&self.name)),
        }
    }

    pub(super) fn lacks(&self, file_name: &str) -> InferenceError {
        DownloadError::NotFound(file_name.to_owned()).about(&self.name)
    }

    fn fetch_first(&mut self, names: &[&str]) -> Result<Option<PathBuf>, DownloadError> {
        let HubSettings { endpoint, token, offline, silence_max, .. } = &self.settings;
        if *offline {
            return Err(DownloadError::Offline(names[0].to_owned()));
        }
        let downloader = Downloader::new(token.clone(), *silence_max)?;
        let revision = self.commit.as_deref().unwrap_or("main");
        let base = format!("{}/{}/resolve/{revision}", endpoint.trim_end_matches('/'), self.name);
        for name in names {
            if let Some(remote) = downloader.describe(format!("{base}/{name}"))? {
                return self.store(&downloader, &remote, name).map(Some);
            }
        }
        Ok(None)
    }

    fn store(
        &mut self,
        downloader: &Downloader,
        remote: &RemoteFile,
        name: &str,
    ) -> Result<PathBuf, DownloadError> {
        let commit = self.commit.get_or_insert_with(|| remote.commit.clone());
        let blobs = self.folder.join("blobs");
        let refs = self.folder.join("refs");
        let snapshot = self.folder.join("snapshots").join(&commit);
        let in_cache = |cause| DownloadError::Disk(self.folder.clone(), cause);
        [&blobs, &refs, &snapshot, &self.locks]
            .into_iter()
            .try_for_each(fs::create_dir_all)
            .map_err(in_cache)?;

        // Python takes the same lock. Whoever comes second waits, then finds the file there.
        let lock = File::create(self.locks.join(format!("{}.lock", remote.etag))).map_err(in_cache)?;
        lock.lock().map_err(in_cache)?;
        let blob = blobs.join(&remote.etag);
        let file = snapshot.join(name);
        if !file.exists() {
            if !blob.exists() {
                downloader.save(remote, &blob, &format!("{}/{name}", self.name))?;
            }
            link_to_blob(&remote.etag, &file).map_err(in_cache)?;
        }
        fs::write(refs.join("main"), commit).map_err(in_cache)?;
        Ok(file)
    }
}

fn link_to_blob(etag: &str, file: &Path) -> io::Result<()> {
    // A link whose blob was deleted is still in the way.
    if file.is_symlink() {
        fs::remove_file(file)?;
    }
    std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), file)
}

/// Whether `name` is safe as one segment of a path and of a URL.
pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

#[cfg(test)]
mod tests;
