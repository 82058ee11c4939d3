//! Stacks and figures in the window.

use eframe::egui::{Event, Key, Modifiers, PointerButton};
use egui_kittest::kittest::Queryable;
use greyscope::formats::Output;
use greyscope::picture::SampleType::{U8, U16};
use greyscope::picture::{Axis, Block, Calibration, Channel, Info, Metadata, PagePosition};

use crate::figures::frames_of_png;
use crate::support::*;
use crate::user::User;

fn volume() -> Metadata {
    let calibration = Some(Calibration { z: Some(2.0), ..Calibration::new(0.5, 0.5, "um").unwrap() });
    Metadata { calibration, z_is_depth: true, ..Metadata::default() }
}

fn opens<'a>(sandbox: &'a Sandbox, name: &str) -> User<'a> {
    let mut user = User::new(sandbox);
    user.drop_file(name);
    user.sees("by the reference");
    user
}

fn clicks_at(user: &mut User, name: &str, across: f32, down: f32) {
    let place = user.harness.get_by_label(name).rect().lerp_inside([across, down]);
    user.drags(PointerButton::Primary, place, place);
}

#[test]
fn two_channels_become_a_projected_figure_that_the_command_line_makes_too() {
    let sandbox = Sandbox::new();
    let channels = ["Actin", "Nuclei"].map(|name| Channel { name: name.into(), ..Channel::default() }).into();
    sandbox.save_stack("in.tif", &noise_stack([1, 2, 4, 30, 40], U16, 1), Metadata { channels, ..volume() });
    let mut user = opens(&sandbox, "in.tif");
    assert_eq!(user.count("Missing pixels"), 0);
    user.clicks("Colour of Nuclei");
    user.clicks("Cyan");
    user.presses(Modifiers::NONE, Key::Escape);
    user.clicks("Projection");
    user.sees("40 x 30, projected");
    for (name, white) in [("Actin", 50_000.0), ("Nuclei", 70_000.0)] {
        user.clicks(name);
        user.sees("by the reference");
        user.sets("Black", 100.0);
        user.sets("White", white);
    }
    user.exports("window.png");
    user.sees("window.png.");
    let styles = "--channel 1:100..50000 --channel 2:cyan:100..70000";
    sandbox.run(&format!("figure in.tif -o command.png --step scale-up2 --step project {styles}")).succeeded();
    let [window, command] = ["window.png", "command.png"].map(|name| frames_of_png(sandbox.bytes(name)).remove(0));
    assert!(window.pixels == command.pixels && window.bar_length() == 160);

    user.clicks("Show Nuclei");
    user.exports("actin.png");
    user.sees("actin.png.");
    let actin = frames_of_png(sandbox.bytes("actin.png")).remove(0);
    assert!(matches!(actin.at(300, 200), [0, 1..=255, 0]));

    user.saves("Save data", "data.tif");
    user.sees("data.tif.");
    assert_eq!(sandbox.info("data.tif").extent.along(Axis::Z), 4);
}

#[test]
fn a_volume_opens_on_its_content_with_one_range_and_is_cut_in_three_planes() {
    let sandbox = Sandbox::new();
    let value = |index: usize| (index % 40 * [0, 0, 0, 1, 10][index / 1200]) as f64;
    sandbox.save_stack("in.tif", &stack([1, 1, 5, 30, 40], U16, &(0..6000).map(value).collect::<Vec<_>>()), volume());
    let mut user = opens(&sandbox, "in.tif");
    assert_eq!([user.number("Slice's number"), user.number("White")], [5.0, 390.0]);
    user.presses(Modifiers::NONE, Key::PageUp);
    user.sees("6 µm");
    user.sees("by the reference");
    assert_eq!([user.number("Slice's number"), user.number("White")], [4.0, 390.0]);

    user.clicks("Three planes");
    user.sees("XZ plane");
    // The volume is 20 µm wide, 15 high and 10 deep.
    let [below, beside] = ["XZ plane", "YZ plane"].map(|name| user.harness.get_by_label(name).rect().aspect_ratio());
    assert!((below - 2.0).abs() < 0.02 && (beside - 10.0 / 15.0).abs() < 0.02, "{below} {beside}");
    clicks_at(&mut user, "XZ plane", 0.2, 0.3);
    assert_eq!(user.number("Slice's number"), 2.0);
    clicks_at(&mut user, "YZ plane", 0.9, 0.5);
    assert_eq!(user.number("Slice's number"), 5.0);

    user.clicks("One page");
    user.clicks("Play the slices");
    user.sees("2 µm");
    user.clicks("Pause the slices");

    user.adds_step("sobel");
    user.sees("to 390");
    assert_eq!(user.count("own range"), 2);
    // A range that was taken from a blank slice does not outlast one with content.
    user.sets("Slice", 5.0);
    user.sees("8 µm");
    user.sees("by the reference");
    assert!(user.number("White") > 10.0);
    user.adds_step("reslice");
    user.sees("Result's slice");
    user.sees("of 60");
}

