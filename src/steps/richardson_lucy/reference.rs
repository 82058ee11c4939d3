//! The definition of the iterations.

use std::array;

use rayon::prelude::*;

use super::{AXES, LEAST_COVERAGE, LEAST_ESTIMATE, LEAST_FACTOR, LEAST_START, RichardsonLucy};
use crate::control::Control;
use crate::error::Result;
use crate::picture::{Patch, Patches, Region, require_memory};
use crate::steps::fourier::{ReferenceConvolver, Xyz, index_in, places};

/// For each value of the grid, in all the volumes and spectra together.
const BYTES_PER_VALUE: u64 = 112;

pub fn restore(operation: &RichardsonLucy, input: &Patches, output: Region, control: &Control) -> Result<Patches> {
    let source = input.region();
    let grid = operation.grid_for(source.extent());
    require_memory(BYTES_PER_VALUE * grid.value_count() as u64, || "deconvolve without an OpenCL device".into())?;
    let in_grid = |corner: Xyz, place: Xyz| index_in(grid.0, array::from_fn(|axis| corner[axis] + place[axis]));
    let mut data = vec![None; grid.value_count()];
    let values = input.iter().flat_map(|(_, patch)| patch.values());
    let size = AXES.map(|axis| source.along(axis).len());
    for (place, &value) in places(size).zip(values) {
        data[in_grid(operation.data_corner(), place)] = Some(operation.levels.on_grid(value));
    }

    let convolver = ReferenceConvolver::new(grid, &operation.psf.weights, operation.psf.size());
    // Plain iterations start from the image, with its edges repeated.
    let nearest_datum = |place: Xyz| {
        let corner = operation.estimate_corner();
        let nearest = array::from_fn(|axis| place[axis].saturating_sub(corner[axis]).min(size[axis] - 1));
        data[in_grid(operation.data_corner(), nearest)]
    };
    let start = (!operation.pace.is_accelerated).then(|| places(grid.0).flat_map(nearest_datum).collect());
    let estimates = iterate(operation, &data, start, &convolver, control)?;

    let [left, top, first_slice] = AXES.map(|axis| source.along(axis).start);
    Ok(Patches::from_fn(output, |page| {
        Patch::from_fn(output.rect(), |x, y| {
            let place = [x as usize - left, y as usize - top, page.z - first_slice];
            let estimate = estimates[in_grid(operation.estimate_corner(), place)];
            operation.result(estimate, input.page(page).at(x, y))
        })
    }))
}

/// There are no data outside the image.
fn iterate(
    operation: &RichardsonLucy,
    data: &[Option<f64>],
    start: Option<Vec<f64>>,
    convolver: &ReferenceConvolver,
    control: &Control,
) -> Result<Vec<f64>> {
    let pedestal = f64::from(operation.levels.pedestal_on_grid());
    let each = |value: &(dyn Fn(usize) -> f64 + Sync)| (0..data.len()).into_par_iter().map(value).collect::<Vec<_>>();
    let blur = |values: &[f64]| control.check().map(|()| convolver.convolve(values, false));
    let spread_back = |values: &[f64]| control.check().map(|()| convolver.convolve(values, true));

    let coverage = spread_back(&each(&|index| f64::from(data[index].is_some())))?;
    let start = match start {
        Some(start) => each(&|index| start[index] - pedestal),
        None => {
            let blurred = spread_back(&each(&|index| data[index].map_or(0.0, |datum| datum - pedestal)))?;
            each(&|index| blurred[index] / coverage[index].max(LEAST_COVERAGE))
        }
    };
    let mut estimates: Vec<f64> = start.into_iter().map(|value| value.max(LEAST_START * pedestal)).collect();

    let mut guesses = estimates.clone();
    let corrections = operation.pace.corrections();
    for (done, correction) in corrections.iter().enumerate() {
        let expected = blur(&guesses)?;
        let misfits = each(&|index| data[index].map_or(0.0, |datum| misfit(datum, expected[index], pedestal)));
        drop(expected);
        let blame = spread_back(&misfits)?;
        let relaxation = f64::from(correction.relaxation);
        let next = each(&|index| corrected(guesses[index], relaxation * blame[index], coverage[index]));
        guesses = each(&|index| guess(next[index], estimates[index], f64::from(correction.momentum)));
        estimates = next;
        control.set_progress(done + 1, corrections.len());
    }
    Ok(estimates)
}

/// By what share a datum is above what the guess would give there.
pub fn misfit(datum: f64, expected: f64, pedestal: f64) -> f64 {
    datum / (expected.max(0.0) + pedestal) - 1.0
}

/// `blame` is the misfit of the data that this place lights, weighted by the PSF, whose weights add up to `coverage`.
pub fn corrected(guess: f64, blame: f64, coverage: f64) -> f64 {
    (guess * (1.0 + blame / coverage.max(LEAST_COVERAGE)).max(LEAST_FACTOR)).max(LEAST_ESTIMATE)
}

/// About `estimate * (estimate / earlier)^momentum`, which stays positive. This form is bounded, and needs no logarithm.
fn guess(estimate: f64, earlier: f64, momentum: f64) -> f64 {
    let sum = estimate + earlier;
    let lead = momentum * (estimate - earlier);
    estimate * (sum + lead) / (sum - lead)
}
