//! Several blocks are under way at once, each on a thread of its own, so that reading, computing and writing overlap.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::Processed;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::picture::{Block, Region};
use crate::source::{BlockLimits, Source, plan_blocks};

/// More would only wait for the device or the disk.
const MOST_BLOCKS_UNDER_WAY: usize = 6;

impl Processed {
    /// Gives `take` each part of a region, with a checked block that covers it. The region need not fit in memory.
    ///
    /// Parts come from several threads. If a device turns out to have given wrong pixels, all of them come again.
    pub fn stream(
        &self,
        region: Region,
        control: &Control,
        take: impl Fn(Region, Block) -> Result<()> + Sync,
    ) -> Result<()> {
        self.with_chain(|chain| {
            let control = chain.survey(self.portion_for(region), control)?;
            // From memory to memory, a CPU too is about a tenth quicker with these larger blocks.
            let limits = self.dispatcher.block_limits().for_gpu();
            let parts = plan_blocks(&*chain.result, region, limits, &control)?;
            let threads = blocks_under_way(parts.len(), chain.result.footprint(parts[0], &control)?.bytes, limits);
            for_each_block(&parts, threads, |part| take(part, chain.result.read(part, &control)?))
        })
    }
}

/// How many to work on at once, of so many blocks that each take so much memory.
pub(super) fn blocks_under_way(count: usize, bytes: usize, limits: BlockLimits) -> usize {
    let threads = (rayon::current_num_threads() + 1).min(MOST_BLOCKS_UNDER_WAY);
    threads.min(count).min(limits.most_bytes / bytes).max(1)
}

/// Blocks are begun in order. After an error no other is, and the earliest block's error is returned.
pub(super) fn for_each_block(
    blocks: &[Region],
    threads: usize,
    work: impl Fn(Region) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let errors: Mutex<Vec<(usize, Error)>> = Mutex::default();
    let take_blocks = || {
        while errors.lock().unwrap().is_empty() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(&block) = blocks.get(index) else { return };
            if let Err(error) = work(block) {
                errors.lock().unwrap().push((index, error));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(take_blocks);
        }
        take_blocks();
    });
    match errors.into_inner().unwrap().into_iter().min_by_key(|(index, _)| *index) {
        Some((_, error)) => Err(error),
        None => Ok(()),
    }
}
