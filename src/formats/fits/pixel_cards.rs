//! Cards outside the standard's world coordinates that count or measure a page's pixels.

use super::bayer;
use super::cards::{Cards, is_numbered};
use super::wcs::Wcs;
use super::wcs_follow::Move;
use crate::formats::FileNotice;

/// Sizes of a pixel that cameras and observatories add, along x and along y.
const SIZE_KEYS: [[&str; 2]; 4] =
    [["XPIXSZ", "YPIXSZ"], ["PIXSIZE1", "PIXSIZE2"], ["SECPIX1", "SECPIX2"], ["PIXSCAL1", "PIXSCAL2"]];
/// Sizes that hold along both axes.
const SCALE_KEYS: &[&str] = &["PIXSCALE", "PIXSCAL", "PIXSCL", "PIXELSCL", "SECPIX", "IMSCALE", "D001SCAL"];
const AREA_KEYS: &[&str] = &["PIXAR_SR", "PIXAR_A2", "PIXAREA"];
/// Plate solutions, and regions given in pixels.
const UNMOVABLE_KEYS: &[&str] = &[
    "AMDX", "AMDY", "PPO", "PLTRAH", "PLTDECD", "XPIXELSZ", "YPIXELSZ", "CNPIX", "DATASEC", "TRIMSEC", "BIASSEC",
    "CCDSEC", "AMPSEC", "A_DMAX", "B_DMAX",
];

pub fn follow(cards: &mut Cards, change: &Move, notices: &mut Vec<FileNotice>) {
    if !change.moves(0) && !change.moves(1) {
        return;
    }
    bayer::follow(cards, change, notices);
    let mut lost = cards.remove(|key| UNMOVABLE_KEYS.iter().any(|stem| is_numbered(key, stem)));
    if change.reslices() {
        let is_size = |key: &str| {
            SIZE_KEYS.as_flattened().contains(&key) || SCALE_KEYS.contains(&key) || AREA_KEYS.contains(&key)
        };
        lost |= cards.remove(|key| is_size(key) || key.starts_with("LTM") || key.starts_with("LTV"));
    } else {
        // One number cannot give the size of a pixel that is no longer square.
        if (change.factor[0].abs() / change.factor[1].abs() - 1.0).abs() > 0.01 {
            lost |= cards.remove(|key| SCALE_KEYS.contains(&key));
        }
        let old = cards.clone();
        move_physical_pixels(cards, &old, change);
        move_sizes(cards, &old, change);
    }
    if lost {
        FileNotice::PixelCardsDropped.add_once(notices);
    }
}

pub fn places_pixels(key: &str) -> bool {
    UNMOVABLE_KEYS.iter().any(|stem| is_numbered(key, stem)) || key.starts_with("LTM") || key.starts_with("LTV")
}

/// IRAF's map from the detector's pixels to the image's.
fn move_physical_pixels(cards: &mut Cards, old: &Cards, change: &Move) {
    if !["LTM1_1", "LTM1_2", "LTM2_1", "LTM2_2", "LTV1", "LTV2"].iter().any(|key| old.has(key)) {
        return;
    }
    let wcs = Wcs::main(old);
    for row in 0..2 {
        let source = change.source[row];
        for column in 0..2 {
            let element = wcs.element("LTM", source, column).unwrap_or(f64::from(source == column));
            cards.set_number(&wcs.matrix_key("LTM", row, column), change.factor[row] * element);
        }
        cards.set_number(&wcs.vector_key("LTV", row), change.point(|axis| wcs.vector("LTV", axis).unwrap_or(0.0), row));
    }
}

fn move_sizes(cards: &mut Cards, old: &Cards, change: &Move) {
    for keys in SIZE_KEYS {
        for axis in 0..2 {
            if let Some(size) = old.number(keys[change.source[axis]]) {
                cards.set_number(keys[axis], size / change.factor[axis].abs());
            }
        }
    }
    for key in AREA_KEYS {
        if let Some(area) = old.number(key) {
            cards.set_number(key, area / (change.factor[0] * change.factor[1]).abs());
        }
    }
    for key in SCALE_KEYS {
        if let Some(size) = old.number(key) {
            cards.set_number(key, size / change.factor[0].abs());
        }
    }
}
