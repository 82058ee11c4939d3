//! Memory that a worker process can map too.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, Weak};

use memmap2::{MmapMut, MmapOptions};
use serde::{Deserialize, Serialize};

use super::MemoryRoom;
use crate::error::{Error, Result, describe_bytes};
use crate::platform::{self, MemoryFile};

/// The first touch of fresh memory costs more than most kernels, so the last few mappings wait here for reuse.
static SPARE_MAPPINGS: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());
const MOST_SPARE_MAPPINGS: usize = 32;
static MOST_SPARE_BYTES: LazyLock<usize> = LazyLock::new(|| room().total as usize / 8);

/// The files of all mappings. The system counts their pages only once they are touched, which is too late.
static FILES: Mutex<Vec<Weak<MemoryFile>>> = Mutex::new(Vec::new());

/// Asking the system takes longer than allocating this much.
const ALWAYS_AVAILABLE_BYTES: u64 = 32 << 20;

/// Refuses at once what would otherwise end in swapping or in the process being killed.
pub fn require_memory(bytes: u64, purpose: impl FnOnce() -> String) -> Result<()> {
    if bytes <= ALWAYS_AVAILABLE_BYTES {
        return Ok(());
    }
    if bytes <= available() {
        return Ok(());
    }
    SPARE_MAPPINGS.lock().unwrap().clear();
    let available = available();
    if bytes <= available {
        return Ok(());
    }
    let [needed, available] = [bytes, available].map(describe_bytes);
    Err(Error::Failed(format!("{} needs {needed} of memory, but only {available} is free.", purpose())))
}

/// Asking the system is slow, so this is what was free when it was first asked.
pub fn available_memory() -> usize {
    static AVAILABLE: LazyLock<usize> = LazyLock::new(|| available() as usize);
    *AVAILABLE
}

/// What one large piece of work may take. Unless the memory is nearly full, it is the same in every run.
pub fn steady_share_of_memory() -> usize {
    static SHARE: LazyLock<usize> = LazyLock::new(|| (room().total as usize / 3).min(available_memory() / 3 * 2));
    *SHARE
}

fn available() -> u64 {
    let files: Vec<Arc<MemoryFile>> = FILES.lock().unwrap().iter().filter_map(Weak::upgrade).collect();
    let promised = files.iter().map(|memory| platform::untouched_bytes(memory.file())).sum();
    room().available.saturating_sub(promised)
}

/// Of the machine, or of the container or job if that has less.
fn room() -> MemoryRoom {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let of_machine = match system.total_memory() {
        // The system could not be asked, as when no file descriptor is left.
        0 => MemoryRoom::UNLIMITED,
        total => MemoryRoom { total, available: system.available_memory() },
    };
    of_machine.within(MemoryRoom::of_control_groups(Path::new("/")))
}

struct Mapping {
    id: u64,
    map: MmapMut,
    memory: Arc<MemoryFile>,
}

impl Mapping {
    fn new(bytes: usize) -> io::Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let memory = Arc::new(MemoryFile::new()?);
        memory.file().set_len(bytes as u64)?;
        // SAFETY: only this process and its workers hold the file. A worker writes just the tiles it is asked for,
        // which nothing here reads until it has answered, and any bit pattern is a valid sample.
        let map = unsafe { MmapOptions::new().map_mut(memory.file())? };
        let mut files = FILES.lock().unwrap();
        files.retain(|file| file.strong_count() > 0);
        files.push(Arc::downgrade(&memory));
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
        let mut mapping = Mapping::new(bytes);
        if mapping.is_err() {
            // Each spare one holds a file descriptor, and address space.
            SPARE_MAPPINGS.lock().unwrap().clear();
            mapping = Mapping::new(bytes);
        }
        match mapping {
            Ok(mapping) => Ok(Self { mapping: Some(mapping), length: bytes }),
            Err(error) if platform::is_out_of_files(&error) => {
                Err(Error::Failed(format!("{} cannot be held: {}.", purpose(), platform::OUT_OF_FILES)))
            }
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
