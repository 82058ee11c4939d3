//! Each preset, judged as its users would judge it.

use std::sync::Arc;

use greyscope::engine::Report;
use greyscope::picture::Plane;
use greyscope::picture::SampleType::{F32, U8, U16};

use crate::scenes::*;
use crate::support::*;

fn apply(name: &str, input: &Arc<Plane>) -> (Arc<Plane>, Report) {
    compute(&Sandbox::pocl().engine(), input, &preset(name), &on_device("pocl:0"))
}

#[test]
fn fluorescence_keeps_spots_and_removes_the_rest() {
    let light = |x: f64, y: f64| 100.0 + 1500.0 * spots(x, y, 1.2);
    let image = scene(120, U16, |x, y, random| 500.0 + 2.0 * photons(light(x, y), random));
    let result = apply("fluorescence", &with_pixels(&image, &[(24, 24), (72, 48)], |_| 9000.0)).0;
    let empty = square(&result, 40, 40, 16);
    // The noise was 20, on a background of 700.
    assert!(mean(&empty) < 40.0 && deviation(&empty) < 5.0, "{} +- {}", mean(&empty), deviation(&empty));
    assert!(greatest(&empty) < 50.0 && result.value(144, 96) < 50.0, "a hot pixel stayed");
    for corner in [4, 28, 52, 76] {
        let before = square(&image, corner, corner, 16);
        let after = square(&result, 2 * corner, 2 * corner, 32);
        // As in photometry, what is left of the background is measured in a frame around the spot.
        let framed = square(&result, 2 * corner - 6, 2 * corner - 6, 44);
        let level = (framed.iter().sum::<f64>() - after.iter().sum::<f64>()) / (framed.len() - after.len()) as f64;
        assert_near(greatest(&after) - level, greatest(&before) - 700.0, 0.1, "a peak");
        assert_near(mean(&after) - level, mean(&before) - 700.0, 0.05, "a spot's flux");
    }
}

#[test]
fn deep_sky_tightens_stars_without_rings_and_keeps_their_flux() {
    for sigma in [0.9, 1.5] {
        let sky = |x: f64| 370.0 + 0.01 * x;
        let image = scene(96, F32, |x, y, random| sky(x) + 3000.0 * spots(x, y, sigma) + 1.5 * normal(random));
        // Each pixel's flux is shared among four.
        let result = Arc::new(apply("deep-sky", &image).0.mapped(F32, |value| 4.0 * value).unwrap());
        assert!(least(&values(&result)) >= least(&values(&image)), "there is a ring at sigma {sigma}");
        for corner in [2, 26, 50] {
            let level = sky(corner as f64 + 10.0);
            let before = square(&image, corner, corner, 20);
            let after = square(&result, 2 * corner, 2 * corner, 40);
            assert_near(mean(&after) - level, mean(&before) - level, 0.01, "a star's flux");
            assert!(greatest(&after) - level > 1.3 * (greatest(&before) - level));
        }
    }
}

/// From 0 to 1: lines of letters like an E and an H in turn, with strokes of 1.5 pixels.
fn ink(x: f64, y: f64) -> f64 {
    let across = x.rem_euclid(16.0);
    let down = y.rem_euclid(14.0);
    let is_stem = [0.0, 8.0, 12.5].iter().any(|left| (0.0..1.5).contains(&(across - left)));
    let is_arm = across < 6.0 && down % 3.75 < 1.5 || (8.0..14.0).contains(&across) && (3.75..5.25).contains(&down);
    f64::from((20.0..172.0).contains(&x) && (28.0..168.0).contains(&y) && down < 9.0 && (is_stem || is_arm))
}

/// The share of a square around this place that is ink, on a page that is turned clockwise.
fn coverage(x: f64, y: f64, side: f64, degrees: f64) -> f64 {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let mut sum = 0.0;
    for index in 0..16 {
        let dx = x - 95.5 + side * (f64::from(index % 4) - 1.5) / 4.0;
        let dy = y - 95.5 + side * (f64::from(index / 4) - 1.5) / 4.0;
        sum += ink(95.5 + cosine * dx + sine * dy, 95.5 - sine * dx + cosine * dy);
    }
    sum / 16.0
}

#[test]
fn scan_levels_small_print_and_lifts_it_out_of_a_shadow() {
    for degrees in [0.0, 3.3, -7.0] {
        let light = |x: f64, y: f64| 1.0 - 0.6 / (1.0 + ((130.0 - x - 0.3 * y) / 12.0).exp());
        let page = scene(192, U8, |x, y, random| {
            (230.0 - 190.0 * coverage(x, y, 1.0, degrees)) * light(x, y) + 3.0 * normal(random)
        });
        let (result, report) = apply("scan", &page);
        assert!((report.chosen[0].value + degrees).abs() < 0.15, "{} for {degrees}", report.chosen[0]);
        let mut wrong = 0;
        let mut inked = 0;
        for (index, value) in values(&result).into_iter().enumerate() {
            // Pixels at the edge of a stroke may fall either way.
            let truth = coverage((index % 384) as f64 / 2.0 - 0.25, (index / 384) as f64 / 2.0 - 0.25, 1.0, 0.0);
            inked += usize::from(truth == 1.0);
            wrong += usize::from(truth == 1.0 && value > 150.0 || truth == 0.0 && value < 100.0);
        }
        assert!(wrong * 50 < inked, "{wrong} pixels are wrong, for {inked} of ink at {degrees} degrees");
    }
}

#[test]
fn radiograph_steepens_edges_and_keeps_the_values_of_tissues() {
    let bone = |x: f64| 1.0 / (1.0 + ((48.0 - x) / 1.2).exp());
    let image = scene(96, U16, |x, _, random| 1000.0 + 1500.0 * bone(x) + 10.0 * normal(random));
    let (result, report) = apply("radiograph", &image);
    for x in [0, 64] {
        assert_near(mean(&square(&result, x, 0, 32)), mean(&square(&image, x, 0, 32)), 0.001, "a tissue");
        assert!(deviation(&square(&result, x, 0, 32)) < 16.0);
    }
    let slope = |plane: &Plane| plane.value(49, 50) - plane.value(47, 50);
    assert!(slope(&result) > 1.1 * slope(&image) && report.notices().is_empty());
    let column = |x: usize| mean(&(0..96).map(|y| result.value(x, y)).collect::<Vec<_>>());
    let halo = 1000.0 - least(&(32..48).map(column).collect::<Vec<_>>());
    assert!(halo < 0.015 * 1500.0, "the halo beside the bone is {halo} deep");
}
