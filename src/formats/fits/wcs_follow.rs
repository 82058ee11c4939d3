//! Keeps world coordinates true of pixels that have been moved.

use super::cards::{Cards, is_numbered, keyword};
use super::pixel_cards;
use super::wcs::{AxisKey, MOST_AXES, Wcs};
use crate::formats::FileNotice;
use crate::picture::{Axis, Extent, Placement};

/// A placement in FITS's own pixels: new axis `i` is `factor[i]` times old axis `source[i]`, plus `offset[i]`.
pub struct Move {
    pub source: Vec<usize>,
    pub factor: Vec<f64>,
    offset: Vec<f64>,
}

impl Move {
    /// `axes` has the image's axis for each of the header's. `before` is the extent of the placement's input.
    fn new(placement: Placement, before: Extent, axes: &[Option<Axis>], is_top_down: bool) -> Self {
        let runs_backwards = |axis: Axis| axis == Axis::Y && !is_top_down;
        let count = axes.len();
        let mut change = Self { source: (0..count).collect(), factor: vec![1.0; count], offset: vec![0.0; count] };
        for (index, axis) in axes.iter().enumerate() {
            let Some(axis) = *axis else { continue };
            let source_axis = placement.source_axis(axis);
            let Some(source) = axes.iter().position(|other| *other == Some(source_axis)) else { continue };
            // The middle of FITS's first pixel is at 1, and that of an image's at 0.5.
            let zero = if runs_backwards(source_axis) { before.along(source_axis) as f64 + 0.5 } else { -0.5 };
            let moved = placement.result_coordinate(axis, zero);
            let is_reversed = runs_backwards(source_axis) ^ runs_backwards(axis) ^ placement.is_mirrored(axis);
            change.source[index] = source;
            change.factor[index] = if is_reversed { -placement.scale(axis) } else { placement.scale(axis) };
            change.offset[index] =
                if runs_backwards(axis) { placement.to.along(axis) as f64 + 0.5 - moved } else { moved + 0.5 };
        }
        change
    }

    /// Where a point lands along a new axis, given its place along each old one.
    pub fn point(&self, old: impl Fn(usize) -> f64, axis: usize) -> f64 {
        self.factor[axis] * old(self.source[axis]) + self.offset[axis]
    }

    /// Where along its source a place on a new axis came from.
    pub fn origin_of(&self, place: f64, axis: usize) -> f64 {
        (place - self.offset[axis]) / self.factor[axis]
    }

    pub fn moves(&self, axis: usize) -> bool {
        (self.source[axis], self.factor[axis], self.offset[axis]) != (axis, 1.0, 0.0)
    }

    /// Whether it does more with the axes than turn the page.
    pub fn reslices(&self) -> bool {
        (2..self.source.len()).any(|axis| self.source[axis] != axis)
    }
}

/// `extent` is that of the image which the cards describe.
pub fn follow(
    cards: &mut Cards,
    mut extent: Extent,
    placements: &[Placement],
    axes: &[Option<Axis>],
    is_top_down: bool,
    notices: &mut Vec<FileNotice>,
) {
    for &placement in placements {
        let mut change = Move::new(placement, extent, &axes[..axes.len().min(MOST_AXES)], is_top_down);
        extent = placement.to;
        pixel_cards::follow(cards, &change, notices);
        if change.reslices() {
            if cards.remove(is_sip) {
                remove_sip_from_types(cards);
                FileNotice::DistortionDropped.add_once(notices);
            }
            exchange_axes(cards, &change.source);
            change.source.sort();
        }
        let old = cards.clone();
        for wcs in Wcs::all_in(&old) {
            move_linear_part(cards, &wcs, &change);
        }
        move_sip(cards, &old, &change);
    }
}

/// For a page that has been turned by a free angle.
pub fn remove_page_coordinates(cards: &mut Cards, notices: &mut Vec<FileNotice>) {
    let places_page = |key: &str| AxisKey::parse(key).is_some_and(|key| key.names(0) || key.names(1));
    if cards.remove(|key| places_page(key) || is_sip(key) || pixel_cards::places_pixels(key)) {
        FileNotice::NotCarried("the header's coordinates, which do not hold after rotate".into()).add_once(notices);
    }
}

/// Removes an axis's cards. The later axes move down by one if `closes_gap`.
pub fn remove_axis(cards: &mut Cards, axis: usize, closes_gap: bool) {
    cards.remove(|key| AxisKey::parse(key).is_some_and(|key| key.names(axis)));
    if closes_gap {
        cards.rename(|key| Some(AxisKey::parse(key)?.renumbered(|old| if old > axis { old - 1 } else { old })));
    }
}

