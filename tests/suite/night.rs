//! From a night's folders of lights, darks and flats to one image.

use fastrand::Rng;
use greyscope::picture::Plane;
use greyscope::picture::SampleType::{F32, U16};

use crate::fixtures::fits;
use crate::moving_scenes::*;
use crate::scenes::*;
use crate::support::*;
use crate::user::User;

const SIDE: usize = 128;
const BIAS: f64 = 500.0;

fn write_frame(sandbox: &Sandbox, name: &str, pixels: &[f64], cards: &str) {
    let data: Vec<u8> = pixels.chunks(SIDE).rev().flatten().flat_map(|&value| (value as f32).to_be_bytes()).collect();
    sandbox.write(name, fits(&format!("SIMPLE=T; BITPIX=-32; NAXIS=2; NAXIS1={SIDE}; NAXIS2={SIDE}; {cards}"), &data));
}

/// Seventeen lights with a flip halfway, of which the fourth is clouded. The seeing varies, and a satellite passes.
fn observe(sandbox: &Sandbox) -> MovingScene {
    let random = &mut Rng::with_seed(1);
    let mut scene = MovingScene::stars(SIDE, 20, 1.3, random);
    for (index, [right, down, _]) in dithers(17, 5.0, random).into_iter().enumerate() {
        let sigma = 1.3 + 0.1 * normal(random);
        scene.spots.iter_mut().for_each(|star| star.sigma = sigma);
        let mut pixels =
            scene.spoilt_frame([right, down, if index > 8 { 180.0 } else { 0.0 }], f64::from(index != 3), random);
        for (place, pixel) in pixels.iter_mut().enumerate() {
            *pixel += BIAS + if index == 6 && place / SIDE / 2 == 30 { 5000.0 } else { 0.0 };
        }
        let cards = format!("EXPTIME=30; CRPIX1={}; CRPIX2=64.5; CDELT1=0.1; CDELT2=0.1", 64.5 + right);
        write_frame(sandbox, &format!("lights/m{}.fits", index + 1), &pixels, &cards);
    }
    for number in 0..9 {
        let mut shoot = |folder: &str, cards: &str, light: &dyn Fn(usize) -> f64| {
            let mut pixels: Vec<f64> = (0..SIDE * SIDE).map(|index| BIAS + photons(light(index), random)).collect();
            // A cosmic ray.
            pixels[70 * SIDE + 60 + number] += 9000.0;
            write_frame(sandbox, &format!("{folder}/{number}.fits"), &pixels, cards);
        };
        shoot("darks", "EXPTIME=30", &|index| scene.dark_current(index));
        shoot("flats", "EXPTIME=1", &|index| 30_000.0 * scene.vignetting(index));
        shoot("bias", "EXPTIME=0", &|_| 0.0);
    }
    scene.spots.iter_mut().for_each(|star| star.sigma = 1.3);
    scene
}

fn card(page: &Page, key: &str) -> f64 {
    let card = page.metadata.fits.as_ref().unwrap().cards.iter().find(|card| card.starts_with(key)).unwrap();
    card[10..].split('/').next().unwrap().trim().parse().unwrap()
}

#[test]
fn the_preset_makes_one_clean_image_of_a_night() {
    let sandbox = Sandbox::pocl();
    let scene = observe(&sandbox);
    let preset = std::fs::read_to_string(asset("recipes/night.toml")).unwrap();
    sandbox.write(
        "night.toml",
        preset.replace("\"calibrate\"", "'calibrate'\ndark = 'darks'\nflat = 'flats'\nflat-dark = 'bias'"),
    );
    let result = sandbox.run("run lights -o night.fits --recipe night.toml --json").succeeded().result();
    assert!(
        result["notices"].to_string().contains("no sure match for frame 4 (m4.fits), and left it out."),
        "{result}"
    );
    assert!(result["motions"][3]["motion"].is_null() && result["motions"][3]["file"] == "m4.fits");
    assert!(result["motions"][16]["motion"]["degrees"].as_f64().unwrap().abs() > 179.9);

    let night = sandbox.load("night.fits");
    assert_eq!(["NCOMBINE", "TOTALEXP", "EXPTIME", "CRPIX1"].map(|key| card(&night, key)), [16.0, 480.0, 30.0, 64.5]);
    // The flat's mean is what a pixel of average vignetting gets.
    let kept = mean(&(0..SIDE * SIDE).map(|index| scene.vignetting(index)).collect::<Vec<_>>());
    let inner = |page: &Plane| square(page, 8, 8, SIDE - 16);
    let light = inner(&plane(SIDE, F32, &scene.light([0.0; 3], 1)));
    let found: Vec<f64> = inner(&night.plane).iter().map(|value| value / kept - SKY).collect();
    assert_near(mean(&found), mean(&light), 0.01, "the stars' flux");
    let sky: Vec<f64> = found.iter().zip(&light).filter(|(_, light)| **light < 0.1).map(|(value, _)| *value).collect();
    let of_one_frame = (SKY / kept).sqrt();
    assert!(deviation(&sky) < 1.1 * of_one_frame / 4.0, "the noise is {}", deviation(&sky));
    assert!(greatest(&sky) < 2.0 * of_one_frame, "a hot pixel or the satellite is left: {}", greatest(&sky));

    sandbox.run("run lights -o fine.fits --step drizzle:model=rigid").succeeded();
    assert_eq!(["NCOMBINE", "CRPIX1", "CDELT1"].map(|key| card(&sandbox.load("fine.fits"), key)), [16.0, 128.5, 0.05]);
}

