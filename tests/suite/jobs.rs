//! Four jobs that users come with, done through the window.

use std::sync::Arc;

use eframe::egui::{Key, Modifiers, PointerButton};
use greyscope::picture::{Axis, Calibration, Info, Metadata, Plane, SampleType, Size};
use greyscope::steps::Recipe;

use crate::fixtures::{Element, dicom, fits};
use crate::support::*;
use crate::user::User;

/// A round spot on a sloping, noisy ground.
fn spot(sample_type: SampleType, ground: f64, peak: f64, seed: u64) -> Plane {
    let value = |x: usize, y: usize| {
        let distance = (x as f64 - 30.0).hypot(y as f64 - 20.0);
        let noise = fastrand::Rng::with_seed(seed << 20 | (y * 64 + x) as u64).f64();
        ground * (1.0 + x as f64 / 640.0 + noise / 50.0) + peak * (-distance * distance / 18.0).exp()
    };
    Plane::from_fn(Size::new(64, 48), sample_type, value).unwrap()
}

/// What the command line's engine makes of a page with the preset's file.
fn by_preset(sandbox: &Sandbox, page: Plane, name: &str) -> Arc<Plane> {
    let steps = Recipe::load(asset(&format!("recipes/{name}.toml")).as_ref()).unwrap().to_string().replace(" | ", " ");
    compute(&sandbox.engine(), &Arc::new(page), &steps, &on_device("pocl:0")).0
}

fn starts<'a>(sandbox: &'a Sandbox, file: &str, preset: &str) -> User<'a> {
    let mut user = User::new(sandbox);
    user.clicks("Presets");
    user.clicks(preset);
    user.presses(Modifiers::NONE, Key::Escape);
    user.drop_file(file);
    user.waits();
    user
}

#[test]
fn a_calibrated_stack_is_cleaned_and_upscaled_and_then_its_folder() {
    let sandbox = Sandbox::pocl();
    let mut pages: Vec<Plane> = (0..4).map(|seed| spot(SampleType::U16, 500.0, 400.0, seed)).collect();
    pages[3].samples_mut::<u16>()[5 * 64 + 5] = 60000;
    let metadata = Metadata { calibration: Calibration::new(0.5, 0.5, "um"), z_is_depth: true, ..Metadata::default() };
    let mut info = Info { metadata, ..Info::of_plane(&pages[0]) };
    info.extent = info.extent.with(Axis::C, 2).with(Axis::Z, 2);
    for name in ["plate/a.tif", "plate/b.tif"] {
        sandbox.save_image(name, &info, &pages.iter().collect::<Vec<_>>());
    }
    sandbox.write("plate/broken.tif", "II*\0");
    let mut user = starts(&sandbox, "plate/a.tif", "Fluorescence stack");
    user.clicks("Images and metadata");
    user.clicks("Channel 2");
    user.sets("Slice", 2.0);
    user.sees("to 60000");
    user.saves("Save data", "clean.tif");
    user.sees("Saved ");
    let saved = sandbox.load_pages("clean.tif");
    assert_eq!((saved.len(), &saved[3].metadata.calibration), (4, &Calibration::new(0.25, 0.25, "um")));
    assert_eq!(sandbox.info("clean.tif").extent.along(Axis::Z), 2);
    assert!(saved[3].plane.value(10, 10) < 50.0 && saved[3].plane.value(60, 40) > 380.0);
    let preset = asset("recipes/fluorescence.toml");
    sandbox.run(&format!("run plate/a.tif -o by-command.tif --recipe {preset}")).succeeded();
    assert_within(&saved[3].plane, &sandbox.load_pages("by-command.tif")[3].plane, 0.0, "the last page");

    user.clicks("Apply to folder");
    user.clicks("Start");
    user.sees("2 of 3 files done, 1 failed.");
    user.sees("broken.tif: ");
    assert_eq!(sandbox.files_in("plate/results"), ["a.tif", "b.tif"]);
    assert_eq!(sandbox.bytes("plate/results/b.tif"), sandbox.bytes("clean.tif"));
}

#[test]
fn a_fits_image_with_holes_is_stretched_deconvolved_and_upscaled() {
    let sandbox = Sandbox::pocl();
    let mut sky = spot(SampleType::F32, 10.0, 900.0, 1);
    sky.samples_mut::<f32>()[3 * 64 + 7] = f32::NAN;
    let data: Vec<u8> = sky.samples::<f32>().chunks(64).rev().flatten().flat_map(|value| value.to_be_bytes()).collect();
    let cards = "SIMPLE=T; BITPIX=-32; NAXIS=2; NAXIS1=64; NAXIS2=48; CRPIX1=10.5; CRPIX2=1; CDELT1=0.1; CDELT2=0.1";
    sandbox.write("sky.fits", fits(cards, &data));
    let mut user = starts(&sandbox, "sky.fits", "Deep sky");
    assert_eq!(user.field("Stretch").value().unwrap(), "Asinh");
    user.chooses("Stretch", "Log");
    user.saves("Save data", "sharp.fits");
    user.sees("Saved ");
    let saved = sandbox.load("sharp.fits");
    let card = saved.metadata.fits.as_ref().unwrap().cards.iter().find(|card| card.starts_with("CRPIX1")).unwrap();
    assert_eq!(card[10..].trim().parse(), Ok(20.5));
    assert!(saved.plane.summary().missing == 4 && saved.plane.value(14, 6).is_nan());
    assert!((saved.plane.summary().sum / sky.summary().sum - 1.0).abs() < 0.01);
    assert_within(&saved.plane, &by_preset(&sandbox, sky, "deep-sky"), 0.0, "the stretch changes no value");

    user.saves("Save data", "sharp.png");
    user.sees("PNG cannot hold f32");
    user.clicks("Cancel");
    user.waits();
    assert_eq!(sandbox.files_in(""), ["sharp.fits", "sky.fits"]);
    user.exports("shown.png");
    user.sees("shown.png.");
    let shown = sandbox.load("shown.png").plane;
    assert_eq!([shown.value(14, 6), shown.value(61, 41)], [0.0, 255.0]);
}

