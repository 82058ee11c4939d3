//! The learned upscaler.

use std::sync::Arc;

use greyscope::picture::SampleType::{F32, U8};
use greyscope::picture::{Plane, Size};
use jpeg_encoder::{ColorType, Encoder};

use crate::scenes::*;
use crate::support::*;

const MODELS: [&str; 2] = ["super-resolve:model=fast", "super-resolve:model=best"];

#[test]
fn it_is_sharper_than_lanczos_and_does_not_amplify_noise() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let upscaled = |input: &Arc<Plane>, steps: &str| compute(&engine, input, steps, &on_device("pocl:0")).0;
    let truth = photograph(180, 120);
    for (scale, least_gain) in [(1.5, 2.0), (2.0, 2.0), (3.0, 1.5), (4.0, 1.0), (6.0, 0.5)] {
        let small = reference(&truth, &format!("resize:width={},filter=bicubic", 180.0 / scale), None).0;
        let [lanczos, fast, best] = ["resize:filter=lanczos3", MODELS[0], MODELS[1]].map(|step| {
            let large = upscaled(&small, &format!("{step},scale={scale}"));
            20.0 * (255.0 / distance(&values(&large), &values(&truth))).log10()
        });
        assert!(fast > lanczos + least_gain && best > fast, "{lanczos} {fast} {best} at {scale}");
    }
    let grain = noise(64, 64, F32, 3);
    for model in MODELS {
        assert!(deviation(&values(&upscaled(&grain, model))) < deviation(&values(&grain)), "{model}");
    }
}

#[test]
fn it_does_not_sharpen_the_blocks_of_a_jpeg() {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    let truth = photograph(192, 160);
    let small = reference(&truth, "resize:scale=0.5,filter=bicubic", None).0;
    let mut file = Vec::new();
    Encoder::new(&mut file, 30).encode(small.bytes(), 96, 80, ColorType::Luma).unwrap();
    let compressed = Arc::new(first_page(&file).plane);
    // The error of the steps between neighbours, where one block ends and the next begins.
    let seams = |step: &str| {
        let large = compute(&engine, &compressed, step, &on_device("pocl:0")).0;
        let across = |image: &Plane| -> Vec<f64> {
            let places = (0..160).flat_map(|y| (16..192).step_by(16).map(move |x| (x, y)));
            places.map(|(x, y)| image.value(x, y) - image.value(x - 1, y)).collect()
        };
        distance(&across(&large), &across(&truth))
    };
    let [lanczos, fast, best] = ["resize", MODELS[0], MODELS[1]].map(seams);
    assert!(fast < 1.05 * lanczos && best < 0.9 * lanczos, "{lanczos} {fast} {best}");
}

#[test]
fn it_takes_any_scale_above_1_and_up_to_8() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &noise(7, 5, U8, 1));
    let run =
        |scale: &str| sandbox.run(&format!("run in.tif -o out.tif --overwrite --step super-resolve:scale={scale}"));
    for (scale, width, height) in [("1.01", 7, 5), ("2.5", 18, 13), ("3", 21, 15), ("8", 56, 40)] {
        run(scale).succeeded();
        assert_eq!(sandbox.load("out.tif").plane.size(), Size::new(width, height));
    }
    for scale in ["1", "0.5", "8.1"] {
        assert_eq!(run(scale).status, 2, "{scale}");
    }
}
