//! What the networks of `denoise` and `super-resolve` have in common.

use std::sync::Arc;

use greyscope::engine::Options;
use greyscope::picture::{SampleType, SampleType::F32};
use greyscope::steps::ScheduleKind;

use crate::scenes::photograph;
use crate::support::*;

const MODELS: [&str; 4] = ["super-resolve", "super-resolve:model=best", "denoise", "denoise:model=best"];
const SCHEDULES: [Option<ScheduleKind>; 2] = [Some(ScheduleKind::Cpu), Some(ScheduleKind::Gpu)];

#[test]
fn every_model_agrees_with_its_reference() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let cases = [
        (MODELS[0], 75, 9),
        (MODELS[0], 1, 1),
        (MODELS[0], 2, 19),
        ("super-resolve:scale=5.5", 11, 3),
        ("super-resolve:scale=4,model=best", 37, 5),
        ("denoise:strength=0.7", 71, 13),
        (MODELS[2], 1, 1),
        (MODELS[3], 18, 7),
    ];
    for (steps, width, height) in cases {
        let input = noise(width, height, F32, 1);
        let expected = reference(&input, steps, None).0;
        for schedule in SCHEDULES {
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
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    for (steps, width, height, mebibytes) in
        [("super-resolve:scale=3", 701, 93, 4), ("denoise", 37, 1011, 8), ("denoise", 1903, 21, 8)]
    {
        let input = noise(width, height, F32, 1);
        for schedule in SCHEDULES {
            let options = Options { schedule, ..on_device("pocl:0") };
            let (whole, at_once) = compute(&engine, &input, steps, &options);
            let (tiled, in_tiles) =
                compute(&engine, &input, steps, &Options { memory: Some(mebibytes << 20), ..options });
            assert!(in_tiles.attempts[0].launch_count > at_once.attempts[0].launch_count, "{steps} was not cut");
            assert_within(&tiled, &whole, 0.0, steps);
        }
    }
}

#[test]
fn an_nvidia_gpu_that_fails_the_probe_of_tensor_cores_runs_the_portable_kernel() {
    let sandbox = Sandbox::faulty_gpu("nvidia");
    let input = noise(40, 9, F32, 1);
    sandbox.save("in.tif", &input);
    let ran = sandbox.run("run in.tif -o out.tif --step super-resolve --device gpu --no-fallback --json");
    assert_eq!(ran.succeeded().result()["device"]["id"], "pocl:0");
    assert_within(&sandbox.load("out.tif").plane, &reference(&input, MODELS[0], None).0, 1e-4 * 3000.0, "portable");
}

#[test]
fn units_and_offsets_change_nothing_and_flat_stays_flat() {
    let sandbox = Sandbox::pocl();
    let input = photograph(48, 40);
    let engine = sandbox.engine();
    for model in MODELS {
        let processed = |a: f64, b: f64| {
            let input = Arc::new(input.mapped(F32, |value| a * value + b).unwrap());
            compute(&engine, &input, model, &on_device("pocl:0")).0
        };
        let plain = processed(1.0, 0.0);
        for (a, b) in [(16.0, -2000.0), (3e-20, 0.0), (7e20, 1e22), (1.0, 60000.0)] {
            let tolerance = 255.0 * a * 1e-5 + f64::abs(b) * 2e-7;
            assert_within(&processed(a, b), &plain.mapped(F32, |value| a * value + b).unwrap(), tolerance, model);
        }
        assert_eq!(processed(0.0, 1234.5).summary().range(), (1234.5, 1234.5));
    }
}
