//! The patches that a plan returns. Reading one stalls a GPU, so those due between launches wait on the device.

use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_NON_BLOCKING;
use serde_bytes::ByteBuf;

use super::buffer_pool::SizedBuffer;
use super::runner::{DeviceBuffer, allocate};
use super::{Failure, Plan, Readback, Rows};

pub struct Readbacks {
    /// Each with its place in `bytes`, where the early ones come first.
    places: Vec<(Readback, usize)>,
    bytes: Vec<u8>,
    early: Option<(DeviceBuffer, usize)>,
}

impl Readbacks {
    pub fn new(context: &Context, plan: &Plan) -> Result<Self, Failure> {
        let early_bytes = plan.early_readback_bytes();
        let mut early_end = 0;
        let mut end = early_bytes;
        let mut places = Vec::new();
        for &readback in &plan.readbacks {
            let place = if readback.before_launch.is_some() { &mut early_end } else { &mut end };
            places.push((readback, *place));
            *place += readback.rows.bytes();
        }
        // SAFETY: there is no host pointer.
        let early =
            (early_bytes > 0).then(|| unsafe { allocate(context, CL_MEM_READ_WRITE, early_bytes, ptr::null_mut()) });
        Ok(Self { places, bytes: vec![0; end], early: early.transpose()?.map(|buffer| (buffer, early_bytes)) })
    }

    /// Keeps what this launch overwrites.
    pub fn set_aside(&mut self, queue: &CommandQueue, launch: usize, buffers: &[SizedBuffer]) -> Result<(), ClError> {
        let Some((early, _)) = &mut self.early else { return Ok(()) };
        for &(Readback { buffer, rows, .. }, place) in
            self.places.iter().filter(|(readback, _)| readback.before_launch == Some(launch))
        {
            let ([origin, region], to) = (box_of(rows), [place % rows.length, place / rows.length, 0]);
            let (from, to, region) = (origin.as_ptr(), to.as_ptr(), region.as_ptr());
            // SAFETY: each pointer is to three numbers, and the driver checks them against the buffers.
            unsafe {
                queue.enqueue_copy_buffer_rect(
                    &buffers[buffer].buffer,
                    early,
                    from,
                    to,
                    region,
                    rows.pitch,
                    0,
                    rows.length,
                    0,
                    &[],
                )
            }?;
        }
        Ok(())
    }

    /// The queue must be finished before `self` is used again or dropped.
    pub fn read(&mut self, queue: &CommandQueue, buffers: &[SizedBuffer]) -> Result<(), ClError> {
        if let Some((early, bytes)) = &self.early {
            // SAFETY: the caller's promise keeps the bytes alive.
            unsafe { queue.enqueue_read_buffer(early, CL_NON_BLOCKING, 0, &mut self.bytes[..*bytes], &[]) }?;
        }
        for &(Readback { buffer, rows, .. }, place) in
            self.places.iter().filter(|(readback, _)| readback.before_launch.is_none())
        {
            let ([origin, region], host) = (box_of(rows), self.bytes[place..][..rows.bytes()].as_mut_ptr().cast());
            let (buffer, from, region) = (&buffers[buffer].buffer, origin.as_ptr(), region.as_ptr());
            // SAFETY: `host` has the region's size, and the caller's promise keeps it alive.
            unsafe {
                queue.enqueue_read_buffer_rect(
                    buffer,
                    CL_NON_BLOCKING,
                    from,
                    [0; 3].as_ptr(),
                    region,
                    rows.pitch,
                    0,
                    rows.length,
                    0,
                    host,
                    &[],
                )
            }?;
        }
        Ok(())
    }

    pub fn into_answers(self) -> Vec<ByteBuf> {
        self.places
            .iter()
            .map(|&(readback, place)| ByteBuf::from(&self.bytes[place..][..readback.rows.bytes()]))
            .collect()
    }
}

/// OpenCL's origin and region.
fn box_of(rows: Rows) -> [[usize; 3]; 2] {
    [[rows.offset % rows.pitch, rows.offset / rows.pitch, 0], [rows.length, rows.count, 1]]
}
