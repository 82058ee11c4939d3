//! The learned denoiser, judged by what its users measure.

use std::sync::Arc;

use greyscope::picture::Plane;
use greyscope::picture::SampleType::{F32, U16};

use crate::scenes::*;
use crate::support::*;

const MODELS: [&str; 2] = ["denoise:model=fast", "denoise:model=best"];

fn each_result<const COUNT: usize>(input: &Arc<Plane>, steps: [&str; COUNT]) -> [Arc<Plane>; COUNT] {
    let sandbox = Sandbox::pocl();
    let engine = sandbox.engine();
    steps.map(|step| compute(&engine, input, step, &on_device("pocl:0")).0)
}

#[test]
fn it_beats_a_blur_whatever_the_noise() {
    let truth = photograph(128, 128);
    let at = |x: f64, y: f64| truth.value(x as usize, y as usize);
    let spread = reference(&scene(128, F32, |_, _, random| 25.0 * normal(random)), "gaussian:sigma=0.6", None).0;
    let noisy = [
        scene(128, F32, |x, y, random| at(x, y) + 8.0 * normal(random)),
        scene(128, F32, |x, y, random| at(x, y) + 40.0 * normal(random)),
        scene(128, F32, |x, y, random| 10.0 * photons(at(x, y) / 10.0, random)),
        scene(128, F32, |x, y, _| at(x, y) + spread.value(x as usize, y as usize)),
    ];
    for (kind, input) in noisy.iter().enumerate() {
        let results = each_result(input, ["gaussian:sigma=0.6", "gaussian:sigma=1.2", MODELS[0], MODELS[1]]);
        let [narrow, wide, fast, best] = results.map(|result| distance(&values(&result), &values(&truth)));
        assert!(fast < 0.8 * narrow.min(wide) && best < fast, "noise {kind}: {narrow} {wide} {fast} {best}");
    }
}

#[test]
fn a_clean_image_passes_nearly_unchanged() {
    let clean = scene(96, F32, |x, y, _| 20.0 + 150.0 * cells(x, y) + 80.0 * spots(x, y, 1.0));
    for result in each_result(&clean, MODELS) {
        let change = distance(&values(&result), &values(&clean));
        assert!(change < 0.5, "{change}");
    }
}

#[test]
fn pure_noise_grows_no_structure() {
    let input = scene(128, F32, |_, _, random| 100.0 + normal(random));
    for result in each_result(&input, MODELS) {
        let left = values(&result);
        assert!(deviation(&left) < 0.06, "{}", deviation(&left));
        assert!(least(&left) > 99.7 && greatest(&left) < 100.3, "{} to {}", least(&left), greatest(&left));
    }
}

#[test]
fn a_region_keeps_its_mean_down_to_sparse_counts() {
    for level in [0.01, 0.2, 30.0] {
        let input = scene(192, U16, |_, _, random| photons(level, random));
        for result in each_result(&input, MODELS) {
            assert_near(mean(&values(&result)), mean(&values(&input)), 0.02, &format!("the mean at {level}"));
        }
    }
}

#[test]
fn a_bright_spot_keeps_its_flux() {
    for sigma in [0.8, 2.0] {
        let input = scene(96, U16, |x, y, random| photons(50.0 + 1000.0 * spots(x, y, sigma), random));
        for result in each_result(&input, MODELS) {
            for corner in [5, 29, 53, 77] {
                let flux = |image: &Plane| mean(&square(image, corner, corner, 15)) - 50.0;
                assert_near(flux(&result), flux(&input), 0.02, &format!("a spot of sigma {sigma}"));
            }
        }
    }
}

#[test]
fn strength_blends_with_the_input() {
    let input = noise(41, 23, F32, 1);
    let [none, part, all] = each_result(&input, ["denoise:strength=0", "denoise:strength=0.25", "denoise"]);
    assert_within(&none, &input, 0.0, "no strength");
    let blend: Vec<f64> = values(&input).iter().zip(values(&all)).map(|(from, to)| 0.75 * from + 0.25 * to).collect();
    assert_within(&part, &plane(41, F32, &blend), 0.01, "a quarter");
}

#[test]
fn a_missing_pixel_stays_the_only_one() {
    let input = with_pixels(&noise(41, 23, F32, 1), &[(13, 7)], |_| f64::NAN);
    let [result] = each_result(&input, [MODELS[0]]);
    assert!(result.value(13, 7).is_nan());
    assert_eq!(values(&result).iter().filter(|value| !value.is_finite()).count(), 1);
}