#[test]
fn the_window_plots_the_motions_and_names_what_it_left_out() {
    let sandbox = Sandbox::pocl();
    let random = &mut Rng::with_seed(2);
    let scene = MovingScene::stars(64, 15, 1.2, random);
    let frames = [scene.frame([0.0; 3], random), vec![SKY; 64 * 64], scene.frame([3.0, 4.0, 0.0], random)];
    for (number, frame) in (1..).zip(&frames) {
        sandbox.save(&format!("drift/{number}.tif"), &plane(64, U16, frame));
    }
    let mut user = User::new(&sandbox);
    user.clicks("Presets");
    user.clicks("Time-lapse");
    user.drop_file("drift");
    user.sees("no sure match for frame 2 (2.tif)");
    user.clicks("Placed 2 of 3 frames");
    user.sees("Down, in pixels");
    user.sees("Left out");
    user.saves("Save data", "still.tif");
    user.sees("Saved ");
    assert_eq!(sandbox.load_pages("still.tif").len(), 3);
}

#[test]
fn calibrate_follows_its_formula_in_each_channel() {
    let sandbox = Sandbox::pocl();
    let image = noise_stack([2, 2, 2, 5, 37], U16, 1);
    let flat = noise_stack([1, 2, 1, 5, 37], U16, 2);
    let dark = noise(37, 5, F32, 3);
    sandbox.save_stack("image.tif", &image, Default::default());
    sandbox.save_stack("flat.tif", &flat, Default::default());
    sandbox.save("dark.tif", &dark);
    let [image, flat, dark] = [image.block().plane(), flat.block().plane(), &dark].map(|plane| values(plane));
    for schedule in ["cpu", "gpu"] {
        let steps = "--step calibrate:dark=dark.tif,flat=flat.tif,flat-dark=dark.tif";
        let ran = sandbox.run(&format!("run image.tif -o out.tif --overwrite --json --schedule {schedule} {steps}"));
        let mut expected = Vec::new();
        for (page, pixels) in image.chunks(185).enumerate() {
            let lights: Vec<f64> =
                flat[page / 2 % 2 * 185..].iter().zip(&dark).map(|(flat, dark)| flat - dark).collect();
            let gains = lights.iter().map(|&light| if light > 0.0 { mean(&lights) / light } else { f64::NAN });
            expected.extend(pixels.iter().zip(&dark).zip(gains).map(|((pixel, dark), gain)| (pixel - dark) * gain));
        }
        let unlit = expected.iter().filter(|value| value.is_nan()).count() / 4;
        assert!(
            ran.succeeded().result()["notices"].to_string().contains(&format!("flat.tif has no light in {unlit} of"))
        );
        for (found, expected) in values(sandbox.load_stack("out.tif").plane()).into_iter().zip(expected) {
            assert!(
                found.is_nan() && expected.is_nan() || (found / expected - 1.0).abs() < 1e-4,
                "{found} for {expected}"
            );
        }
    }
}

#[test]
fn calibrate_names_what_is_wrong_with_its_frames() {
    let sandbox = Sandbox::new();
    write_frame(&sandbox, "light.fits", &[900.0; SIDE * SIDE], "EXPTIME=30");
    write_frame(&sandbox, "long.fits", &[500.0; SIDE * SIDE], "EXPTIME=120");
    write_frame(&sandbox, "zeros.fits", &[0.0; SIDE * SIDE], "EXPTIME=1");
    sandbox.save("binned.tif", &noise(64, 64, U16, 1));
    let run = |settings: &str| {
        sandbox.run(&format!("run light.fits -o out.fits --json --step calibrate:{settings}")).result()
    };
    for (settings, cause) in [
        ("dark=binned.tif", "binned.tif as the dark: it has 64 x 64 pixels, and the image has 128 x 128"),
        ("flat=zeros.fits", "zeros.fits as the flat: most of it is not above 0"),
        ("flat=long.fits,flat-dark=light.fits", "most of it is not above the flat-dark"),
        ("flat-dark=long.fits", "a flat-dark but no flat"),
        ("dark=absent.fits", "absent.fits"),
    ] {
        let error = run(settings)["error"].to_string();
        assert!(error.contains(cause) && !sandbox.path("out.fits").exists(), "{settings}: {error}");
    }
    assert!(
        run("dark=long.fits")["notices"].to_string().contains("The dark was exposed for 120 s and the image for 30 s")
    );
}
