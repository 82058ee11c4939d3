//! Small cases with answers worked out from the steps' definitions, which test the references themselves.

use greyscope::picture::SampleType::{self, F32, I16, U8};
use greyscope::picture::{Block, PagePosition, Size, fill_missing};

use crate::support::*;

#[track_caller]
fn check(steps: &str, width: usize, input: &[f64], expected: &[f64]) {
    let got = values(&reference(&plane(width, F32, input), steps, None).0);
    let agree = |(got, expected): (&f64, &f64)| (got - expected).abs() < 1e-3 || got.is_nan() && expected.is_nan();
    assert!(got.len() == expected.len() && got.iter().zip(expected).all(agree), "{steps}: {got:?}, not {expected:?}");
}

#[test]
fn scale_up2_weighs_nine_three_three_one() {
    let expected = [16., 12., 4., 0., 12., 9., 3., 0., 4., 3., 1., 0., 0., 0., 0., 0.];
    check("scale-up2", 2, &[16., 0., 0., 0.], &expected);
    check("resize:filter=bilinear", 2, &[16., 0., 0., 0.], &expected);
}

#[test]
fn resize_filters_have_their_published_weights() {
    let impulse = [0., 0., 0., 128., 0., 0., 0.];
    let mirrored = |half: [f64; 7]| [half, std::array::from_fn(|index| half[6 - index])].concat();
    check("resize:width=14,height=1,filter=bicubic", 7, &impulse, &mirrored([0., 0., 0., -3., -9., 29., 111.]));
    check(
        "resize:width=14,height=1,filter=mitchell",
        7,
        &impulse,
        &mirrored([0., 0., 0., -1.8889, -3., 32.7778, 100.1111]),
    );
    check(
        "resize:width=14,height=1",
        7,
        &impulse,
        &mirrored([0., 0.9444, 3.8544, -8.7037, -17.0591, 34.6894, 114.2747]),
    );
}

#[test]
fn nearest_aligns_pixel_centres() {
    check("resize:width=5,height=1,filter=nearest", 3, &[1., 2., 3.], &[1., 1., 2., 3., 3.]);
    check("resize:width=2,height=1,filter=nearest", 4, &[1., 2., 3., 4.], &[2., 4.]);
}

#[test]
fn shrinking_widens_the_weights() {
    // Each output takes 1/8, 3/8, 3/8 and 1/8, with the edge repeated.
    check("resize:width=2,height=1,filter=bilinear", 4, &[8., 16., 32., 64.], &[14., 46.]);
}

#[test]
fn resize_rounds_sides_and_can_conserve_the_total() {
    let input = noise(10, 7, F32, 1);
    let size = |step: &str| reference(&input, step, None).0.size();
    assert_eq!(size("resize:scale=1.5"), Size::new(15, 11));
    assert_eq!(size("resize:height=14"), Size::new(20, 14));
    assert_eq!(size("resize:scale=0.001"), Size::new(1, 1));
    let conserved = reference(&input, "resize:scale=3,filter=bilinear,conserve=true", None).0;
    assert!((conserved.summary().sum / input.summary().sum - 1.0).abs() < 1e-6);
}

#[test]
fn gaussian_ends_at_four_sigma() {
    let mut impulse = [0.0; 11];
    impulse[5] = 1000.0;
    let bell = [0., 0.1338, 4.4319, 53.9911, 241.9714, 398.9435, 241.9714, 53.9911, 4.4319, 0.1338, 0.];
    check("gaussian:sigma=1", 11, &impulse, &bell);
    check("gaussian:sigma=1", 1, &impulse, &bell);
    let sharpened: Vec<f64> =
        impulse.iter().zip(bell).map(|(value, blurred)| value + 2.0 * (value - blurred)).collect();
    check("unsharp:sigma=1,amount=2", 11, &impulse, &sharpened);
}

#[test]
fn sobel_is_not_normalised() {
    // A slope of 3 along x and 4 along y. At the border, the repeated edge halves each part.
    let ramp = [0., 3., 6., 4., 7., 10., 8., 11., 14.];
    check("sobel", 3, &ramp, &[20., 28.8444, 20., 34.1760, 40., 34.1760, 20., 28.8444, 20.]);
}

