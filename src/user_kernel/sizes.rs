//! Which of a kernel's integers are the sizes of its images.

use super::annotations::{Meaning, Shape, about};
use super::signature::{Declared, Kind, Signature};
use super::{Annotations, Grid, Measure, Number, Pixels, Side, names};

/// What the three integers after `dst` and `src` are in the standard signature, whatever their names.
const STANDARD: [(Measure, Side); 3] =
    [(Measure::Width, Side::Source), (Measure::Height, Side::Source), (Measure::Width, Side::Destination)];
const FIRST_STANDARD: usize = 2;
pub const STANDARD_LENGTH: usize = FIRST_STANDARD + STANDARD.len();

/// Whether it begins as `(global float* dst, global const float* src, int, int, int)`, and no name says otherwise.
pub fn is_standard(signature: &Signature, annotations: &Annotations, destination: &Pixels) -> bool {
    let Some([first, second, integers @ ..]) = signature.declared.first_chunk::<STANDARD_LENGTH>() else {
        return false;
    };
    let is_floats = |one: &Declared| matches!(one.kind, Kind::Buffer { element: Some(Number::Float), .. });
    if first.name != destination.name || !is_floats(first) || !is_floats(second) {
        return false;
    }
    for (Declared { name, kind, .. }, (expected, _)) in integers.iter().zip(STANDARD) {
        let is_annotated = about(&annotations.sliders, name).is_some() || annotations.meaning_of(name).is_some();
        let is_another_size = names::size(name).is_some_and(|(measure, _)| measure != expected);
        if is_annotated || is_another_size || !matches!(kind, Kind::Scalar(Number::Int | Number::Uint)) {
            return false;
        }
    }
    // After `width` and `height`, an integer such as `radius` is the user's own.
    let last = &integers[2].name;
    names::size(last).is_some()
        || integers.iter().all(|one| names::size(&one.name).is_none())
        || signature.body.own.is_empty()
        || signature.body.may_be_row_length(last, &destination.name)
}

/// Whether it is a size that the kernel reads through a pointer, as in `global const int* width`.
pub fn is_behind_pointer(declared: &Declared, annotations: &Annotations) -> bool {
    let Declared { name, kind, .. } = declared;
    if !matches!(kind, Kind::Buffer { element: Some(Number::Int | Number::Uint), .. }) {
        return false;
    }
    if let Some(meaning) = annotations.meaning_of(name) {
        return matches!(meaning, Meaning::Size(..));
    }
    // A pointer called `pixels` is the image, and one called `w` or `h` holds weights.
    let is_a_side = matches!(names::size(name), Some((Measure::Width | Measure::Height, _)));
    is_a_side && name.len() > 1 && about(&annotations.tables, name).is_none()
}

/// For each parameter, the size that it is given, if it is one. A size of no side is the grid's.
pub fn find(
    signature: &Signature,
    annotations: &Annotations,
    grid: Grid,
    is_standard: bool,
) -> Vec<Option<(Measure, Option<Side>)>> {
    let mut found = Vec::new();
    for (index, declared @ Declared { name, kind, .. }) in signature.declared.iter().enumerate() {
        let is_whole =
            matches!(kind, Kind::Scalar(number) if number.is_whole()) || is_behind_pointer(declared, annotations);
        found.push(match annotations.meaning_of(name) {
            Some(Meaning::Size(measure, side)) => Some((measure, side)),
            _ if !is_whole || about(&annotations.sliders, name).is_some() => None,
            _ if !is_standard || is_behind_pointer(declared, annotations) => names::size(name),
            _ if index < STANDARD_LENGTH => {
                let (measure, side) = STANDARD[index - FIRST_STANDARD];
                Some((measure, Some(side)))
            }
            // The other sizes have been given, so a second `width` is the user's own.
            _ => names::size(name).filter(|size| *size == (Measure::Height, Some(Side::Destination))),
        });
    }
    // Beside a `width`, a `w` is something else, such as a window's side.
    for (index, Declared { name, .. }) in signature.declared.iter().enumerate() {
        let is_repeat = found.iter().filter(|other| **other == found[index]).count() > 1;
        if name.len() == 1 && is_repeat && !is_standard && annotations.meaning_of(name).is_none() {
            found[index] = None;
        }
    }
    if grid.shape == Shape::Linear && found.iter().all(Option::is_none) {
        for (size, Declared { name, kind, .. }) in found.iter_mut().zip(&signature.declared) {
            let is_whole = matches!(kind, Kind::Scalar(number) if number.is_whole());
            if is_whole && names::is_vague_count(name) && about(&annotations.sliders, name).is_none() {
                *size = Some((Measure::Count, names::side(name)));
                break;
            }
        }
    }

    // A plain `width` is that of the side that has no other, or else that of the grid.
    let is_named = |side: Side| found.iter().flatten().any(|(_, named)| *named == Some(side));
    let unnamed = match (is_named(Side::Source), is_named(Side::Destination)) {
        (true, false) => Some(Side::Destination),
        (false, true) => Some(Side::Source),
        _ => None,
    };
    found.iter().map(|size| size.map(|(measure, side)| (measure, side.or(unnamed)))).collect()
}
