//! World coordinates: the pixel size that they imply, and how they follow a resize, crop, flip or rotation.

use super::cards::{Cards, is_numbered, keyword};
use crate::picture::{Axis, Calibration, Notice, Placement};

/// Sizes of a pixel, which cameras and observatories add: along x, along y, or along both.
const PIXEL_SIZE_KEYS: [&[&str]; 3] = [
    &["XPIXSZ", "PIXSIZE1", "SECPIX1", "PIXSCAL1"],
    &["YPIXSZ", "PIXSIZE2", "SECPIX2", "PIXSCAL2"],
    &["PIXSCALE", "SECPIX"],
];
/// Plate solutions, and regions given in pixels.
const UNMOVABLE_KEYS: &[&str] = &[
    "AMDX", "AMDY", "PPO", "PLTRAH", "PLTDECD", "XPIXELSZ", "YPIXELSZ", "CNPIX", "DATASEC", "TRIMSEC", "BIASSEC",
    "A_DMAX", "B_DMAX",
];
/// They point to extensions that are not kept.
const DISTORTION_TABLE_KEYS: &[&str] = &["CPDIS", "CPERR", "DP", "D2IMDIS", "D2IMERR", "D2IM", "AXISCORR"];

/// One of a header's descriptions: the main one, or an alternative with a letter after its keywords.
struct Wcs<'a> {
    cards: &'a Cards,
    letter: &'a str,
}

impl Wcs<'_> {
    fn vector(&self, stem: &str, axis: usize) -> Option<f64> {
        self.cards.number(&format!("{stem}{}{}", axis + 1, self.letter))
    }

    fn element(&self, stem: &str, row: usize, column: usize) -> Option<f64> {
        let old_style =
            || self.cards.number(&format!("{stem}{:03}{:03}", row + 1, column + 1)).filter(|_| self.letter.is_empty());
        self.cards.number(&matrix_key(stem, row, column, self.letter)).or_else(old_style)
    }

    fn has_matrix(&self, stem: &str) -> bool {
        (0..4).any(|index| self.element(stem, index / 2, index % 2).is_some())
    }

    fn exists(&self) -> bool {
        self.has_matrix("CD")
            || self.has_matrix("PC")
            || ["CRPIX", "CDELT", "CRVAL"].iter().any(|stem| self.vector(stem, 0).is_some())
    }

    fn step(&self, axis: usize) -> f64 {
        self.vector("CDELT", axis).unwrap_or(1.0)
    }

    fn turn(&self, row: usize, column: usize) -> f64 {
        let angle = self.vector("CROTA", 1).filter(|_| !self.has_matrix("PC") && row < 2).map(f64::to_radians);
        match (angle, row, column) {
            (Some(angle), 0, 1) => -angle.sin() * self.step(1) / self.step(0),
            (Some(angle), 1, 0) => angle.sin() * self.step(0) / self.step(1),
            (Some(angle), ..) => angle.cos(),
            _ => self.element("PC", row, column).unwrap_or(f64::from(row == column)),
        }
    }

    /// How far one pixel along `column` moves along world axis `row`.
    fn rate(&self, row: usize, column: usize) -> f64 {
        match self.has_matrix("CD") && !self.has_matrix("PC") {
            true => self.element("CD", row, column).unwrap_or(0.0),
            false => self.step(row) * self.turn(row, column),
        }
    }
}

fn matrix_key(stem: &str, row: usize, column: usize, letter: &str) -> String {
    format!("{stem}{}_{}{letter}", row + 1, column + 1)
}

pub fn calibration(cards: &Cards) -> Option<Calibration> {
    let wcs = Wcs { cards, letter: "" };
    let is_celestial = cards.text("CTYPE1").is_some_and(|kind| kind.get(4..5) == Some("-"));
    let unit = |key: &str| cards.text(key).filter(|unit| !unit.is_empty()).or(is_celestial.then(|| "deg".into()));
    let unit = unit("CUNIT1").filter(|first| Some(first) == unit("CUNIT2").as_ref())?;
    let unit = if unit.to_lowercase().starts_with("deg") { "deg" } else { &unit };
    let [x, y] = [0, 1].map(|column| wcs.rate(0, column).hypot(wcs.rate(1, column)));
    Calibration::new(x, y, unit).filter(|_| wcs.has_matrix("CD") || wcs.has_matrix("PC") || cards.has("CDELT1"))
}

