//! The device of last resort: the operations' references, in this process.

use std::time::Instant;

use super::DeviceReport;
use super::dispatcher::Task;
use super::tiler::Tiler;
use crate::control::Control;
use crate::devices::Halt;
use crate::error::Error;
use crate::opencl::Failure;

/// Bounds a tile's f64 patches, and how long a cancel waits.
const MOST_WORK_PER_THREAD: f64 = 4e6;

/// Returns how many pixels were clipped.
pub fn run(task: &mut Task, control: &Control, report: &mut DeviceReport) -> Result<u64, Halt> {
    let start = Instant::now();
    let heaviest = task.pipeline.stages.iter().map(|stage| stage.operation.work_per_pixel()).fold(0.0, f64::max);
    let most_work = MOST_WORK_PER_THREAD * rayon::current_num_threads() as f64 * (heaviest / 8.0).clamp(0.25, 25.0);
    let mut done = 0;
    let mut clipped = 0;
    for tile in Tiler::new(task.pipeline, task.region, most_work) {
        let result = control.check().and_then(|()| task.pipeline.reference(task.inputs, tile, control));
        let result = result.map_err(|error| match error {
            Error::Cancelled => Halt::Cancelled,
            error => Failure::for_want_of("the memory", error).into(),
        })?;
        clipped += result.write_to(task.output);
        done += tile.pixel_count();
        control.set_progress(done, task.region.pixel_count());
    }
    report.timing.kernel += start.elapsed();
    report.build_log = "Nothing to build: builtin runs each step's definition in Rust.".into();
    Ok(clipped)
}
