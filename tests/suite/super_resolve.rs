//! The learned upscaler.

use std::sync::Arc;

use greyscope::engine::Options;
use greyscope::formats::Picture;
use greyscope::picture::{Plane, SampleType, SampleType::F32};
use greyscope::steps::ScheduleKind;

use crate::support::*;

const MODELS: [&str; 2] = ["super-resolve:model=fast", "super-resolve:model=best"];

/// A part of a photograph that was not trained on.
fn photograph(width: usize, height: usize) -> Arc<Plane> {
    let whole = Arc::new(pages_of(&Picture::open(asset("camera.png").as_ref()).unwrap()).remove(0).plane);
    reference(&whole, &format!("crop:x=160,y=60,width={width},height={height}"), None).0
}

#[test]
fn both_models_agree_with_their_reference() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let cases = [
        (MODELS[0], 53, 9),
        (MODELS[0], 1, 1),
        (MODELS[0], 2, 19),
        ("super-resolve:scale=4", 11, 3),
        (MODELS[1], 37, 5),
    ];
    for (steps, width, height) in cases {
        let input = noise(width, height, F32, 1);
        let expected = reference(&input, steps, None).0;
        for schedule in [Some(ScheduleKind::Cpu), Some(ScheduleKind::Gpu)] {
            let got = compute(&engine, &input, steps, &Options { schedule, ..on_device("pocl:0") }).0;
            assert_within(&got, &expected, 1e-4 * 3000.0, &format!("{steps} {schedule:?}"));
        }
    }
    for sample_type in [SampleType::U8, SampleType::U16, SampleType::I16] {
        let input = noise(35, 4, sample_type, 2);
        let got = compute(&engine, &input, MODELS[0], &on_device("pocl:0")).0;
        assert_within(&got, &reference(&input, MODELS[0], None).0, 1.0, &sample_type.to_string());
    }
}

#[test]
fn tiles_leave_no_seam() {
    let (sandbox, input) = (Sandbox::pocl(), noise(701, 93, F32, 1));
    let engine = sandbox.engine();
    let whole = compute(&engine, &input, MODELS[0], &on_device("pocl:0")).0;
    // The features of the whole image take 4 MiB a layer, so both rows and columns are cut.
    let tiled = compute(&engine, &input, MODELS[0], &Options { memory: Some(2 << 20), ..on_device("pocl:0") }).0;
    assert_within(&tiled, &whole, 0.0, "in tiles");
}

#[test]
fn units_and_offsets_change_nothing_and_flat_stays_flat() {
    let (sandbox, input) = (Sandbox::pocl(), photograph(48, 40));
    let engine = sandbox.engine();
    for model in MODELS {
        let upscaled = |a: f64, b: f64| {
            let input = Arc::new(input.mapped(F32, |value| a * value + b).unwrap());
            compute(&engine, &input, model, &on_device("pocl:0")).0
        };
        let plain = upscaled(1.0, 0.0);
        for (a, b) in [(16.0, -2000.0), (3e-20, 0.0), (7e20, 1e22), (1.0, 60000.0)] {
            let tolerance = 255.0 * a * 1e-5 + f64::abs(b) * 2e-7;
            assert_within(&upscaled(a, b), &plain.mapped(F32, |value| a * value + b).unwrap(), tolerance, model);
        }
        assert_eq!(upscaled(0.0, 1234.5).summary().range(), (1234.5, 1234.5));
    }
}

#[test]
fn it_is_sharper_than_lanczos_and_does_not_amplify_noise() {
    let (sandbox, truth) = (Sandbox::pocl(), photograph(192, 160));
    let (engine, small) = (sandbox.engine(), reference(&truth, "resize:scale=0.5,filter=bicubic", None).0);
    let upscaled = |input: &Arc<Plane>, steps: &str| compute(&engine, input, steps, &on_device("pocl:0")).0;
    let [lanczos, fast, best] = ["resize", MODELS[0], MODELS[1]].map(|steps| {
        let squares: f64 =
            values(&upscaled(&small, steps)).iter().zip(values(&truth)).map(|(a, b)| (a - b).powi(2)).sum();
        10.0 * (255.0 * 255.0 * 192.0 * 160.0 / squares).log10()
    });
    assert!(fast > lanczos + 2.0 && best > fast, "{lanczos} {fast} {best}");

    let grain = noise(64, 64, F32, 3);
    let deviation = |plane: &Plane| plane.measure(plane.size().whole()).1;
    assert!(MODELS.iter().all(|model| deviation(&upscaled(&grain, model)) < deviation(&grain)));
}
