//! Keeps the tiles and chunks that were decoded last, since neighbouring bands of rows read the same ones.
//!
//! All files share one cache, so that its size does not grow with their number.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use super::cause::{Cause, Caused, DAMAGED, describe};
use crate::picture::{available_memory, require_memory};

const MOST_BYTES: usize = 192 << 20;
/// What it takes to keep track of a chunk, however small that is.
const BYTES_PER_ENTRY: usize = 256;

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

/// An owner's number, and the number that it gives the chunk.
type Key = (u64, u64);
type Slot = Arc<OnceLock<Result<Vec<u8>, String>>>;

#[derive(Default)]
struct Cache {
    entries: HashMap<Key, Entry>,
    /// By the time of their last use.
    order: BTreeMap<u64, Key>,
    time: u64,
    bytes: usize,
}

struct Entry {
    slot: Slot,
    bytes: usize,
    last_use: u64,
}

/// One reader's share of the cache.
pub struct ChunkCache {
    owner: u64,
}

/// It stays in the cache for as long as it is held.
pub struct Chunk(Slot);

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        self.0.get().and_then(|decoded| decoded.as_deref().ok()).expect("only a decoded chunk is handed out")
    }
}

impl Default for ChunkCache {
    fn default() -> Self {
        static NEXT_OWNER: AtomicU64 = AtomicU64::new(0);
        Self { owner: NEXT_OWNER.fetch_add(1, Ordering::Relaxed) }
    }
}

impl ChunkCache {
    /// `decode` gives `length` bytes. Other threads wait for it, so it must not share its own work out to them.
    pub fn get(&self, number: u64, length: usize, decode: impl FnOnce() -> Caused<Vec<u8>>) -> Caused<Chunk> {
        let key = (self.owner, number);
        let slot = CACHE.lock().unwrap().slot(key, length);
        let checked_decode = || {
            require_memory(length as u64, || "One of its tiles".into())?;
            let bytes = decode()?;
            if bytes.len() == length { Ok(bytes) } else { Err(DAMAGED.into()) }
        };
        if let Err(cause) = slot.get_or_init(|| checked_decode().map_err(|cause: Cause| describe(&*cause))) {
            // The cause may pass, as a lack of memory does.
            CACHE.lock().unwrap().remove(key);
            return Err(cause.as_str().into());
        }
        Ok(Chunk(slot))
    }
}

impl Cache {
    fn slot(&mut self, key: Key, length: usize) -> Slot {
        let slot = self.remove(key).unwrap_or_default();
        let bytes = length.min(isize::MAX as usize / 1024) + BYTES_PER_ENTRY;
        self.make_room(bytes);
        self.insert(key, slot.clone(), bytes);
        slot
    }

    fn insert(&mut self, key: Key, slot: Slot, bytes: usize) {
        self.time += 1;
        self.bytes += bytes;
        self.order.insert(self.time, key);
        self.entries.insert(key, Entry { slot, bytes, last_use: self.time });
    }

    fn remove(&mut self, key: Key) -> Option<Slot> {
        let entry = self.entries.remove(&key)?;
        self.order.remove(&entry.last_use);
        self.bytes -= entry.bytes;
        Some(entry.slot)
    }

    /// A chunk that is held goes to the back of the queue. The search ends there, so that each call stays short.
    fn make_room(&mut self, wanted: usize) {
        let most_bytes = MOST_BYTES.min(available_memory() / 8);
        while self.bytes + wanted > most_bytes
            && let Some((_, &oldest)) = self.order.first_key_value()
        {
            let bytes = self.entries[&oldest].bytes;
            if let Some(held) = self.remove(oldest).filter(|slot| Arc::strong_count(slot) > 1) {
                return self.insert(oldest, held, bytes);
            }
        }
    }
}
