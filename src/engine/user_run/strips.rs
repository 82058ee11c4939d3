//! Cuts an image into strips for a kernel that states its `@radius`, and lays other strips across their seams.

use std::ops::Range;

use super::caller::Caller;
use crate::error::describe_bytes;
use crate::opencl::{Failure, Reason};
use crate::steps::KernelCall;

/// Where a kernel can run in strips, this keeps its launches short.
const MOST_STRIP_PIXELS: usize = 16 << 20;
/// How many rows on each side of a seam are computed both ways. It is odd, so as to suit no kernel's blocks.
const ROWS_BESIDE_SEAM: usize = 7;

/// The rows of input that pass as the image, and those among them whose results are kept.
pub struct Strip {
    pub given: Range<usize>,
    pub kept: Range<usize>,
}

impl Strip {
    pub fn whole(height: usize) -> Self {
        Self { given: 0..height, kept: 0..height }
    }

    fn around(kept: Range<usize>, radius: usize, height: usize) -> Self {
        let kept = kept.start..kept.end.min(height);
        Self { given: kept.start.saturating_sub(radius)..height.min(kept.end + radius), kept }
    }

    /// Where these rows of the input have their results, in this strip's result.
    pub fn output_rows_within(&self, call: &KernelCall, rows: &Range<usize>) -> Range<usize> {
        let top = output_row(call, self.given.start);
        output_row(call, rows.start) - top..output_row(call, rows.end) - top
    }
}

pub fn output_row(call: &KernelCall, input_row: usize) -> usize {
    input_row * call.output.height / call.input.height
}

fn usable_radius(call: &KernelCall) -> Option<usize> {
    let annotations = &call.interface().annotations;
    annotations.radius.filter(|_| annotations.scale.fract() == 0.0)
}

pub fn divide(caller: &Caller) -> Result<Vec<Strip>, Failure> {
    let call = caller.call;
    let height = call.input.height;
    let Some(radius) = usable_radius(call) else {
        if caller.fits(height) {
            return Ok(vec![Strip::whole(height)]);
        }
        return Err(too_large(caller, ". With a @radius and a whole @scale, it would run in strips"));
    };
    let mut rows = height;
    loop {
        let given = height.min(rows + 2 * radius);
        let pixels = (given * call.input.width).max(output_row(call, given) * call.output.width);
        let is_brief = pixels <= MOST_STRIP_PIXELS || rows <= 8 * radius + 2;
        if is_brief && caller.fits(given) {
            break;
        }
        // A seam's strip keeps a row on each side.
        if rows <= 2 {
            return Err(too_large(caller, ""));
        }
        rows = rows.div_ceil(2);
    }
    Ok((0..height).step_by(rows).map(|top| Strip::around(top..top + rows, radius, height)).collect())
}

fn too_large(caller: &Caller, advice: &str) -> Failure {
    let facts = &caller.link.device().facts;
    let mut room = describe_bytes(facts.largest_allocation.min(caller.memory_limit as u64));
    if caller.uses_images() {
        room += &format!(" and images of {} x {}", facts.largest_image[0], facts.largest_image[1]);
    }
    Failure::new(Reason::Memory, format!("cannot fit the buffers of {} in {room}{advice}", caller.call.kernel.name()))
}

/// A strip across each seam. An image in one piece gets one across its middle, so that a false radius shows early.
pub fn seams(call: &KernelCall, strips: &[Strip]) -> Vec<Strip> {
    let Some(radius) = usable_radius(call) else { return Vec::new() };
    let height = call.input.height;
    let reach = ROWS_BESIDE_SEAM.min(strips[0].kept.len() / if strips.len() == 1 { 4 } else { 2 });
    let mut rows: Vec<usize> = strips[1..].iter().map(|strip| strip.kept.start).collect();
    if rows.is_empty() && reach > 0 && 2 * (reach + radius) < height {
        rows.push(height / 2);
    }
    rows.into_iter().map(|row| Strip::around(row - reach..row + reach, radius, height)).collect()
}
