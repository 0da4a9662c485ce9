//! Tests on a tiny model with random weights, which needs no download.

mod bad_files;
mod generation;
mod network;
mod prompt;
mod tiny_model;
