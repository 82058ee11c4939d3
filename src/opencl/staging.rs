//! Transfers through pinned memory: the bus moves one thread's part of it while the others fill or empty theirs.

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

    /// Each thread takes chunks in turn, and moves them through a slot of its own. `carry` gets the slot, the chunk and
    /// its offset on the device, and leaves no transfer under way.
    fn carry_all<Chunk: Send>(
        &mut self,
        chunks: impl ExactSizeIterator<Item = Chunk> + Send,
        slot_bytes: usize,
        carry: impl Fn(&CommandQueue, &mut [u8], Chunk, usize) -> Result<(), ClError> + Sync,
    ) -> Result<(), ClError> {
        assert!(slot_bytes <= self.bytes);
        // SAFETY: it stays mapped for as long as `self` lives, and this borrows `self`.
        let pinned = unsafe { std::slice::from_raw_parts_mut(self.mapped, self.bytes) };
        let (count, chunks, queue) = (chunks.len(), Mutex::new(chunks.enumerate()), &self.queue);
        let next = || chunks.lock().unwrap().next();
        pinned.par_chunks_exact_mut(slot_bytes).take(count).with_max_len(1).try_for_each(|slot| {
            std::iter::from_fn(next).try_for_each(|(index, chunk)| carry(queue, slot, chunk, index * slot_bytes))
        })
    }

    pub fn upload(&mut self, host: &[u8], rows: Rows, device: &mut DeviceBuffer, pitch: usize) -> Result<(), ClError> {
        let (most, device) = (self.rows_per_slot(pitch), Mutex::new(device));
        self.carry_all(host[rows.extent()].chunks(most * rows.pitch), most * pitch, |queue, slot, chunk, offset| {
            let slot = &mut slot[..chunk.len().div_ceil(rows.pitch) * pitch];
            copy_rows(chunk, rows.pitch, slot, pitch, rows.length);
            // SAFETY: the slot is left alone until this transfer has been waited for.
            let sent =
                unsafe { queue.enqueue_write_buffer(&mut device.lock().unwrap(), CL_NON_BLOCKING, offset, slot, &[]) };
            sent?.wait()
        })
    }

    pub fn download(
        &mut self,
        device: &DeviceBuffer,
        pitch: usize,
        host: &mut [u8],
        rows: Rows,
    ) -> Result<(), ClError> {
        let (most, device) = (self.rows_per_slot(pitch), Mutex::new(device));
        self.carry_all(host[rows.extent()].chunks_mut(most * rows.pitch), most * pitch, |queue, slot, chunk, offset| {
            let slot = &mut slot[..chunk.len().div_ceil(rows.pitch) * pitch];
            // SAFETY: the slot is left alone until this transfer has been waited for.
            let asked =
                unsafe { queue.enqueue_read_buffer(&device.lock().unwrap(), CL_NON_BLOCKING, offset, slot, &[]) };
            asked?.wait()?;
            copy_rows(slot, pitch, chunk, rows.pitch, rows.length);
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

fn copy_rows(from: &[u8], from_pitch: usize, to: &mut [u8], to_pitch: usize, length: usize) {
    let rows = to.chunks_mut(to_pitch).zip(from.chunks(from_pitch));
    rows.for_each(|(to, from)| to[..length].copy_from_slice(&from[..length]));
}