/// None if FITS has no such unit.
pub fn add_linear(cards: &mut Cards, calibration: &Calibration) -> Option<()> {
    let size = if calibration.unit == "inch" { calibration.in_unit("mm")? } else { calibration.clone() };
    let unit = Some(size.unit.replace('µ', "u").replace('Å', "Angstrom")).filter(|unit| unit.is_ascii())?;
    for (axis, step) in [(1, size.x), (2, size.y)] {
        cards.set_number(&format!("CRPIX{axis}"), 0.5);
        cards.set_number(&format!("CRVAL{axis}"), 0.0);
        cards.set_number(&format!("CDELT{axis}"), step);
        cards.set_text(&format!("CUNIT{axis}"), &unit);
    }
    Some(())
}

/// A placement in FITS's own pixels: new axis `i` is `factor[i]` times old axis `source[i]`, plus `offset[i]`.
struct Move {
    source: [usize; 2],
    factor: [f64; 2],
    offset: [f64; 2],
}

impl Move {
    fn new(placement: Placement, old_height: usize) -> Self {
        let moved = |[x, y]: [f64; 2]| {
            let [x, y] = placement.result_from_input([x - 0.5, old_height as f64 + 0.5 - y]);
            [x + 0.5, placement.to.along(Axis::Y) as f64 + 0.5 - y]
        };
        let (offset, diagonal, scale) =
            (moved([0.0; 2]), moved([1.0; 2]), [Axis::X, Axis::Y].map(|axis| placement.scale(axis)));
        let factor = [0, 1].map(|axis| scale[axis].copysign(diagonal[axis] - offset[axis]));
        Self { source: if placement.source_axis(Axis::X) == Axis::Y { [1, 0] } else { [0, 1] }, factor, offset }
    }

    fn point(&self, old: [f64; 2], axis: usize) -> f64 {
        self.factor[axis] * old[self.source[axis]] + self.offset[axis]
    }
}

pub fn follow(cards: &mut Cards, first_height: usize, placements: &[Placement], notices: &mut Vec<Notice>) {
    let is_any = |stems: &'static [&str]| move |key: &str| stems.iter().any(|stem| is_numbered(key, stem));
    if cards.remove(is_any(DISTORTION_TABLE_KEYS)) {
        notices
            .push("The header's distortion tables were left out, so its coordinates are slightly less exact.".into());
    }
    if !placements.is_empty() && cards.remove(is_any(UNMOVABLE_KEYS)) {
        notices.push(
            "Header cards that count the input's pixels, such as DATASEC or a plate solution, were left out.".into(),
        );
    }
    let heights = [first_height].into_iter().chain(placements.iter().map(|placement| placement.to.along(Axis::Y)));
    for change in placements.iter().zip(heights).map(|(placement, height)| Move::new(*placement, height)) {
        let old = cards.clone();
        for letter in [String::new()].into_iter().chain(('A'..='Z').map(String::from)) {
            let wcs = Wcs { cards: &old, letter: &letter };
            if wcs.exists() {
                move_linear_part(cards, &wcs, &change);
            }
        }
        move_sip(cards, &old, &change);
        move_physical_pixels(cards, &old, &change);
    }
}

