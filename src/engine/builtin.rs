//! The device of last resort: the steps' references, in this process.

use std::time::Instant;

use super::job::Pass;
use super::pipeline::reference;
use super::tiler::Tiler;
use super::{Control, DeviceReport};
use crate::devices::Halt;

/// Bounds a tile's f64 patches, and how long a cancel waits.
const MOST_WORK_PER_THREAD: f64 = 4e6;

pub fn run(pass: Pass, control: &Control, report: &mut DeviceReport) -> Result<u64, Halt> {
    let (start, stages, whole) = (Instant::now(), &pass.pipeline.stages, pass.rect);
    let heaviest = stages.iter().map(|stage| stage.operation.work_per_pixel()).fold(0.0, f64::max);
    let most_work = MOST_WORK_PER_THREAD * rayon::current_num_threads() as f64 * (heaviest / 8.0).clamp(0.25, 25.0);
    let (mut done, mut clipped) = (0, 0);
    for tile in Tiler::new(stages, whole, most_work) {
        control.check().map_err(|_| Halt::Cancelled)?;
        let patch = reference(stages, pass.input, tile);
        clipped += pass.output.write_patch(&patch.moved_to(tile.x - whole.x, tile.y - whole.y));
        done += tile.area();
        control.set_progress(done, whole.area());
    }
    report.timing.kernel += start.elapsed();
    report.build_log = "Nothing to build: builtin runs each step's definition in Rust.".into();
    Ok(clipped)
}
