//! Which axis of an image each of a FITS header's third and later axes is.

use super::cards::Cards;
use super::wcs::Wcs;
use crate::formats::time_unit::TimeUnit;
use crate::picture::{Axis, Calibration, FitsAxis, Info, PageOrder};

/// The types that name an axis. The first of each is the one that is written.
const TYPES: [(Axis, &[&str]); 3] = [
    (Axis::Z, &["Z", "DEPTH", "HEIGHT"]),
    (Axis::T, &["TIME", "UTC", "TAI", "TT", "TDB", "TCB", "TCG", "GPS", "MJD", "JD"]),
    (Axis::C, &["CHANNEL"]),
];

pub fn type_of(axis: Axis) -> &'static str {
    TYPES.iter().find(|(own, _)| *own == axis).map_or("", |(_, names)| names[0])
}

/// What the header says that an axis is. `index` counts from 0.
fn stated_axis(cards: &Cards, index: usize) -> Option<Axis> {
    let kind = cards.text(&format!("CTYPE{}", index + 1)).unwrap_or_default().to_uppercase();
    // A wavelength is a length too, but has a type.
    let is_length = || Wcs::main(cards).unit(index).and_then(|unit| Calibration::new(1.0, 1.0, &unit)?.in_unit("m"));
    if ["", "LINEAR"].contains(&kind.as_str()) && is_length().is_some() {
        return Some(Axis::Z);
    }
    TYPES.iter().find(|(_, names)| names.contains(&kind.as_str())).map(|(axis, _)| *axis)
}

/// Gives the image the axes that the header's outer `lengths` stand for, with their spacing.
pub fn read(cards: &Cards, lengths: &[usize], info: &mut Info) -> Vec<FitsAxis> {
    let axes = assign(cards, lengths);
    let wcs = Wcs::main(cards);
    let metadata = &mut info.metadata;
    metadata.calibration = wcs.calibration();
    let mut order = Vec::new();
    for (index, outer) in (2..).zip(&axes) {
        let Some(axis) = outer.axis else { continue };
        info.extent = info.extent.with(axis, info.extent.along(axis).saturating_mul(outer.length));
        order.push(axis);
        if stated_axis(cards, index) != Some(axis) {
            continue;
        }
        metadata.z_is_depth |= axis == Axis::Z;
        match (axis, &mut metadata.calibration) {
            (Axis::Z, Some(calibration)) => calibration.z = wcs.length_of_step(index, &calibration.unit),
            (Axis::T, _) => {
                let unit = wcs.unit(index).or(cards.text("TIMEUNIT"));
                let step = unit.as_deref().map_or(Some(TimeUnit::SECOND), TimeUnit::named).zip(wcs.stated_step(index));
                metadata.interval = step.and_then(|(unit, count)| unit.to_seconds(count));
                metadata.time_unit = unit.filter(|unit| unit != "s");
            }
            _ => {}
        }
    }
    metadata.z_is_depth |= info.extent.along(Axis::Z) > 1 && info.extent.along(Axis::T) > 1;
    metadata.page_order = PageOrder::with_fastest_first(&order);
    axes
}

/// An axis is what its type says. The others that have several pages are Z and then T.
fn assign(cards: &Cards, lengths: &[usize]) -> Vec<FitsAxis> {
    let mut axes: Vec<FitsAxis> = lengths.iter().map(|&length| FitsAxis { length, axis: None }).collect();
    let is_free = |axes: &[FitsAxis], axis: &Axis| axes.iter().all(|outer| outer.axis != Some(*axis));
    let long: Vec<usize> = (0..lengths.len()).filter(|&index| lengths[index] > 1).collect();
    for &index in &long {
        axes[index].axis = stated_axis(cards, index + 2).filter(|axis| is_free(&axes, axis));
    }
    for &index in &long {
        axes[index].axis = axes[index].axis.or([Axis::Z, Axis::T].into_iter().find(|axis| is_free(&axes, axis)));
    }
    // Where there are more than that, all but the first are folded into T.
    if long.iter().any(|&index| axes[index].axis.is_none()) {
        for &index in &long {
            axes[index].axis = Some(if index == long[0] { Axis::Z } else { Axis::T });
        }
    }
    for index in (0..lengths.len()).filter(|index| !long.contains(index)) {
        axes[index].axis = stated_axis(cards, index + 2).filter(|axis| is_free(&axes, axis));
    }
    axes
}
