//! Small stacks with answers worked out from the definitions, which test the references themselves.

use std::sync::Arc;

use greyscope::engine::{Control, describe_result};
use greyscope::error::Error;
use greyscope::picture::SampleType::{F32, U8, U16};
use greyscope::picture::{Axis, Calibration, Channel, Info};
use greyscope::source::{MemoryImage, Source};

use crate::support::*;

const NAN: f64 = f64::NAN;

#[track_caller]
fn check(steps: &str, shape: [usize; 5], input: &[f64], expected: &[f64]) {
    let got = values(reference_of_stack(&stack(shape, F32, input), steps).plane());
    let agree = |(got, expected): (&f64, &f64)| (got - expected).abs() < 1e-3 || got.is_nan() && expected.is_nan();
    assert!(got.len() == expected.len() && got.iter().zip(expected).all(agree), "{steps}: {got:?}, not {expected:?}");
}

/// One pixel on each slice.
#[track_caller]
fn check_along_z(steps: &str, input: &[f64], expected: &[f64]) {
    check(steps, [1, 1, input.len(), 1, 1], input, expected);
}

#[test]
fn filters_reach_along_slices_or_frames_and_never_across_channels() {
    let line = [5., 5., 9., 5., 1., 5.];
    check_along_z("erode:z=1", &line, &[5., 5., 5., 1., 1., 1.]);
    check_along_z("close:radius=0,z=1", &line, &[5., 5., 9., 5., 5., 5.]);
    check_along_z("median:z=1", &[1., 9., 2., 7.], &[1., 2., 7., 7.]);
    check_along_z("gaussian:sigma=0,z=1", &[0., 1000.], &[300.5283, 699.4717]);
    // Two frames of two channels of two slices.
    let image = [0., 3., 30., 60., 9., 12., 90., 0.];
    check("box:z=1", [2, 2, 2, 1, 1], &image, &[1., 2., 40., 50., 10., 11., 60., 30.]);
    check("box:t=1", [2, 2, 2, 1, 1], &image, &[3., 6., 50., 40., 6., 9., 70., 20.]);
}

#[test]
fn a_disk_becomes_an_ellipsoid() {
    let mut impulse = [0.0; 5 * 5];
    impulse[12] = 1.0;
    // One slice from the middle, the radius of 2 has shrunk to the root of 3.
    let expected = [[0., 0., 1., 0., 0.], [0., 1., 1., 1., 0.], [1.; 5], [0., 1., 1., 1., 0.], [0., 0., 1., 0., 0.]];
    check("dilate:radius=2,z=2,shape=disk", [1, 1, 5, 1, 5], &impulse, expected.as_flattened());
}

#[test]
fn projections_leave_out_missing_values() {
    let line = [4., NAN, 1., 10., f64::INFINITY, 5.];
    for (method, expected) in [("max", 10.), ("min", 1.), ("sum", 20.), ("mean", 5.), ("median", 4.5), ("std", 3.7417)]
    {
        check_along_z(&format!("project:method={method}"), &line, &[expected]);
        check_along_z(&format!("project:method={method}"), &[NAN, NAN], &[NAN]);
    }
    // A step before it leaves the hole where it was, so the other slice decides.
    check("gaussian:sigma=0.1 project:method=mean", [1, 1, 2, 1, 2], &[2., NAN, 4., 8.], &[3., 8.]);
    check("project:axis=c", [1, 2, 2, 1, 1], &[1., 8., 5., 2.], &[5., 8.]);
    check("project", [2, 1, 1, 1, 1], &[1., 8.], &[8.]);
}

