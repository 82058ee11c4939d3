//! What the steps' defaults do to the things that users measure: flux, peaks, noise and totals.

use std::sync::Arc;

use greyscope::engine::{Notice, Options};
use greyscope::picture::SampleType::{F32, U8, U16};
use greyscope::picture::{Calibration, Metadata, Noise, Plane, Reducer, Swatch};

use crate::scenes::*;
use crate::support::*;

fn by_definition(input: &Arc<Plane>, steps: &str) -> Arc<Plane> {
    reference(input, steps, None).0
}

#[test]
fn remove_outliers_keeps_spots_and_removes_hot_pixels() {
    let places: Vec<(usize, usize)> = (0..36).map(|index| (24 * (index % 6) + 3, 24 * (index / 6) + 2)).collect();
    for (sigma, peak) in [(0.8, 60.0), (0.8, 30000.0), (1.0, 5000.0)] {
        let stars = scene(144, U16, |x, y, random| 400.0 + photons(100.0 + peak * spots(x, y, sigma), random));
        let hot = with_pixels(&stars, &[&places[..], &[(4, 2)]].concat(), |value| value + 250.0);
        let (cleaned, report) = reference(&with_pixels(&hot, &[(48, 25)], |_| 0.0), "remove-outliers", None);
        for &(x, y) in &places {
            assert!(cleaned.value(x, y) < 540.0, "the hot pixel at {x}, {y} stayed");
            assert_eq!(square(&cleaned, x + 5, y + 6, 10), square(&stars, x + 5, y + 6, 10), "sigma {sigma}, {peak}");
        }
        assert!(cleaned.value(48, 25) > 470.0);
        assert_eq!(sentences(&report), ["38 pixels were replaced by remove-outliers."]);
    }
}

#[test]
fn remove_outliers_leaves_sparse_counts_alone() {
    for mean in [0.005, 0.05, 0.3] {
        let counts = scene(128, U16, |_, _, random| photons(mean, random));
        assert_within(&by_definition(&counts, "remove-outliers"), &counts, 0.0, &format!("{mean} counts"));
    }
}

#[test]
fn remove_outliers_leaves_fine_texture_beside_a_calm_sky() {
    let meadow = scene(128, U8, |_, y, random| 128.0 + normal(random) * if y < 64.0 { 1.0 } else { 20.0 });
    let cleaned = by_definition(&meadow, "remove-outliers");
    let changed = values(&meadow).iter().zip(values(&cleaned)).filter(|(before, after)| *before != after).count();
    assert!(changed < 40, "{changed} pixels changed");
}

#[test]
fn a_replaced_pixel_is_counted_once_however_the_work_is_cut() {
    let sandbox = Sandbox::pocl();
    let places: Vec<(usize, usize)> = (1..200).map(|y| (y * 37 % 190 + 5, y)).collect();
    let sky = scene(202, U16, |_, _, random| photons(100.0, random));
    let hot = with_pixels(&sky, &places, |value| value + 1000.0);
    let options = Options { memory: Some(96 << 10), output_type: Some(F32), ..on_device("pocl:0") };
    for steps in ["remove-outliers", "remove-outliers gaussian:sigma=3", "remove-outliers levels"] {
        let report = compute(&sandbox.engine(), &hot, steps, &options).1;
        assert_eq!(report.notices(), [Notice::Replaced { count: 199 }], "{steps}");
    }
}

#[test]
fn the_noise_model_finds_gain_offset_and_shared_noise() {
    let model = |image: &Plane| Noise::of(&Swatch::of_plane(image)).model().unwrap();
    let camera = scene(256, U16, |x, y, random| 500.0 + 4.0 * photons(10.0 + 400.0 * cells(x, y), random));
    for mean in [10.0, 300.0] {
        assert_near(model(&camera).deviation_at(500.0 + 4.0 * mean), 4.0 * mean.sqrt(), 0.15, "a camera");
    }
    let sparse = scene(256, U16, |_, _, random| photons(0.3, random));
    assert_near(model(&sparse).gain, 1.0, 0.2, "sparse counts");

    let white = scene(256, F32, |x, y, random| 1000.0 * cells(x, y) + 50.0 * normal(random));
    assert_eq!(model(&white).gain, 0.0);
    assert_near(model(&white).deviation, 50.0, 0.1, "white noise");
    let shared = by_definition(&scene(256, F32, |_, _, random| normal(random)), "gaussian:sigma=0.7");
    assert_near(model(&shared).deviation, deviation(&values(&shared)), 0.15, "shared noise");
}

