//! The record of which bands of an unfinished store are on the disk, which resuming and shards go by.
//!
//! Each process appends to a log of its own, so that no lock is needed, on any file system.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::formats::cause::Caused;

/// Within the store.
pub const FOLDER: &str = "greyscope-unfinished";
const LOG_PREFIX: &str = "log-";

/// One line of a log.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    Written {
        image: usize,
        bands: Vec<usize>,
    },
    /// The line of history that tells how this process has computed the image.
    History {
        image: usize,
        line: String,
    },
    /// What this process has written of the image may be wrong.
    Withdrawn {
        image: usize,
    },
}

/// What all the logs say.
#[derive(Default)]
pub struct Progress {
    /// Each is an image, and a band of it.
    pub written: HashSet<(usize, usize)>,
    /// For each image, the lines of its processes, each once.
    pub histories: BTreeMap<usize, Vec<String>>,
}

impl Progress {
    /// A process that finishes the store removes the logs, even while they are being read.
    pub fn read(store: &Path) -> Caused<Self> {
        let mut progress = Self::default();
        let Some(entries) = unless_absent(fs::read_dir(store.join(FOLDER)))? else { return Ok(progress) };
        for entry in entries {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(LOG_PREFIX.as_bytes()) {
                progress.add_log(&unless_absent(fs::read(entry.path()))?.unwrap_or_default());
            }
        }
        Ok(progress)
    }

    /// The last line of a process that was killed may be cut short, and then does not parse.
    fn add_log(&mut self, log: &[u8]) {
        let mut written: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut latest_lines = BTreeMap::new();
        for entry in log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            match entry {
                Entry::Written { image, bands } => written.entry(image).or_default().extend(bands),
                Entry::History { image, line } => drop(latest_lines.insert(image, line)),
                Entry::Withdrawn { image } => drop(written.remove(&image)),
            }
        }
        for (image, bands) in written {
            self.written.extend(bands.into_iter().map(|band| (image, band)));
            let lines = self.histories.entry(image).or_default();
            lines.extend(latest_lines.remove(&image).filter(|line| !lines.contains(line)));
            lines.sort();
        }
    }
}

fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub struct Log {
    path: PathBuf,
    appending: Mutex<()>,
}

impl Log {
    pub fn new(store: &Path) -> Self {
        Self { path: store.join(FOLDER).join(format!("{LOG_PREFIX}{}", unique_name())), appending: Mutex::default() }
    }

    /// The file is closed each time, which is when a network's other hosts get to see it.
    pub fn add(&self, entry: &Entry) -> Caused<()> {
        let line = serde_json::to_string(entry)? + "\n";
        let _appending = self.appending.lock().unwrap();
        Ok(File::options().create(true).append(true).open(&self.path)?.write_all(line.as_bytes())?)
    }
}

/// Processes on different hosts can have the same ID and the same clock. The keys of a hasher come from the system.
pub fn unique_name() -> String {
    format!("{:016x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id()))
}
