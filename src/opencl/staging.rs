//! Transfers through two pinned buffers: the bus moves one while all cores fill or empty the other.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use rayon::prelude::*;

use super::runner::{DeviceBuffer, While, allocate};
use super::{Failure, Rows};

const LEAST_BYTES_PER_THREAD: usize = 128 << 10;

pub struct Staging {
    queue: CommandQueue,
    buffer: DeviceBuffer,
    mapped: *mut u8,
    half_bytes: usize,
}

impl Staging {
    pub fn get<'a>(kept: &'a mut Option<Self>, context: &Context, half_bytes: usize) -> Result<&'a mut Self, Failure> {
        if let Some(staging) = kept {
            return Ok(staging);
        }
        let queue = CommandQueue::create_default(context, 0).while_("creating a queue")?;
        let (bytes, mut mapped) = (2 * half_bytes, ptr::null_mut());
        // SAFETY: there is no host pointer, and the mapped range is the whole buffer.
        let buffer = unsafe {
            let buffer = allocate(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, ptr::null_mut())?;
            queue
                .enqueue_map_buffer(&buffer, CL_BLOCKING, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, &mut mapped, &[])
                .while_("pinning memory")?;
            buffer
        };
        Ok(kept.insert(Self { queue, buffer, mapped: mapped.cast(), half_bytes }))
    }

    pub fn bytes(&self) -> usize {
        self.half_bytes
    }

    /// The half that carries this chunk. No transfer on it may be under way.
    fn half(&mut self, chunk: usize, bytes: usize) -> &mut [u8] {
        assert!(bytes <= self.half_bytes);
        // SAFETY: both halves stay mapped for as long as `self` lives, and this borrows `self`.
        unsafe { std::slice::from_raw_parts_mut(self.mapped.add(chunk % 2 * self.half_bytes), bytes) }
    }

    /// Each chunk's offset on the device, and its rows on the host.
    fn chunks(&self, rows: Rows, device_pitch: usize) -> Vec<(usize, Rows)> {
        let most = self.half_bytes / device_pitch;
        let chunk = |first: usize| {
            let (offset, count) = (rows.offset + first * rows.pitch, most.min(rows.count - first));
            (first * device_pitch, Rows { offset, count, ..rows })
        };
        (0..rows.count).step_by(most).map(chunk).collect()
    }

    pub fn upload(&mut self, host: &[u8], rows: Rows, device: &mut DeviceBuffer, pitch: usize) -> Result<(), ClError> {
        let mut transfers: Vec<Event> = Vec::new();
        for (index, (offset, chunk)) in self.chunks(rows, pitch).into_iter().enumerate() {
            if index >= 2 {
                transfers[index - 2].wait()?;
            }
            let half = self.half(index, chunk.count * pitch);
            copy_rows(&host[chunk.extent()], chunk.pitch, half, pitch, chunk.length);
            let half: *const [u8] = half;
            // SAFETY: the half is left alone until this transfer has been waited for.
            transfers.push(unsafe { self.queue.enqueue_write_buffer(device, CL_NON_BLOCKING, offset, &*half, &[]) }?);
            self.queue.flush()?;
        }
        // After a flush, Rusticl's finish does not wait.
        transfers.iter().try_for_each(Event::wait)
    }

    pub fn download(
        &mut self,
        device: &DeviceBuffer,
        pitch: usize,
        host: &mut [u8],
        rows: Rows,
    ) -> Result<(), ClError> {
        let chunks = self.chunks(rows, pitch);
        let mut transfers: Vec<Event> = Vec::new();
        for (index, (_, chunk)) in chunks.iter().enumerate() {
            for (ahead, (offset, chunk)) in chunks.iter().enumerate().take(index + 2).skip(transfers.len()) {
                let half: *mut [u8] = self.half(ahead, chunk.count * pitch);
                // SAFETY: the half is left alone until this transfer has been waited for.
                let read = unsafe { self.queue.enqueue_read_buffer(device, CL_NON_BLOCKING, *offset, &mut *half, &[]) };
                transfers.push(read?);
            }
            self.queue.flush()?;
            transfers[index].wait()?;
            copy_rows(
                self.half(index, chunk.count * pitch),
                pitch,
                &mut host[chunk.extent()],
                chunk.pitch,
                chunk.length,
            );
        }
        Ok(())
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
    let rows = to.par_chunks_mut(to_pitch).zip(from.par_chunks(from_pitch));
    rows.with_min_len(LEAST_BYTES_PER_THREAD.div_ceil(length))
        .for_each(|(to, from)| to[..length].copy_from_slice(&from[..length]));
}