#[test]
fn the_rectangle_covers_one_area_gives_profiles_and_crops_and_the_line_sets_the_scale() {
    let sandbox = Sandbox::new();
    let values: Vec<f64> = [30.0, 20.0, 10.0].into_iter().flat_map(|level| [level; 1200]).collect();
    sandbox.save_stack(
        "in.tif",
        &stack([3, 1, 1, 30, 40], U8, &values),
        Metadata { interval: Some(1.5), ..Metadata::default() },
    );
    let mut user = opens(&sandbox, "in.tif");
    user.presses(Modifiers::NONE, Key::R);
    let page = user.harness.get_by_label("Canvas").rect();
    let at = |x: f32, y: f32| page.center() + eframe::egui::vec2(x - 20.0, y - 15.0) * page.height() / 30.0;
    // Its sides lie in the halves of pixels that the result, being twice as fine, could leave out.
    user.drags(PointerButton::Primary, at(4.7, 3.7), at(13.3, 11.3));
    user.sees("360");
    assert_eq!(user.harness.query_all_by_label("90").count(), 1);
    user.saves("Export CSV", "fading.csv");
    user.sees("fading.csv.");
    assert_eq!(sandbox.bytes("fading.csv"), b"time (s),frame,before,after\n0,1,30,30\n1.5,2,20,20\n3,3,10,10\n");

    user.presses(Modifiers::COMMAND, Key::J);
    user.presses(Modifiers::NONE, Key::L);
    user.drags(PointerButton::Primary, at(5.0, 20.0), at(15.0, 20.0));
    user.clicks("Set the scale by the line");
    user.types("Length", "5");
    user.presses(Modifiers::NONE, Key::Enter);
    user.clicks("Crop to the rectangle");
    assert_eq!(user.steps(), ["set-scale", "scale-up2", "crop"]);
    user.saves("Save data", "out.tif");
    user.sees("out.tif.");
    let saved = sandbox.info("out.tif");
    assert_eq!(saved.extent, extent([3, 1, 1, 18, 20]));
    assert!((saved.metadata.calibration.unwrap().x - 0.25).abs() < 1e-4);
}

#[test]
fn a_series_opens_as_one_stack_and_other_files_can_be_joined() {
    let sandbox = Sandbox::new();
    for name in
        ["run/lights/m31_9.tif", "run/lights/m31_10.tif", "run/odd/left.tif", "run/odd/right.tif", "run/odd/x.tif"]
    {
        sandbox.save(name, &noise(12, 9, U16, 1));
    }
    let mut user = opens(&sandbox, "run");
    user.sees("lights (2 files)");
    user.sees("of 2");
    user.clicks("Join as a stack");
    user.clicks("x.tif");
    user.presses(Modifiers::NONE, Key::Enter);
    user.sees("left.tif and 1 more");
    assert_eq!([user.count("right.tif"), user.count("x.tif")], [0, 1]);
    user.clicks("Split into its files");
    user.sees("right.tif");
    user.sees("by the reference");

    user.clicks("Export as shown");
    user.clicks("For a whole folder");
    user.clicks("Start");
    user.sees("3 of 3 files done");
    assert_eq!(sandbox.files_in("run/odd/figures"), ["left.png", "right.png", "x.png"]);
}

#[test]
fn a_files_images_are_listed_and_its_metadata_is_tidy_and_searched() {
    let sandbox = Sandbox::new();
    let imagej_properties =
        [("loop", "false"), ("zoom", "0.39999999999999974")].map(|(a, b)| (a.into(), b.into())).into();
    sandbox.save_stack("stack.tif", &noise_stack([1, 1, 2, 8, 8], U8, 1), Metadata { imagej_properties, ..volume() });
    let planes = [noise(12, 9, U8, 1), noise(21, 7, U8, 1)];
    let output =
        Output::create(&sandbox.path("two.tif"), &planes.each_ref().map(|it| Info::of_plane(it)), false).unwrap();
    for (image, plane) in planes.into_iter().enumerate() {
        output.write(image, &Block::of_page(PagePosition::default(), plane)).unwrap();
    }
    output.publish().unwrap();
    let mut user = opens(&sandbox, "two.tif");
    user.clicks("Image 2");
    user.sees("Before  21 x 7");

    user.drop_file("stack.tif");
    user.sees("Zoom");
    assert_eq!([user.count("false"), user.count("0.399"), user.harness.query_all_by_label("0.4").count()], [0, 0, 1]);
    user.types("Search the metadata", "spac");
    assert_eq!([user.count("Spacing"), user.count("Format")], [1, 0]);
}

#[test]
fn steps_are_found_by_purpose_and_take_a_file_that_is_open_or_dropped() {
    let sandbox = Sandbox::new();
    for (name, level) in [("in.tif", 50.0), ("dark.tif", 20.0), ("darker.tif", 5.0)] {
        sandbox.save(name, &plane(4, U8, &[level; 16]));
    }
    let mut user = opens(&sandbox, "dark.tif");
    for query in ["deblur", "denoise", "upscale"] {
        user.adds_step(query);
    }
    assert_eq!(user.steps(), ["scale-up2", "deconvolve", "denoise", "super-resolve"]);
    user.clicks("Deconvolve");
    user.sees("Sigma");
    assert_eq!([user.count("Wavelength"), user.count("Scope")], [0, 0]);
    for _ in 0..4 {
        user.clicks("Remove");
    }

    user.drop_file("in.tif");
    user.adds_step("arithmetic");
    user.clicks("Choose from the open images");
    user.clicks("dark.tif");
    user.presses(Modifiers::NONE, Key::Escape);
    user.harness.hover_at(user.on_canvas(0.6, 0.5));
    user.sees("before 50, after 30");
    user.harness.event(Event::PointerMoved(user.field("With").rect().center()));
    user.harness.step();
    user.drop_file("darker.tif");
    user.harness.hover_at(user.on_canvas(0.6, 0.5));
    user.sees("before 50, after 45");
}
