//! Runs a user's kernel on copies of the pixels, and judges what it can without a reference.

mod caller;
mod guarded;
mod pass_plan;
mod pixels;
mod scale_search;
mod strips;
mod tuning;

use std::ops::Range;
use std::time::Instant;

use super::user_build::build;
use super::{Control, DeviceReport, KernelReport, Options};
use crate::devices::{Halt, Link, Timeout};
use crate::opencl::{Failure, Reason};
use crate::picture::{Plane, Summary};
use crate::steps::KernelCall;
use caller::{Caller, Geometry};
use strips::Strip;
pub use tuning::{GroupTiming, Tuning};

/// The page that a kernel reads, and the one that takes its result.
pub struct KernelPage<'a> {
    pub input: &'a Plane,
    pub output: &'a mut Plane,
    /// The kernel's place in the recipe.
    pub step: usize,
}

/// What a run over some strips gave.
struct Stored {
    values: Summary,
    clipped: u64,
    /// The first row that came out differently in another strip, which a true `@radius` rules out.
    bad_seam: Option<usize>,
}

/// Returns how many pixels were clipped.
pub fn run(
    link: &mut Link,
    call: &KernelCall,
    mut page: KernelPage,
    options: &Options,
    control: &Control,
    report: &mut DeviceReport,
) -> Result<u64, Halt> {
    let start = Instant::now();
    let timeout = Timeout { length: options.timeout, cancel: control.cancel_flag() };
    let key = build(link, &call.kernel, timeout, report)?;
    report.timing.setup += start.elapsed();
    let work = format!("{key} {:?}", call.arguments);
    link.refuse_if_set_aside(Some(&work))?;

    let mut caller = Caller::new(link, call, key, options, timeout)?;
    let mut result = run_page(&mut caller, &mut page, control);
    let tally = std::mem::take(&mut caller.tally);
    report.timing.upload += tally.upload;
    report.timing.kernel += tally.kernel;
    report.timing.download += tally.download;
    report.timing.check += tally.check;
    report.add_step_time(page.step, tally.kernel);
    let own = own_report(report);
    own.printed.add(&tally.printed);
    own.warning = (!tally.warnings.is_empty()).then(|| tally.warnings.join(" "));

    link.record(Some(work), result.as_ref().err());
    if let Err(halt) = &mut result {
        report.add_last_words(&link.disconnect());
        if let Halt::Failed(failure) = halt {
            scale_search::explain(failure, link, call, options, timeout, own_report(report));
        }
    }
    let clipped = result?;
    if control.is_wanted() { Ok(clipped) } else { Err(Halt::Cancelled) }
}

fn own_report(report: &mut DeviceReport) -> &mut KernelReport {
    report.kernels.last_mut().expect("it was built")
}

fn run_page(caller: &mut Caller, page: &mut KernelPage, control: &Control) -> Result<u64, Halt> {
    let strips = strips::divide(caller)?;
    let mut stored = run_strips(caller, &strips, page, control)?;
    if let Some(row) = stored.bad_seam {
        let call = caller.call;
        let finding = format!(
            "reads further than its @radius {}, or depends on position: row {row} comes out differently when the \
            image is cut near it. Raise the @radius, or delete it",
            call.interface().annotations.radius.unwrap_or(0)
        );
        if strips.len() > 1 {
            if !caller.fits(call.input.height) {
                let detail = format!("ran {} in strips, but it {finding}", call.kernel.name());
                return Err(Failure::new(Reason::WrongResult, detail).into());
            }
            stored = run_strips(caller, &[Strip::whole(call.input.height)], page, control)?;
        }
        caller.tally.warn(format!("{} {finding}. This image ran in one piece, so it is right.", call.kernel.name()));
    }
    if let Some(warning) = warning(&caller.call.kernel.name(), page, stored.values) {
        caller.tally.warn(warning);
    }
    Ok(stored.clipped)
}

fn run_strips(caller: &mut Caller, strips: &[Strip], page: &mut KernelPage, control: &Control) -> Result<Stored, Halt> {
    let call = caller.call;
    let mut stored = Stored { values: Summary::EMPTY, clipped: 0, bad_seam: None };
    let mut seams = strips::seams(call, strips).into_iter().peekable();
    // The seam at the last strip's foot, with its own result, since its lower half is in the next strip.
    let mut open_seam: Option<(Strip, Plane)> = None;
    for strip in strips.iter().take_while(|_| control.is_wanted()) {
        let result = caller.run(page.input, strip.given.clone(), Geometry::stated(call))?;
        let kept = strip.output_rows_within(call, &strip.kept);
        stored.values = stored.values.merged(pixels::summary(&result, kept.clone()));
        stored.clipped += pixels::store(&result, kept, page.output, strips::output_row(call, strip.kept.start));
        control.set_progress(strip.kept.end, call.input.height);

        let mut nearby = Vec::from_iter(open_seam.take());
        if let Some(seam) = seams.next_if(|seam| seam.kept.start < strip.kept.end) {
            let seam_result = caller.run_as_check(page.input, seam.given.clone(), Geometry::stated(call))?;
            nearby.push((seam, seam_result));
        }
        for (seam, seam_result) in &nearby {
            stored.bad_seam = first_difference(call, (strip, &result), (seam, seam_result));
            if stored.bad_seam.is_some() {
                return Ok(stored);
            }
        }
        open_seam = nearby.pop().filter(|(seam, _)| seam.kept.end > strip.kept.end);
    }
    Ok(stored)
}

/// The first row of the output on which two strips' results differ, among the rows that both keep.
fn first_difference(call: &KernelCall, one: (&Strip, &Plane), other: (&Strip, &Plane)) -> Option<usize> {
    let shared: Range<usize> = one.0.kept.start.max(other.0.kept.start)..one.0.kept.end.min(other.0.kept.end);
    let [rows, other_rows] = [one.0, other.0].map(|strip| strip.output_rows_within(call, &shared));
    let offset = pixels::first_differing_row(one.1, rows, other.1, other_rows.start)?;
    Some(strips::output_row(call, shared.start) + offset)
}

fn warning(name: &str, page: &KernelPage, result: Summary) -> Option<String> {
    let is_black = |values: Summary| values.range() == (0.0, 0.0);
    let output_type = page.output.sample_type();
    match result {
        Summary { present: 0, .. } => {
            Some(format!("Every pixel that {name} gave is NaN or infinite, though its input has none."))
        }
        _ if is_black(result) && !is_black(page.input.summary()) => {
            Some(format!("Every pixel that {name} gave is zero, though its input is not."))
        }
        Summary { missing: missing @ 1.., .. } if output_type.is_integer() => Some(format!(
            "{name} gave {missing} missing pixels, which became 0, because {output_type} cannot mark them."
        )),
        _ => None,
    }
}
