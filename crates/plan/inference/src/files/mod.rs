//! Finds a model's files and reads what they say about it.
//!
//! Everything small is checked before any weights are downloaded or read.

mod download;
mod folder;
mod gguf;
mod hub;
mod meter;
mod safetensors;
mod tensors;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

pub(crate) use self::tensors::{LayerPart, Part, Tensors};
use self::{
    folder::Folder,
    hub::{Repository, Settings},
};
use crate::{EngineError, chat::ChatTemplate, error::InFile, model::Config, vocabulary::Vocabulary};

/// Where a model comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A Hugging Face name, such as `HuggingFaceTB/SmolLM2-360M-Instruct`.
    Hub(String),
    /// A folder in the Hugging Face layout, or a GGUF file.
    Path(PathBuf),
}

pub(crate) struct ModelFiles {
    pub config: Config,
    pub vocabulary: Vocabulary,
    pub template: ChatTemplate,
    pub tensors: Tensors,
}

pub(crate) fn open(source: &Source) -> Result<ModelFiles, EngineError> {
    match source {
        Source::Hub(name) => folder::open(Folder::Hub(Repository::new(name, Settings::from_environment())?)),
        Source::Path(path) if path.is_dir() => folder::open(Folder::Local(path.clone())),
        Source::Path(path) => gguf::open(path),
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, EngineError> {
    serde_json::from_slice(&fs::read(file).in_file(file)?).in_file(file)
}