#[test]
fn median_repeats_the_edge() {
    check("median", 3, &[1., 9., 2., 8., 3., 7., 4., 6., 5.], &[3., 3., 3., 4., 5., 5., 4., 5., 5.]);
    check("median:radius=2", 5, &[5., 1., 9., 2., 7.], &[5., 5., 5., 7., 7.]);
}

#[test]
fn a_result_is_rounded_once_and_clipping_is_counted() {
    let convert = |to: SampleType| reference(&plane(6, F32, &[-0.6, -0.5, 1.5, 2.5, 255.4, 300.]), "", Some(to));
    assert_eq!(values(&convert(U8).0), [0., 0., 2., 2., 255., 255.]);
    assert!(sentences(&convert(U8).1)[0].starts_with("2 pixels were clipped"));
    assert_eq!((values(&convert(I16).0), sentences(&convert(I16).1)), (vec![-1., 0., 2., 2., 255., 300.], vec![]));
    // Rounded after each step, the total of 1 would vanish in the first.
    let spread = reference(&plane(1, U8, &[1.]), "resize:conserve=true resize:scale=0.5,conserve=true", Some(U8)).0;
    assert_eq!((values(&spread), spread.sample_type()), (vec![1.], U8));
    assert_eq!(reference(&plane(1, U8, &[1.]), "sobel median", None).0.sample_type(), F32);
}

#[test]
fn missing_pixels_stay_missing_and_do_not_spread() {
    const NAN: f64 = f64::NAN;
    check("gaussian:sigma=3", 4, &[7., NAN, 7., 7.], &[7., NAN, 7., 7.]);
    check("scale-up2", 2, &[5., NAN], &[5., 5., NAN, NAN, 5., 5., NAN, NAN]);
    check("sobel", 2, &[NAN, NAN], &[NAN, NAN]);
    let (result, report) = reference(&plane(2, F32, &[9., f64::INFINITY]), "median", Some(U8));
    assert_eq!(values(&result), [9., 0.]);
    assert!(sentences(&report)[0].starts_with("1 pixel was missing and became 0"));
}

#[test]
fn a_missing_pixel_is_filled_from_the_nearest() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..200 {
        let (width, height, share) = (random.usize(1..20), random.usize(1..20), random.f64().powi(3));
        // Each present pixel holds its own index, so a filled one shows where it came from.
        let indices: Vec<f64> = (0..width * height)
            .map(|index| if index == 0 || random.f64() < share { index as f64 } else { f64::NAN })
            .collect();
        let distance =
            |a: usize, b: usize| (a % width).abs_diff(b % width).pow(2) + (a / width).abs_diff(b / width).pow(2);
        let holed = plane(width, F32, &indices);
        for (index, source) in
            values(fill_missing(&Block::of_page(PagePosition::default(), holed), 0, 0).unwrap().plane())
                .into_iter()
                .enumerate()
        {
            let least =
                indices.iter().filter(|value| value.is_finite()).map(|&other| distance(index, other as usize)).min();
            assert!(indices[source as usize].is_finite() && Some(distance(index, source as usize)) == least);
        }
    }
}

#[test]
fn linear_filters_have_their_weights() {
    check("box:radius=1", 4, &[3., 0., 0., 9.], &[2., 1., 3., 6.]);
    check("laplacian", 3, &[0., 0., 0., 0., 1., 0., 0., 0., 0.], &[0., 1., 0., 1., -4., 1., 0., 1., 0.]);
    // A sigma this small blurs nothing, so this is the pixel less its blur.
    check("band-pass:fine=0.1,coarse=1", 2, &[0., 1000.], &[-300.5283, 300.5283]);
    check("convolve:matrix=1 0 10", 3, &[1., 2., 3.], &[21., 31., 32.]);
}

