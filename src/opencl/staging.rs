//! Transfers through pinned memory: the bus moves one thread's part of it while the others fill or empty theirs.

use std::ops::Range;
use std::ptr;
use std::sync::Mutex;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use rayon::prelude::*;

use super::runner::{DeviceBuffer, While, allocate};
use super::{Failure, Rows};

/// A smaller transfer is mostly latency.
const LEAST_SLOT_BYTES: usize = 2 << 20;

/// Where the rows of a device's buffer lie on the host. On the device they follow one another, `pitch` bytes apart.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub rows: Rows,
    pub page_offsets: &'a [usize],
    pub pitch: usize,
}

impl Layout<'_> {
    fn on_host(self, row: usize) -> Range<usize> {
        let Rows { offset, pitch, length, count } = self.rows;
        let start = offset + self.page_offsets[row / count] + row % count * pitch;
        start..start + length
    }

    fn chunks(self, most_rows: usize) -> Vec<Range<usize>> {
        let total = self.page_offsets.len() * self.rows.count;
        (0..total).step_by(most_rows).map(|first| first..total.min(first + most_rows)).collect()
    }
}

pub struct Staging {
    queue: CommandQueue,
    buffer: DeviceBuffer,
    mapped: *mut u8,
    bytes: usize,
}

impl Staging {
    pub fn get<'a>(kept: &'a mut Option<Self>, context: &Context, bytes: usize) -> Result<&'a mut Self, Failure> {
        if let Some(staging) = kept {
            return Ok(staging);
        }
        let queue = CommandQueue::create_default(context, 0).while_("creating a queue")?;
        let mut mapped = ptr::null_mut();
        // SAFETY: there is no host pointer, and the mapped range is the whole buffer.
        let buffer = unsafe {
            let buffer = allocate(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, ptr::null_mut())?;
            queue
                .enqueue_map_buffer(&buffer, CL_BLOCKING, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, &mut mapped, &[])
                .while_("pinning memory")?;
            buffer
        };
        Ok(kept.insert(Self { queue, buffer, mapped: mapped.cast(), bytes }))
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many rows a thread moves at a time.
    fn rows_per_slot(&self, pitch: usize) -> usize {
        let slot_bytes = (self.bytes / rayon::current_num_threads()).max(LEAST_SLOT_BYTES).min(self.bytes);
        (slot_bytes / pitch).max(1)
    }

    /// Each thread takes chunks in turn, and moves them through a slot of its own. `carry` gets the slot and the chunk,
    /// and leaves no transfer under way.
    fn carry_all<Chunk: Send>(
        &mut self,
        chunks: Vec<Chunk>,
        slot_bytes: usize,
        carry: impl Fn(&CommandQueue, &mut [u8], Chunk) -> Result<(), ClError> + Sync,
    ) -> Result<(), ClError> {
        assert!(slot_bytes <= self.bytes);
        // SAFETY: it stays mapped for as long as `self` lives, and this borrows `self`.
        let pinned = unsafe { std::slice::from_raw_parts_mut(self.mapped, self.bytes) };
        let queue = &self.queue;
        let count = chunks.len();
        let chunks = Mutex::new(chunks.into_iter());
        let next = || chunks.lock().unwrap().next();
        pinned.par_chunks_exact_mut(slot_bytes).take(count).with_max_len(1).try_for_each(|slot| {
            while let Some(chunk) = next() {
                carry(queue, slot, chunk)?;
            }
            Ok(())
        })
    }

    pub fn upload(&mut self, host: &[u8], layout: Layout, device: &mut DeviceBuffer) -> Result<(), ClError> {
        let rows_per_slot = self.rows_per_slot(layout.pitch);
        let device = Mutex::new(device);
        self.carry_all(layout.chunks(rows_per_slot), rows_per_slot * layout.pitch, |queue, slot, rows| {
            let slot = &mut slot[..rows.len() * layout.pitch];
            for (row, in_slot) in rows.clone().zip(slot.chunks_exact_mut(layout.pitch)) {
                in_slot[..layout.rows.length].copy_from_slice(&host[layout.on_host(row)]);
            }
            let offset = rows.start * layout.pitch;
            // SAFETY: the slot is left alone until this transfer has been waited for.
            let sent =
                unsafe { queue.enqueue_write_buffer(&mut device.lock().unwrap(), CL_NON_BLOCKING, offset, slot, &[]) };
            sent?.wait()
        })
    }

    pub fn download(&mut self, device: &DeviceBuffer, layout: Layout, host: &mut [u8]) -> Result<(), ClError> {
        let rows_per_slot = self.rows_per_slot(layout.pitch);
        // Each chunk gets the host's bytes from its first row on, so that threads can fill them side by side.
        let mut chunks = Vec::new();
        let mut rest = host;
        for rows in layout.chunks(rows_per_slot).into_iter().rev() {
            let (before, own) = rest.split_at_mut(layout.on_host(rows.start).start);
            chunks.push((rows, own));
            rest = before;
        }
        let device = Mutex::new(device);
        self.carry_all(chunks, rows_per_slot * layout.pitch, |queue, slot, (rows, own)| {
            let slot = &mut slot[..rows.len() * layout.pitch];
            let offset = rows.start * layout.pitch;
            // SAFETY: the slot is left alone until this transfer has been waited for.
            let asked =
                unsafe { queue.enqueue_read_buffer(&device.lock().unwrap(), CL_NON_BLOCKING, offset, slot, &[]) };
            asked?.wait()?;
            let first = layout.on_host(rows.start).start;
            let length = layout.rows.length;
            for (row, in_slot) in rows.zip(slot.chunks_exact(layout.pitch)) {
                own[layout.on_host(row).start - first..][..length].copy_from_slice(&in_slot[..length]);
            }
            Ok(())
        })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: the pointer came from mapping this buffer, and the queue runs this after any transfer.
        unsafe { self.queue.enqueue_unmap_mem_object(self.buffer.get(), self.mapped.cast(), &[]) }.ok();
        self.queue.finish().ok();
    }
}
