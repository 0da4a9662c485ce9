//! Finds a model's files and reads what they say about it.
//!
//! Everything small is checked before any weights are downloaded or read.

mod download;
mod folder;
mod gguf;
mod hub;
mod progress;
mod safetensors;
mod tensors;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

pub(crate) use self::tensors::{LayerTensor, TensorRole, Tensors};
use self::{
    folder::ModelFolder,
    hub::{HubRepository, HubSettings},
};
use crate::{InferenceError, chat::ChatTemplate, error::InFile, model::LlamaConfig, vocabulary::Vocabulary};

/// Where a model comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelSource {
    /// A Hugging Face name, such as `HuggingFaceTB/SmolLM2-360M-Instruct`.
    Hub(String),
    /// A folder in the Hugging Face layout, or a GGUF file.
    Path(PathBuf),
}

pub(crate) struct ModelFiles {
    pub config: LlamaConfig,
    pub vocabulary: Vocabulary,
    pub template: ChatTemplate,
    pub tensors: Tensors,
}

pub(crate) fn open(source: &ModelSource) -> Result<ModelFiles, InferenceError> {
    match source {
        ModelSource::Hub(name) => {
            folder::open(ModelFolder::Hub(HubRepository::new(name, HubSettings::from_environment())?))
        }
        ModelSource::Path(path) if path.is_dir() => folder::open(ModelFolder::Local(path.clone())),
        ModelSource::Path(path) => gguf::open(path),
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, InferenceError> {
    serde_json::from_slice(&fs::read(file).in_file(file)?).in_file(file)
}