#[test]
fn denoising_follows_photon_noise_and_keeps_the_light() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    // A confocal counts a few photons with no offset. A widefield camera has many, an offset and noise of its own.
    for (offset, gain, dark, bright, read_noise) in [(0.0, 8.0, 0.3, 15.0, 0.0), (100.0, 0.5, 20.0, 300.0, 1.5)] {
        let light = |x: f64, y: f64| dark + bright * cells(x, y);
        let truth = values(&scene(192, F32, |x, y, _| offset + gain * light(x, y)));
        let noisy =
            scene(192, F32, |x, y, random| offset + gain * photons(light(x, y), random) + read_noise * normal(random));
        for (step, least_decibels) in [("nl-means", 6.0), ("bilateral", 4.0)] {
            let result = values(&compute(&engine, &noisy, step, &on_device("pocl:0")).0);
            let decibels = 20.0 * (distance(&values(&noisy), &truth) / distance(&result, &truth)).log10();
            assert!(decibels > least_decibels, "{step} gains {decibels} dB with a gain of {gain}");
            assert_near(mean(&result) - offset, mean(&values(&noisy)) - offset, 0.01, step);
        }
    }
}

#[test]
fn a_flat_border_changes_nothing_inside() {
    let image = scene(64, F32, |x, y, random| 1000.0 + 400.0 * cells(x, y) + 50.0 * normal(random));
    let image = with_pixels(&image, &[(30, 30)], |value| value + 900.0);
    for step in ["nl-means:search=2", "bilateral", "remove-outliers", "threshold", "levels", "clahe:tiles=2"] {
        let expected = square(&by_definition(&image, step), 12, 12, 40);
        assert!(step == "clahe:tiles=2" || expected != square(&image, 12, 12, 40), "{step} did nothing");
        for (width, value) in [(1, 0.0), (21, 0.0), (21, 9999.0), (64, f64::NAN)] {
            let result = by_definition(&padded(&image, width, value), step);
            assert_eq!(square(&result, width + 12, width + 12, 40), expected, "{step} within {width} of {value}");
        }
    }
}

#[test]
fn the_outside_of_a_round_field_moves_no_statistic() {
    let field = scene(192, U16, |x, y, random| match (x - 96.0).hypot(y - 96.0) < 90.0 {
        true => 1000.0 + 400.0 * cells(x, y) + 20.0 * normal(random),
        false => 0.0,
    });
    let chosen = |step: &str| reference(&field, step, None).1.chosen[0].value;
    assert_near(chosen("threshold"), 1160.0, 0.03, "Otsu's level");
    assert_near(chosen("levels"), 940.0, 0.02, "the black level");
    assert_near(chosen("bilateral:sigma=0.5"), 2.5 * 20.0, 0.15, "the range");
}

#[test]
fn an_extreme_pixel_changes_no_other() {
    for (sample_type, extreme) in [(F32, 1e9), (F32, -1e9), (U16, 65535.0)] {
        let image = scene(96, sample_type, |x, y, random| 100.0 + 100.0 * cells(x, y) + 5.0 * normal(random));
        let spoiled = with_pixels(&image, &[(3, 3)], |_| extreme);
        let steps = ["clahe:tiles=4", "threshold", "levels", "bilateral", "invert"];
        // Integers are inverted between their true ends, or the extreme pixel would be clipped.
        for step in steps.into_iter().filter(|&step| sample_type == F32 || step != "invert") {
            let [expected, found] = [&image, &spoiled].map(|input| square(&by_definition(input, step), 40, 40, 56));
            assert!(distance(&found, &expected) < 0.005 * deviation(&expected), "{step} with {extreme}");
        }
    }
}

#[test]
fn a_value_maps_alike_on_every_page() {
    let sandbox = Sandbox::new();
    let pages = [1000.0, 4000.0, 500.0].map(|top| plane(3, U16, &[100.0, 500.0, top]));
    sandbox.save_pages("pages.tif", &pages.each_ref().map(|page| &**page), &Metadata::default());
    let middle = |page: &Page| page.plane.value(1, 0);
    for (step, expected) in [("invert", 3600.0), ("threshold:level=300", 255.0), ("threshold", 0.0), ("levels", 6722.0)]
    {
        sandbox.run(&format!("run pages.tif -o out.tif --overwrite --step {step}")).succeeded();
        assert_eq!(sandbox.load_pages("out.tif").iter().map(middle).collect::<Vec<_>>(), [expected; 3], "{step}");
    }
    let stretched = by_definition(&plane(2, U16, &[100.0, 130.0]), "levels:black=0,white=4095");
    assert_eq!(values(&stretched), [1600.0, 2080.0]);

    for format in ["png", "jpg"] {
        let flat_pages = [(500.0, 1000.0), (500.0, 4000.0)]
            .map(|(left, right)| scene(32, F32, |x, y, _| if x >= 16.0 { right } else { left * f64::from(y < 16.0) }));
        sandbox.save_pages("floats.tif", &flat_pages.each_ref().map(|page| &**page), &Metadata::default());
        sandbox.run(&format!("run floats.tif -o page.{format}")).succeeded();
        let names = sandbox.files_in("").into_iter().filter(|name| name.ends_with(format));
        let found: Vec<f64> = names.map(|name| sandbox.load(&name).plane.value(4, 4)).collect();
        assert!(found.len() == 2 && found[0] == found[1] && found[0] > 0.0, "{format}: {found:?}");
    }
}