#[test]
fn a_scan_is_despeckled_upscaled_compared_and_exported() {
    let (sandbox, scan) = (Sandbox::pocl(), spot(SampleType::U8, 200.0, -170.0, 1));
    let dpi = |dots: f64| Calibration::new(1.0 / dots, 1.0 / dots, "inch");
    sandbox.save_pages("scan.png", &[&scan], &Metadata { calibration: dpi(300.0), ..Metadata::default() });
    let expected = by_preset(&sandbox, sandbox.load("scan.png").plane, "scan");
    let mut user = starts(&sandbox, "scan.png", "Scanned page");

    // Both panes show the same place, and the same values as the file will have.
    user.clicks("Side by side");
    for across in [0.25, 0.75] {
        user.harness.hover_at(user.on_canvas(0.0, -1.0));
        user.harness.run_steps(3);
        assert_eq!(user.count("before"), 0);
        user.harness.hover_at(user.on_canvas(across, 0.5) + eframe::egui::vec2(1.5, 1.5));
        user.sees(&format!(
            "x 32, y 24   before {}, after {}   at 2.709, 2.032 mm",
            scan.value(32, 24),
            expected.value(64, 48)
        ));
    }
    user.exports("page.png");
    user.sees("Saved ");
    let exported = sandbox.load("page.png");
    assert_eq!(exported.metadata.calibration, dpi(600.0));
    assert_within(&exported.plane, &expected, 0.0, "the export");
}

#[test]
fn a_signed_dicom_is_windowed_sharpened_measured_and_exported_as_shown() {
    let (sandbox, slice) = (Sandbox::pocl(), spot(SampleType::I16, -800.0, 1700.0, 1));
    let elements: [Element; 6] = [
        (0x28, 0x10, "US", &[48, 0]),
        (0x28, 0x11, "US", &[64, 0]),
        (0x28, 0x30, "DS", b"0.5\\0.5"),
        (0x28, 0x103, "US", &[1, 0]),
        (0x28, 0x1050, "DS", b"40"),
        (0x28, 0x1051, "DS", b"400"),
    ];
    sandbox.write("slice", dicom(&elements, slice.bytes()));
    let expected = by_preset(&sandbox, sandbox.load("slice").plane, "radiograph");
    let mut user = starts(&sandbox, "slice", "Radiograph");
    let level_and_width = |user: &User| ["Level", "Width"].map(|name| user.number(name));
    assert_eq!(level_and_width(&user), [40.0, 400.0]);
    user.chooses("Range", "Lung");
    assert_eq!(level_and_width(&user), [-600.0, 1500.0]);
    user.chooses("Range", "As opened");
    user.drags(PointerButton::Secondary, user.on_canvas(0.2, 0.2), user.on_canvas(0.4, 0.4));
    assert!(level_and_width(&user)[0] > 40.0 && level_and_width(&user)[1] > 400.0);
    user.sets("Level", 0.0);
    user.sets("Width", 2040.0);

    user.presses(Modifiers::NONE, Key::L);
    user.drags(PointerButton::Primary, user.on_canvas(0.3, 0.43), user.on_canvas(0.7, 0.43));
    user.saves("Export CSV", "profile.csv");
    user.sees("profile.csv.");
    let table = String::from_utf8(sandbox.bytes("profile.csv")).unwrap();
    assert!(table.starts_with("distance (mm),x,y,before,after\n") && table.lines().count() > 20, "{table}");
    for (index, line) in table.lines().skip(1).enumerate() {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        let (x, y) = (cells[1] as usize, cells[2] as usize);
        assert!((cells[0] - 0.5 * index as f64).abs() < 0.26, "{line}");
        assert_eq!((y, cells[3], cells[4]), (20, slice.value(x, y), expected.value(x, y)));
    }
    user.presses(Modifiers::NONE, Key::R);
    user.drags(PointerButton::Primary, user.on_canvas(0.01, 0.01), user.on_canvas(0.999, 0.999));
    user.sees(&slice.summary().sum.to_string());

    user.clicks("Export as shown");
    user.clicks("Scale bar");
    user.saves("Export", "shown.png");
    user.sees("shown.png.");
    let shades = expected.mapped(SampleType::U8, |value| (value + 1020.0) / 8.0 + 1e-6).unwrap();
    assert_within(&sandbox.load("shown.png").plane, &shades, 1.0, "the export");
}