#[test]
fn morphology_picks_extremes() {
    let line = [5., 5., 9., 5., 5., 1., 5., 5.];
    check("erode", 8, &line, &[5., 5., 5., 5., 1., 1., 1., 5.]);
    check("dilate", 1, &line, &[5., 9., 9., 9., 5., 5., 5., 5.]);
    check("open", 8, &line, &[5., 5., 5., 5., 5., 1., 5., 5.]);
    check("close", 8, &line, &[5., 5., 9., 5., 5., 5., 5., 5.]);
    check("subtract-background:radius=1", 8, &line, &[0., 0., 4., 0., 0., 0., 0., 0.]);
    check("subtract-background:radius=1,background=light", 8, &line, &[0., 0., 0., 0., 0., 4., 0., 0.]);
    check("dilate:shape=disk", 3, &[0., 0., 0., 0., 1., 0., 0., 0., 0.], &[0., 1., 0., 1., 1., 1., 0., 1., 0.]);
}

#[test]
fn denoising_weighs_by_likeness() {
    // The pixel and its three repeats weigh 1 + 3 exp(-2), and its neighbour exp(-2) exp(-1/2).
    check("bilateral:sigma=0.5,range=10", 2, &[0., 10.], &[0.5516, 9.4484]);
    // A patch differs from those to its left and right by 10 in a third of its pixels, so each weighs exp(-1/3).
    check("nl-means:patch=1,search=1,strength=10", 2, &[0., 10.], &[2.9450, 7.0550]);
    // The middle goes if it passes three times its neighbours' height by twice their spread.
    for (middle, expected) in [(49., 49.), (51., 10.)] {
        let with =
            |middle: f64| [&[0.; 7][..], &[10., 0., 0., 0., 10., middle, 10., 0., 0., 0., 10.], &[0.; 7]].concat();
        check("remove-outliers", 5, &with(middle), &with(expected));
    }
}

#[test]
fn deconvolving_sharpens_and_takes_negative_values() {
    // The darker pixel is 16.0106 under the blur and 18.0053 under twice that. With a noise of 0.02, the background is
    // then 4.1626. What lies above it is 5.8374 and 25.8374, and the ratios' blur is 0.7363 and 1.0596.
    check("deconvolve:iterations=1", 2, &[10., 30.], &[8.4604, 31.5396]);
    check("deconvolve", 2, &[-5., -5.], &[-5., -5.]);
}

#[test]
fn mappings_use_the_image_s_range_or_that_of_its_type() {
    check("invert", 3, &[10., 11., 20.], &[20., 19., 10.]);
    check("gaussian:sigma=0.1 sobel invert", 3, &[0., 1., 5.], &[20., 4., 8.]);
    check("levels:black=2,white=6,gamma=2", 4, &[0., 3., 6., 100.], &[0., 0.5, 1., 1.]);
    check("threshold:level=2", 3, &[1., 2., 3.], &[0., 0., 255.]);
    check("threshold", 5, &[1., 2., 3., 10., 12.], &[0., 0., 0., 255., 255.]);
    assert_eq!(values(&reference(&plane(2, U8, &[10., 10.]), "gaussian invert", None).0), [245., 245.]);
}

#[test]
fn clahe_equalises_within_the_page_s_range() {
    let input = plane(4, I16, &[100., 100., 101., 108.]);
    assert_eq!(values(&reference(&input, "clahe:tiles=1,clip=0", None).0), [104., 104., 106., 108.]);
}

#[test]
fn pixels_move_and_missing_ones_move_with_them() {
    const NAN: f64 = f64::NAN;
    let image = [1., 2., 3., 4., 5., NAN];
    check("rotate", 3, &image, &[4., 1., 5., 2., NAN, 3.]);
    check("rotate:degrees=180", 3, &image, &[NAN, 5., 4., 3., 2., 1.]);
    check("rotate:degrees=270", 3, &image, &[3., NAN, 2., 5., 1., 4.]);
    check("flip", 3, &image, &[3., 2., 1., NAN, 5., 4.]);
    check("flip:axis=vertical crop:x=1,height=1", 3, &image, &[5., NAN]);
    check("crop:width=2", 3, &image, &[1., 2., 4., 5.]);
}