#[test]
fn a_blank_page_has_no_foreground() {
    let blanks = [
        scene(128, U16, |_, _, random| 1000.0 + 50.0 * normal(random)),
        scene(128, U8, |_, _, random| 10.0 + 0.7 * normal(random)),
        scene(128, U16, |_, _, random| photons(3.0, random)),
        scene(128, U16, |_, _, random| photons(0.3, random)),
        scene(128, U16, |_, _, _| 7.0),
    ];
    for (index, blank) in blanks.iter().enumerate() {
        for steps in ["threshold", "gaussian threshold"] {
            let share = mean(&values(&by_definition(blank, steps))) / 255.0;
            assert!(share < 0.001, "{steps} finds {share} of blank {index}");
        }
    }
    let one_spot = scene(256, U16, |x, y, random| photons(100.0 + 150.0 * spot(x - 40.0, y - 40.0, 1.5), random));
    let mask = by_definition(&one_spot, "threshold");
    assert!(mask.value(40, 40) == 255.0 && mask.summary().sum / 255.0 < 30.0);
    let dim_cells = scene(96, U16, |x, y, random| photons(0.3 + 3.0 * cells(x, y), random));
    assert!(mean(&values(&by_definition(&dim_cells, "threshold"))) > 0.1 * 255.0, "a noisy image is not blank");
    let drawn = scene(64, U8, |x, y, _| 200.0 * f64::from((x - 32.0).hypot(y - 32.0) < 10.0));
    assert_eq!(by_definition(&drawn, "threshold").summary().sum / 255.0, drawn.summary().sum / 200.0);
}

#[test]
fn clahe_after_a_blur_is_as_from_two_runs() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    for sample_type in [U8, U16] {
        let quiet = scene(128, sample_type, |_, _, random| 128.0 + 2.0 * normal(random));
        let run = |input: &Arc<Plane>, steps: &str| compute(&engine, input, steps, &on_device("pocl:0")).0;
        let in_two = run(&run(&quiet, "gaussian"), "clahe");
        assert_within(&run(&quiet, "gaussian clahe"), &in_two, 0.0, "in one run");
    }
    // A limit of 2 steepens by at most 3, in floats as well.
    let floats = scene(128, F32, |x, _, random| 1000.0 * f64::from(x > 100.0) + 10.0 * normal(random));
    assert!(deviation(&square(&by_definition(&floats, "clahe"), 0, 0, 64)) < 33.0);
}

#[test]
fn clahe_keeps_its_limit_where_bins_outnumber_pixels() {
    let deep = scene(128, U16, |x, _, random| 2000.0 + 20000.0 * f64::from(x > 100.0) + 100.0 * normal(random));
    let steepening = deviation(&square(&by_definition(&deep, "clahe"), 0, 0, 64)) / 100.0;
    assert!((2.0..3.2).contains(&steepening), "the noise grew {steepening} times");
}

#[test]
fn averaging_keeps_the_total_of_low_counts() {
    let sandbox = Sandbox::new();
    let run = |arguments: &str| {
        let ran = sandbox.run(&format!("run in.tif -o out.tif --overwrite {arguments}")).succeeded();
        (sandbox.load("out.tif").plane, ran.stderr.contains("The result is f32"))
    };
    let sparse = scene(96, U16, |_, _, random| photons(0.3, random));
    sandbox.save("in.tif", &sparse);
    for step in ["gaussian:sigma=3", "box", "bin", "scale-up2", "resize", "resize:scale=0.25", "bilateral"] {
        let (result, has_notice) = run(&format!("--step {step}"));
        assert!(has_notice && result.sample_type() == F32, "{step}");
        assert_near(result.summary().mean(), sparse.summary().mean(), 0.01, step);
    }
    assert_near(run("--step resize:conserve=true").0.summary().sum, sparse.summary().sum, 0.01, "conserved");
    assert_eq!(run("--step gaussian --type u16").0.sample_type(), U16);
    assert_eq!(run("--step gaussian --step levels").0.sample_type(), U16);

    // A wide blur leaves every pixel near 5.3, while a narrow one leaves enough noise to round fairly.
    for (mean, step, expected) in [(5.3, "gaussian:sigma=4", F32), (5.3, "box", U16), (200.3, "gaussian:sigma=4", U16)]
    {
        let counts = scene(96, U16, |_, _, random| photons(mean, random));
        sandbox.save("in.tif", &counts);
        let result = run(&format!("--step {step}")).0;
        assert_eq!(result.sample_type(), expected, "{step} on {mean}");
        assert_near(result.summary().sum, counts.summary().sum, 0.01, step);
    }
}

