//! Every way in which inference fails. Each error has a next step, and none holds an access token.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

/// Why a model did not load or a request was not answered.
#[derive(Debug, thiserror::Error)]
pub enum InferenceError {
    #[error("cannot download the model `{model}`: {cause}")]
    Download { model: String, cause: String, next_step: &'static str },
    #[error("cannot use the model file {}: {cause}", file.display())]
    BadModel { file: PathBuf, cause: String },
    #[error("{}: {feature} is not supported by the embedded engine", file.display())]
    Unsupported { file: PathBuf, feature: String },
    #[error("the model cannot take these messages: {0}")]
    Messages(String),
    #[error("a prompt of {tokens} tokens leaves no room for a reply in the model's window of {window}")]
    PromptTooLong { tokens: usize, window: usize },
    #[error("cannot follow the grammar: {0}")]
    Grammar(String),
    #[error("the model's weights give scores that are not numbers")]
    NotANumber,
    #[error("cannot start the model's threads: {0}")]
    Threads(String),
    #[error("the model did not finish in time")]
    TimedOut,
}

impl InferenceError {
    /// What the user can do about it.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Download { next_step, .. } => next_step,
            Self::BadModel { .. } | Self::NotANumber => {
                "check the path; if a file is damaged, delete the model and download it again. A model is a \
                 .gguf file, or a folder with config.json, tokenizer.json, tokenizer_config.json and \
                 safetensors weights"
            }
            Self::Unsupported { .. } => {
                "use a Llama-architecture chat model such as HuggingFaceTB/SmolLM2-1.7B-Instruct, or serve \
                 this one with Ollama or llama.cpp"
            }
            Self::Messages(_) => "use a model whose chat template takes system, user and assistant messages",
            Self::PromptTooLong { .. } => "give the model less input, or use a model with a larger window",
            Self::Grammar(_) => "correct or simplify the schema or pattern that the reply must match",
            Self::Threads(_) => "ask for fewer threads",
            Self::TimedOut => "allow more time, give the model less input, or use a smaller model",
        }
    }

    pub(crate) fn bad_model(file: &Path, cause: impl Display) -> Self {
        Self::BadModel { file: file.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn unsupported(file: &Path, feature: impl Display) -> Self {
        Self::Unsupported { file: file.to_owned(), feature: feature.to_string() }
    }
}

/// Names the model file that a failure is about.
pub(crate) trait InFile<T> {
    fn in_file(self, file: &Path) -> Result<T, InferenceError>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, file: &Path) -> Result<T, InferenceError> {
        self.map_err(|cause| InferenceError::bad_model(file, cause))
    }
}