#[test]
fn a_clipped_mean_drops_outliers_and_keeps_sparse_counts() {
    // The median is 11 and its deviation 1, so the limit is 4.4.
    check_along_z("project:method=clipped-mean", &[10., 11., 12., 9., 15., 16., 11.], &[11.3333]);
    check_along_z("project:method=clipped-mean", &[0.5, 0.5, 0.5, 0.75], &[0.5]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut count = || (0..300).filter(|_| random.f64() < 0.001).count() as f64;
    let mut counts: Vec<f64> = (0..20 * 900).map(|_| count()).collect();
    let mean = counts.iter().sum::<f64>() / counts.len() as f64;
    counts[77] = 60000.0;
    let combined = reference_of_stack(&stack([1, 1, 20, 30, 30], U16, &counts), "project:method=clipped-mean");
    assert!((combined.plane().summary().mean() / mean - 1.0).abs() < 0.005);
}

#[test]
fn focus_takes_each_place_from_its_sharpest_slice() {
    let sharp = |x: usize, y: usize| if (x / 3 + y / 3).is_multiple_of(2) { 200.0 } else { 20.0 };
    let slice = |is_sharp: fn(usize) -> bool| {
        (0..80 * 20).map(move |at| if is_sharp(at % 80) { sharp(at % 80, at / 80) } else { 110.0 })
    };
    let pixels: Vec<f64> = slice(|x| x < 40).chain(slice(|x| x >= 40)).collect();
    let merged = reference_of_stack(&stack([1, 1, 2, 20, 80], U8, &pixels), "project:method=focus");
    for x in (0..36).chain(44..80) {
        assert_eq!(merged.plane().value(x, 9), sharp(x, 9), "{x}");
    }
}

#[test]
fn pages_are_selected_resliced_resized_and_binned() {
    let volume: Vec<f64> = (0..12).map(f64::from).collect();
    let shape = [1, 1, 2, 2, 3];
    check("select:z=2", shape, &volume, &volume[6..]);
    check("select:t=2..3,c=1", [3, 2, 1, 1, 2], &volume, &[4., 5., 8., 9.]);
    check("reslice", shape, &volume, &[0., 1., 2., 6., 7., 8., 3., 4., 5., 9., 10., 11.]);
    check("reslice:from=left", shape, &volume, &[0., 3., 6., 9., 1., 4., 7., 10., 2., 5., 8., 11.]);
    check("bin", shape, &volume, &[2., 8.]);
    check("bin:method=sum", shape, &volume, &[8., 32.]);
    check_along_z("resize:z=2,filter=bilinear", &[0., 8.], &[0., 2., 6., 8.]);
    check_along_z("resize:z=2,filter=nearest,conserve=true", &[0., 8.], &[0., 0., 4., 4.]);
}

#[test]
fn missing_pixels_follow_every_stack_step_and_do_not_spread() {
    check_along_z("gaussian:z=2", &[7., NAN, 7., 7.], &[7., NAN, 7., 7.]);
    // The hole is nearer to the next slice than to the bright pixel of its own.
    check("dilate:radius=0,z=1", [1, 1, 2, 1, 3], &[NAN, NAN, 90., 1., 2., 3.], &[NAN, NAN, 90., 1., 90., 90.]);
    check_along_z("resize:z=2,filter=nearest", &[NAN, 3.], &[NAN, NAN, 3., 3.]);
    check("reslice", [1, 1, 2, 2, 1], &[1., NAN, 3., 4.], &[1., 3., NAN, 4.]);
    check_along_z("select:z=2..3 arithmetic:op=multiply,with=2", &[1., NAN, 3.], &[NAN, 6.]);
}

#[test]
fn arithmetic_takes_one_page_for_all_or_one_for_each() {
    let sandbox = Sandbox::new();
    sandbox.save("flat.tif", &plane(3, F32, &[2., 0., NAN]));
    sandbox.save_pages("dark.tif", &[&plane(1, U8, &[1.]), &plane(1, U8, &[5.])], &Default::default());
    let with = |op: &str, name: &str| format!("arithmetic:op={op},with={}", sandbox.path(name).display());
    check(&with("divide", "flat.tif"), [1, 1, 2, 1, 3], &[8., 8., 8., NAN, 6., 6.], &[4., NAN, NAN, NAN, NAN, NAN]);
    check(&with("max", "flat.tif"), [1, 1, 1, 1, 3], &[1., 1., 1.], &[2., 1., NAN]);
    // Pages of no stated meaning go with slices and with frames.
    check(&with("subtract", "dark.tif"), [1, 2, 2, 1, 1], &[1., 2., 3., 4.], &[0., -3., 2., -1.]);
    check(&with("subtract", "dark.tif"), [2, 1, 1, 1, 1], &[1., 2.], &[0., -3.]);
    let report = reference(&plane(3, U8, &[8.; 3]), &with("divide", "flat.tif"), Some(U8)).1;
    let told = sentences(&report).join(" ");
    assert!(
        told.contains("flat.tif is missing or is a divisor of 0") && told.contains("2 pixels were missing"),
        "{told}"
    );
}

fn calibrated() -> Info {
    let mut info = Info::new(extent([4, 2, 10, 30, 20]), U16);
    info.metadata.z_is_depth = true;
    info.metadata.calibration = Some(Calibration { z: Some(0.3), ..Calibration::new(0.1, 0.1, "um").unwrap() });
    info.metadata.channels = ["DAPI", "GFP"].map(|name| Channel { name: name.into(), ..Channel::default() }).into();
    info
}

#[test]
fn calibration_channel_names_and_types_follow() {
    let after = |steps: &str| describe_result(&recipe(steps), &calibrated()).unwrap();
    let spacing = |steps: &str| {
        let Calibration { x, y, z, unit } = after(steps).metadata.calibration.unwrap();
        format!("{x:.3} {y:.3} {:.3} {unit}", z.unwrap())
    };
    assert_eq!(
        (after("resize:z=auto").extent, &*spacing("resize:z=auto")),
        (extent([4, 2, 30, 30, 20]), "0.100 0.100 0.100 µm")
    );
    assert_eq!(spacing("resize:scale=0.5,z=auto"), "0.200 0.200 0.200 µm");
    assert_eq!(
        (after("reslice:from=left").extent, &*spacing("reslice")),
        (extent([4, 2, 20, 10, 30]), "0.100 0.300 0.100 µm")
    );
    assert_eq!(spacing("bin:factor=4"), "0.400 0.400 0.300 µm");
    assert_eq!(spacing("set-scale:size=65,unit=nm"), "65.000 65.000 300.000 nm");
    assert_eq!(spacing("set-scale:z=2"), "0.100 0.100 2.000 µm");
    assert_eq!(after("set-scale:size=300,unit=dpi").metadata.calibration.unwrap().x, 1.0 / 300.0);
    assert_eq!(after("select:c=2 project").metadata.channels.iter().map(|own| &*own.name).collect::<Vec<_>>(), ["GFP"]);
    assert_eq!(after("project").extent.along(Axis::T), 4);
    for (steps, sample_type) in
        [("project", U16), ("bin", U16), ("project:method=mean", F32), ("bin:method=sum", F32), ("arithmetic", F32)]
    {
        assert_eq!(after(steps).sample_type, sample_type, "{steps}");
    }
}

#[test]
fn z_auto_is_the_same_physical_length() {
    let pixels = noise(20, 30 * 80, U16, 1);
    let input = Arc::new(MemoryImage::new(calibrated(), pixels));
    let (auto, report) = compute_image(&engine_without_drivers(), &input, "box:radius=5,z=auto", &on_device("builtin"));
    assert_within(auto.plane(), reference_of_stack(&input, "box:radius=5,z=2").plane(), 0.0, "z=auto");
    assert_eq!(report.chosen[0].to_string(), "box:z=2");
}

#[test]
fn a_value_maps_alike_on_every_page_of_a_channel() {
    let pages = [100., 500., 1000., 100., 500., 4000., 100., 500., 500.];
    let other_channel = pages.map(|value| value / 10.0);
    let input = stack([1, 2, 3, 1, 3], U16, &[pages, other_channel].concat());
    let middles = |steps: &str| -> Vec<f64> {
        values(reference_of_stack(&input, steps).plane()).into_iter().skip(1).step_by(3).collect()
    };
    assert_eq!(middles("invert"), [3600., 3600., 3600., 360., 360., 360.]);
    assert_eq!(middles("invert:scope=page"), [600., 3600., 100., 60., 360., 10.]);
    assert_eq!(middles("threshold:level=300"), [255., 255., 255., 0., 0., 0.]);
    assert!(middles("levels").windows(2).all(|pair| pair[0] == pair[1]));
}

#[test]
fn bad_input_gets_one_sentence_with_the_cause_and_the_mend() {
    let sandbox = Sandbox::new();
    sandbox.save("small.tif", &noise(5, 4, U8, 1));
    let small = format!("arithmetic:with={}", sandbox.path("small.tif").display());
    let frames = noise_stack([3, 1, 1, 6, 7], U8, 1).info().clone();
    let volume = noise_stack([1, 1, 3, 6, 7], U8, 1).info().clone();
    let page = Info::new(extent([1, 1, 1, 6, 7]), U8);
    let unnamed = Info::new(volume.extent, U8);
    for (info, steps, words) in [
        (&page, "project", "needs slices, but the image is a single page; give a stack"),
        (&frames, "median:z=1", "needs slices, but the image has only frames (t); choose"),
        (&volume, "gaussian:t=1", "needs frames, but the image has only slices (z)"),
        (&volume, "project:axis=c", "needs channels"),
        (&unnamed, "box:z=1,t=1", "form a single axis; give only one"),
        (&volume, "gaussian:z=auto", "does not state; give z a number, or put set-scale"),
        (&volume, "resize:z=auto", "does not state"),
        (&volume, "select:z=2..4", "choose from 1 to 3"),
        (&volume, "select:z=0", "counted from 1"),
        (&volume, "erode:radius=0", "must be above 0, unless z or t is"),
        (&volume, &small, "7 x 6 with 3 slices with small.tif, which is 5 x 4; give a file"),
        (&volume, "arithmetic:op=divide,with=0", "cannot divide by 0"),
        (&volume, "bin:factor=7", "lower the factor"),
        (&volume, "set-scale:z=2", "needs a size"),
    ] {
        let error = describe_result(&recipe(steps), info).expect_err(steps);
        let sentence = error.to_string();
        assert!(
            sentence.contains(words) && !sentence.trim_end_matches('.').replace("...", "").contains(". "),
            "{steps}: {sentence}"
        );
        assert!(matches!(error, Error::Usage(_) | Error::Failed(_)));
    }
    let result = engine_without_drivers()
        .process(noise_stack([1, 1, 3, 6, 7], U8, 1), &recipe("bin:factor=4"), &on_device("builtin"))
        .unwrap();
    result.read(result.info().extent.whole(), &Control::default()).unwrap();
    assert_eq!(sentences(&result.report()), ["bin left out what fills no square: 3 of the columns and 2 of the rows."]);
}
