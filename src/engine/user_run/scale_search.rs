//! After a kernel has written in the wrong places, looks for the `@scale` and `@grid` with which it would not.

use super::caller::{Caller, Geometry, no_memory};
use crate::devices::{Halt, Link, Timeout};
use crate::engine::user_build::build;
use crate::engine::{DeviceReport, KernelReport, Options};
use crate::opencl::{Failure, Reason};
use crate::picture::{Plane, SampleType, Size};
use crate::steps::KernelCall;
use crate::user_kernel::{Fix, Side};

/// So small that the guard bands hold all that a kernel writes at any of the scales.
const PROBE_SIZE: Size = Size::new(16, 12);
const CANDIDATES: [(f64, Side); 7] = [
    (1.0, Side::Source),
    (2.0, Side::Source),
    (3.0, Side::Source),
    (4.0, Side::Source),
    (8.0, Side::Source),
    (0.5, Side::Destination),
    (0.25, Side::Destination),
];

/// Adds to a failure what may have caused it, and to the report any annotations that mend it.
pub fn explain(
    failure: &mut Failure,
    link: &mut Link,
    call: &KernelCall,
    options: &Options,
    timeout: Timeout,
    report: &mut KernelReport,
) {
    match failure.reason {
        Reason::WrongResult => {}
        Reason::Crash | Reason::Error => {
            failure.detail += ". A kernel that reads or writes far outside its buffers can cause that";
        }
        _ => return,
    }
    match search(link, call, options, timeout) {
        Ok(Some(Geometry { scale, grid_over, .. })) => {
            let grid = if grid_over == Side::Source { "input" } else { "output" };
            let advice = format!("It writes every pixel once with `// @scale {scale}` and `// @grid {grid}`");
            failure.detail += &format!(". {advice}");
            let mut diagnostic = call.kernel.at_signature(call.interface().last_pass(), advice);
            diagnostic.fixes.push(Fix { annotations: vec![format!("@scale {scale}"), format!("@grid {grid}")] });
            report.diagnostics.push(diagnostic);
        }
        Ok(None) => {}
        Err(_) => drop(link.disconnect()),
    }
}

fn search(link: &mut Link, call: &KernelCall, options: &Options, timeout: Timeout) -> Result<Option<Geometry>, Halt> {
    let last = call.interface().last_pass();
    // An image has no guard bands, and with a `@fill`, every larger scale would seem to fit.
    if last.destination.is_image || last.is_in_place() || call.interface().annotations.fill.is_some() {
        return Ok(None);
    }
    // Nearly every candidate lays the grid over the source, which a padded one does not allow.
    if call.interface().annotations.pad > 0 {
        return Ok(None);
    }
    let key = build(link, &call.kernel, timeout, &mut DeviceReport::new(link.device().clone()))?;
    let mut caller = Caller::new(link, call, key, &Options { memory: None, ..options.clone() }, timeout)?;
    let probe = Plane::from_fn(PROBE_SIZE, SampleType::U8, |x, y| (1 + x + y) as f64).map_err(no_memory)?;
    let mut fits = |geometry: Geometry| match caller.run(&probe, 0..PROBE_SIZE.height, geometry) {
        Ok(_) => Ok(true),
        Err(Halt::Failed(Failure { reason: Reason::WrongResult, .. })) => Ok(false),
        Err(halt) => Err(halt),
    };
    // Where the kernel's own annotations fit the probe, the fault lies elsewhere.
    let stated = Geometry::stated(call);
    if stated.scale <= 2.0 && fits(stated)? {
        return Ok(None);
    }
    for (scale, grid_over) in CANDIDATES {
        let candidate = Geometry { scale, grid_over, ..stated };
        if fits(candidate)? {
            return Ok(Some(candidate).filter(|_| (scale, grid_over) != (stated.scale, stated.grid_over)));
        }
    }
    Ok(None)
}