fn move_linear_part(cards: &mut Cards, old: &Wcs, change: &Move) {
    let Move { source, factor, .. } = change;
    let (letter, reference) = (old.letter, [0, 1].map(|axis| old.vector("CRPIX", axis).unwrap_or(0.0)));
    let elements = || (0..9).flat_map(|row| [(row, 0), (row, 1)]);
    let uses_cd = old.has_matrix("CD");
    let uses_steps = !uses_cd || old.has_matrix("PC");
    for (axis, factor) in factor.iter().enumerate() {
        cards.set_number(&format!("CRPIX{}{letter}", axis + 1), change.point(reference, axis));
        if uses_steps || old.vector("CDELT", axis).is_some() {
            cards.set_number(&format!("CDELT{}{letter}", axis + 1), old.step(axis) / factor.abs());
        }
    }
    let mut set_matrix = |stem: &str, row: usize, column: usize, value: f64, default: f64| {
        if value != default || old.element(stem, row, column).is_some() {
            cards.set_number(&matrix_key(stem, row, column, letter), value);
        }
    };
    for (row, column) in elements().filter(|_| uses_cd) {
        set_matrix("CD", row, column, old.element("CD", row, source[column]).unwrap_or(0.0) / factor[column], 0.0);
    }
    // CROTA turns the axes after CDELT has scaled them, so it holds under any stretch.
    let only_stretches = *source == [0, 1] && factor.iter().all(|factor| *factor > 0.0);
    let keeps_angle = only_stretches && !old.has_matrix("PC");
    for (row, column) in elements().filter(|_| uses_steps && !keeps_angle) {
        let step_change = factor.get(row).map_or(1.0, |factor| factor.abs());
        set_matrix(
            "PC",
            row,
            column,
            old.turn(row, source[column]) * (step_change / factor[column]),
            f64::from(row == column),
        );
    }
    if letter.is_empty() {
        let is_old_style = |key: &str| {
            key.len() == 8 && (is_numbered(key, "PC") || is_numbered(key, "CD")) && key.ends_with(['1', '2'])
        };
        cards.remove(|key| is_old_style(key) || !only_stretches && is_numbered(key, "CROTA"));
    }
}

/// SIP adds a polynomial in the offsets from CRPIX to each of them: A and B forwards, AP and BP back.
fn move_sip(cards: &mut Cards, old: &Cards, change: &Move) {
    let Move { source, factor, .. } = change;
    for names in [["A", "B"], ["AP", "BP"]] {
        let term = |key: &str| {
            let [name, p, q] = key.split('_').collect::<Vec<_>>()[..] else { return None };
            Some((names.iter().position(|known| *known == name)?, [p.parse::<i32>().ok()?, q.parse().ok()?]))
        };
        if *source != [0, 1] {
            cards.remove(|key| term(key).is_some());
        }
        for key in old.0.iter().map(|card| keyword(card)) {
            let (Some((old_axis, powers)), Some(value)) = (term(key), old.number(key)) else { continue };
            let (axis, [p, q]) = (source[old_axis], source.map(|axis| powers[axis]));
            cards.set_number(
                &format!("{}_{p}_{q}", names[axis]),
                value * factor[axis] / (factor[0].powi(p) * factor[1].powi(q)),
            );
        }
        for axis in 0..2 {
            if let Some(order) = old.number(&format!("{}_ORDER", names[source[axis]])) {
                cards.set(&format!("{}_ORDER", names[axis]), order);
            }
        }
    }
}

/// IRAF's map from the detector's pixels to the image's, and the cards that state a pixel's size.
fn move_physical_pixels(cards: &mut Cards, old: &Cards, change: &Move) {
    let (Move { source, factor, .. }, wcs) = (change, Wcs { cards: old, letter: "" });
    if wcs.has_matrix("LTM") || old.has("LTV1") || old.has("LTV2") {
        let shift = [0, 1].map(|axis| wcs.vector("LTV", axis).unwrap_or(0.0));
        for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let element = wcs.element("LTM", source[row], column).unwrap_or(f64::from(source[row] == column));
            cards.set_number(&matrix_key("LTM", row, column, ""), factor[row] * element);
            cards.set_number(&format!("LTV{}", row + 1), change.point(shift, row));
        }
    }
    let [along_x, along_y, along_both] = PIXEL_SIZE_KEYS;
    for (keys, axis) in along_x
        .iter()
        .zip(along_y)
        .flat_map(|(x, y)| [([*x, *y], 0), ([*x, *y], 1)])
        .chain(along_both.iter().map(|key| ([*key; 2], 0)))
    {
        if let Some(size) = old.number(keys[source[axis]]) {
            cards.set_number(keys[axis], size / factor[axis].abs());
        }
    }
}
