//! Memory that a worker process can map too.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};

use memmap2::{MmapMut, MmapOptions};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, describe_bytes};
use crate::platform::MemoryFile;

/// The first touch of fresh memory costs more than most kernels, so the last few mappings wait here for reuse.
static SPARE_MAPPINGS: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());
const MOST_SPARE_MAPPINGS: usize = 32;
static MOST_SPARE_BYTES: LazyLock<usize> = LazyLock::new(|| total_and_available().0 as usize / 8);

/// Asking the system takes longer than allocating this much.
const ALWAYS_AVAILABLE_BYTES: u64 = 32 << 20;

/// Refuses at once what would otherwise end in swapping or in the process being killed.
pub fn require_memory(bytes: u64, purpose: impl FnOnce() -> String) -> Result<()> {
    if bytes <= ALWAYS_AVAILABLE_BYTES {
        return Ok(());
    }
    let available = total_and_available().1;
    if bytes <= available {
        return Ok(());
    }
    let (needed, available) = (describe_bytes(bytes), describe_bytes(available));
    Err(Error::Failed(format!("{} needs {needed} of memory, but only {available} is free.", purpose())))
}

/// Asking the system is slow, so this is what was free when it was first asked.
pub fn available_memory() -> usize {
    static AVAILABLE: LazyLock<usize> = LazyLock::new(|| total_and_available().1 as usize);
    *AVAILABLE
}

/// Of the machine, or of the container if that has less.
fn total_and_available() -> (u64, u64) {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let (allowed, used) = system.cgroup_limits().map_or((u64::MAX, 0), |limits| (limits.total_memory, limits.rss));
    (system.total_memory().min(allowed), system.available_memory().min(allowed.saturating_sub(used)))
}

struct Mapping {
    id: u64,
    map: MmapMut,
    memory: MemoryFile,
}

impl Mapping {
    fn new(bytes: usize) -> io::Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let memory = MemoryFile::new()?;
        memory.file().set_len(bytes as u64)?;
        // SAFETY: only this process and its workers hold the file. A worker writes just the tiles it is asked for,
        // which nothing here reads until it has answered, and any bit pattern is a valid sample.
        let map = unsafe { MmapOptions::new().map_mut(memory.file())? };
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), map, memory })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // Frees the pages now, although an idle worker may still map them.
        self.memory.file().set_len(0).ok();
    }
}

pub struct SharedMemory {
    /// It is there until this is dropped, and may be longer than `length`.
    mapping: Option<Mapping>,
    length: usize,
}

impl SharedMemory {
    /// The contents are arbitrary.
    pub fn new(bytes: usize, purpose: impl Fn() -> String) -> Result<Self> {
        let mut spare = SPARE_MAPPINGS.lock().unwrap();
        let fitting = spare
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, mapping)| (bytes..=bytes.saturating_mul(2)).contains(&mapping.map.len()));
        if let Some((index, _)) = fitting.min_by_key(|(_, mapping)| mapping.map.len()) {
            return Ok(Self { mapping: Some(spare.remove(index)), length: bytes });
        }
        // None of them fits, so they are less likely to be wanted.
        keep_newest(&mut spare, (2 * ALWAYS_AVAILABLE_BYTES as usize).saturating_sub(bytes));
        drop(spare);
        require_memory(bytes as u64, &purpose)?;
        match Mapping::new(bytes) {
            Ok(mapping) => Ok(Self { mapping: Some(mapping), length: bytes }),
            Err(error) => Err(Error::Failed(format!("{} does not fit in memory: {error}.", purpose()))),
        }
    }

    fn mapping(&self) -> &Mapping {
        self.mapping.as_ref().expect("present until dropped")
    }

    pub fn bytes(&self) -> &[u8] {
        &self.mapping().map[..self.length]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.mapping.as_mut().expect("present until dropped").map[..self.length]
    }

    pub fn handle(&self) -> MemoryHandle {
        MemoryHandle { id: self.mapping().id, path: self.mapping().memory.path() }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        let mut spare = SPARE_MAPPINGS.lock().unwrap();
        spare.extend(self.mapping.take());
        keep_newest(&mut spare, *MOST_SPARE_BYTES);
    }
}

fn keep_newest(spare: &mut Vec<Mapping>, most_bytes: usize) {
    while spare.len() > MOST_SPARE_MAPPINGS || spare.iter().map(|mapping| mapping.map.len()).sum::<usize>() > most_bytes
    {
        spare.remove(0);
    }
}

/// How a worker finds a mapping. Equal handles name the same mapping.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryHandle {
    id: u64,
    path: PathBuf,
}

impl MemoryHandle {
    pub fn map(&self) -> io::Result<MmapMut> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        // SAFETY: the owner keeps the mapping, and leaves the tiles in hand alone, until the worker has answered.
        unsafe { MmapOptions::new().map_mut(&file) }
    }
}