#[test]
fn deconvolving_still_sharpens_dark_lines() {
    let print = scene(64, F32, |x, y, _| if x % 9.0 < 2.0 && y % 16.0 < 11.0 { 40.0 } else { 200.0 });
    let blurred = by_definition(&print, "gaussian");
    let error = |image: &Plane| distance(&values(image), &values(&print));
    assert!(error(&by_definition(&blurred, "deconvolve")) < 0.85 * error(&blurred));
}

#[test]
fn flatten_and_a_windowed_threshold_see_through_uneven_light() {
    let light = |x: f64| 0.4 + 0.6 * x / 192.0;
    let is_thing = |x: f64, y: f64| x % 16.0 < 4.0 && y % 16.0 < 6.0;
    for (ground, thing) in [(2000.0, 600.0), (1000.0, 2000.0)] {
        let level = |x: f64, y: f64| if is_thing(x, y) { thing } else { ground };
        let image = scene(192, U16, |x, y, random| level(x, y) * light(x) + 10.0 * normal(random));
        let flat = by_definition(&image, "flatten:radius=12");
        let [left, right] = [22, 166].map(|x| mean(&square(&flat, x, 88, 6)));
        assert_near(left, right, 0.03, "the two sides");
        assert_near(left, ground * light(96.0), 0.1, "the typical level");

        let expected = scene(192, U8, |x, y, _| 255.0 * f64::from(level(x, y) == ground.max(thing)));
        assert_within(&by_definition(&image, "threshold:window=31"), &expected, 0.0, "the mask");
    }
}

#[test]
fn a_free_angle_moves_values_and_holes_and_keeps_what_is_true() {
    let slope = scene(41, F32, |x, y, _| if (x, y) == (30.0, 20.0) { f64::NAN } else { x + 100.0 * y });
    for degrees in [30.0_f64, 100.0, -170.0] {
        let turned = by_definition(&slope, &format!("rotate:degrees={degrees}"));
        let (sine, cosine) = degrees.to_radians().sin_cos();
        assert!((turned.value(20, 14) - (20.0 - 6.0 * sine + 100.0 * (20.0 - 6.0 * cosine))).abs() < 0.01);
        assert!(turned.value((20.5 + 10.0 * cosine) as usize, (20.5 + 10.0 * sine) as usize).is_nan());
        assert!(turned.value(0, 0).is_nan() && square(&turned, 7, 7, 27).iter().filter(|v| v.is_nan()).count() <= 2);
    }

    let sandbox = Sandbox::new();
    for (height, is_kept) in [(0.5, true), (2.0, false)] {
        let calibration = Calibration::new(0.5, height, "um");
        sandbox.save_pages("in.tif", &[&slope], &Metadata { calibration: calibration.clone(), ..Metadata::default() });
        let ran = sandbox.run("run in.tif -o out.tif --overwrite --step rotate:degrees=30").succeeded();
        assert_eq!(sandbox.load("out.tif").metadata.calibration, calibration.filter(|_| is_kept));
        assert_eq!(ran.stderr.contains("has no pixel size"), !is_kept);
    }
    let cards =
        "SIMPLE=T; BITPIX=8; NAXIS=2; NAXIS1=8; NAXIS2=8; CTYPE1='RA---TAN'; CTYPE2='DEC--TAN'; CRPIX1=2; CRPIX2=2";
    sandbox.write("sky.fits", crate::fixtures::fits(cards, &[200; 64]));
    let ran = sandbox.run("run sky.fits -o out.fits --step rotate:degrees=30").succeeded();
    assert!(ran.stderr.contains("do not hold after rotate") && ran.stderr.contains("missing"), "{}", ran.stderr);
    assert!(!sandbox.load("out.fits").metadata.fits.unwrap().cards.iter().any(|card| card.contains("-TAN")));
}
