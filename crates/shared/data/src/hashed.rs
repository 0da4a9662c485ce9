//! Hashes bytes as they pass, so that no file is read twice.

use std::io::{self, Read, Write};

use handoff_schemas::Digest;
use sha2::{Digest as _, Sha256};

pub struct Hashed<T> {
    pub inner: T,
    hasher: Sha256,
}

impl<T> Hashed<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, hasher: Sha256::new() }
    }

    pub fn digest(&self) -> Digest {
        hex::encode(self.hasher.clone().finalize()).parse().expect("a SHA-256 is a digest")
    }
}

impl<T: Read> Read for Hashed<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| self.hasher.update(&buffer[..count]))
    }
}

impl<T: Write> Write for Hashed<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&count| self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