/// The world's axes change places along with the pixels', so that a viewer labels each rightly.
fn exchange_axes(cards: &mut Cards, source: &[usize]) {
    let old = cards.clone();
    let wcs = Wcs::main(&old);
    if wcs.vector("CROTA", 1).is_some_and(|angle| angle != 0.0) && !wcs.has_matrix("PC") && !wcs.has_matrix("CD") {
        for (row, column) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            cards.set_number(&wcs.matrix_key("PC", row, column), wcs.turn(row, column));
        }
    }
    cards.remove(|key| is_numbered(key, "CROTA"));
    let new_axis = |old: usize| source.iter().position(|&source| source == old).unwrap_or(old);
    cards.rename(|key| Some(AxisKey::parse(key)?.renumbered(new_axis)));
    if let Some(count) = cards.number("WCSAXES") {
        cards.set("WCSAXES", source.len().max(count as usize));
    }
}

fn move_linear_part(cards: &mut Cards, old: &Wcs, change: &Move) {
    let Move { source, factor, .. } = change;
    // The page's two axes are described together, since either may turn into the other.
    let is_described = |axis: usize| if axis < 2 { old.describes(0) || old.describes(1) } else { old.describes(axis) };
    let page_moves = change.moves(0) || change.moves(1);
    let is_moved = |axis: usize| if axis < 2 { page_moves } else { change.moves(axis) };
    let moved: Vec<usize> = (0..source.len()).filter(|&axis| is_described(axis) && is_moved(axis)).collect();
    let uses_cd = old.has_matrix("CD");
    let uses_steps = !uses_cd || old.has_matrix("PC");
    // CROTA turns the axes after CDELT has scaled them, so it holds under any stretch.
    let only_stretches = moved.iter().all(|&axis| source[axis] == axis && factor[axis] > 0.0);
    let keeps_angle = only_stretches && !old.has_matrix("PC");
    let step_change = |axis: usize| if moved.contains(&axis) { factor[axis].abs() } else { 1.0 };

    for &axis in &moved {
        let reference = change.point(|old_axis| old.vector("CRPIX", old_axis).unwrap_or(0.0), axis);
        cards.set_number(&old.vector_key("CRPIX", axis), reference);
        if uses_steps || old.vector("CDELT", axis).is_some() {
            cards.set_number(&old.vector_key("CDELT", axis), old.step(axis) / step_change(axis));
        }
    }
    let mut set_element = |stem: &str, row: usize, column: usize, value: f64, default: f64| {
        if value != default || old.element(stem, row, column).is_some() {
            cards.set_number(&old.matrix_key(stem, row, column), value);
        }
    };
    for row in 0..MOST_AXES {
        for column in 0..source.len() {
            let (from, factor) = if moved.contains(&column) { (source[column], factor[column]) } else { (column, 1.0) };
            if uses_cd {
                set_element("CD", row, column, old.element("CD", row, from).unwrap_or(0.0) / factor, 0.0);
            }
            if uses_steps && !keeps_angle {
                set_element(
                    "PC",
                    row,
                    column,
                    old.turn(row, from) * (step_change(row) / factor),
                    f64::from(row == column),
                );
            }
        }
    }
    if old.letter.is_empty() && !only_stretches {
        cards.remove(|key| is_numbered(key, "CROTA"));
    }
}

fn is_sip(key: &str) -> bool {
    let Some((name, rest)) = key.split_once('_') else { return false };
    ["A", "B", "AP", "BP"].contains(&name)
        && (rest == "ORDER" || rest.starts_with(|letter: char| letter.is_ascii_digit()))
}

fn remove_sip_from_types(cards: &mut Cards) {
    for key in ["CTYPE1", "CTYPE2"] {
        if let Some(kind) = cards.text(key).as_deref().and_then(|kind| kind.strip_suffix("-SIP")) {
            cards.set_text(key, kind);
        }
    }
}

/// SIP adds a polynomial in the offsets from CRPIX to each of them: A and B forwards, AP and BP back.
fn move_sip(cards: &mut Cards, old: &Cards, change: &Move) {
    let source = [change.source[0], change.source[1]];
    let factor = &change.factor;
    for names in [["A", "B"], ["AP", "BP"]] {
        let term = |key: &str| {
            let [name, p, q] = key.split('_').collect::<Vec<_>>()[..] else { return None };
            Some((names.iter().position(|known| *known == name)?, [p.parse::<i32>().ok()?, q.parse().ok()?]))
        };
        if source != [0, 1] {
            cards.remove(|key| term(key).is_some());
        }
        for key in old.0.iter().map(|card| keyword(card)) {
            let Some((old_axis, powers)) = term(key) else { continue };
            let Some(value) = old.number(key) else { continue };
            let axis = source[old_axis];
            let [p, q] = source.map(|axis| powers[axis]);
            let moved = value * factor[axis] / (factor[0].powi(p) * factor[1].powi(q));
            cards.set_number(&format!("{}_{p}_{q}", names[axis]), moved);
        }
        for axis in 0..2 {
            if let Some(order) = old.number(&format!("{}_ORDER", names[source[axis]])) {
                cards.set(&format!("{}_ORDER", names[axis]), order);
            }
        }
    }
}
