//! The window, driven through its accessibility tree.

use eframe::egui::{self, Key, Modifiers, accesskit::Role};
use egui_kittest::kittest::Queryable;
use greyscope::picture::{Metadata, SampleType};

use crate::support::*;
use crate::user::User;

#[test]
fn a_dropped_image_is_run_edited_and_saved() {
    let (sandbox, image) = (Sandbox::pocl(), noise(61, 43, SampleType::U16, 1));
    sandbox.save_pages("stack.tif", &[&image, &image], &Metadata::default());
    let mut user = User::new(&sandbox);
    user.sees("Drop a greyscale image here");
    user.drop_file("stack.tif");
    user.sees("61 x 43");
    user.sees(", checked");

    user.clicks("Add step");
    user.clicks("Median");
    user.clicks("Move up");
    user.harness.get_by_role_and_label(Role::Slider, "Radius").set_value_accesskit(2.0);
    user.saves("Save data", "out.tif");
    user.sees("Saved ");
    let expected = reference(&image, "median:radius=2 scale-up2", None).0;
    assert_eq!(sandbox.load_pages("out.tif").len(), 2);
    assert_within(&sandbox.load_pages("out.tif")[1].plane, &expected, 0.0, "the saved stack");

    sandbox.write("taken.png", "precious");
    user.sees(", checked");
    user.exports("taken.png");
    user.sees("Saving would replace");
    assert_eq!(sandbox.bytes("taken.png"), b"precious");
    user.clicks("Replace");
    user.sees("Saved ");
    let shown = sandbox.load("taken.png").plane;
    assert_eq!((shown.size(), shown.sample_type()), (expected.size(), SampleType::U8));

    user.clicks("File");
    user.saves("Save recipe", "recipe.toml");
    user.sees("recipe.toml.");
    assert_eq!(
        greyscope::steps::Recipe::load(&sandbox.path("recipe.toml")).unwrap(),
        recipe("median:radius=2 scale-up2")
    );
}

#[test]
fn a_page_larger_than_memory_is_computed_only_where_it_is_in_view() {
    let sandbox = Sandbox::pocl();
    crate::stores::write_empty_array(&sandbox, "huge.zarr", &[200_000, 2000], &[512, 2000]);
    let mut user = User::new(&sandbox);
    user.drop_file("huge.zarr");
    user.sees("2000 x 200000");
    user.sees("too large to load");
    assert_eq!(user.count(", checked"), 0);
    user.clicks("1:1");
    user.sees(", checked");
}

#[test]
fn each_device_has_its_timing_and_its_log() {
    let sandbox = Sandbox::faulty_gpu("warning");
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    user.sees(", checked");
    user.clicks("Timing");
    let rows = |user: &User| user.harness.query_all_by_label("ok").count();
    assert_eq!(rows(&user), 1);
    for heading in ["Build", "Upload", "Kernel", "Download", "Total"] {
        user.harness.get_by_label(heading);
    }

    user.picks_device("Greyscope's own");
    user.sees("by the reference");
    assert_eq!(rows(&user), 2);
    user.clicks("Compare devices");
    wait_for("a row for each device", || {
        user.harness.step();
        (rows(&user) == 3).then_some(())
    });

    user.sees("by the reference");
    user.saves("Export CSV", "times.csv");
    user.sees("times.csv.");
    let table = String::from_utf8(sandbox.bytes("times.csv")).unwrap();
    let cells: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((cells.len(), cells[0][10], &cells[1][..3]), (4, "scale-up2 (ms)", &["pocl:0", "Posing GPU", "ok"][..]));
    assert!(cells[1][10].parse::<f64>().unwrap() > 0.0);
    user.clicks("Difference");
    user.clicks("Back to the result");
    user.clicks("Use the fastest");
    user.sees(", checked");

    user.clicks("Build log");
    user.clicks("Posing GPU (pocl:0)");
    user.sees("passed its known-answer test");
    assert_eq!(user.count("a word from the compiler"), 1);
    user.clicks("(pocl:1)");
    assert_eq!((user.count("passed its known-answer test"), user.count("a word from the compiler")), (1, 0));
}

#[test]
fn an_old_gpu_stays_selectable_and_the_banner_tells_where_its_work_ran() {
    let sandbox = Sandbox::old_gpu();
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    let story = "offers OpenCL C 1.1, but scale-up2 needs 1.2. Ran on the CPU (";
    user.sees(story);

    user.picks_device("Greyscope's own");
    user.sees("by the reference");
    assert_eq!(user.count(story), 0);
    user.harness.get_by_role_and_label(Role::ComboBox, "Device").click();
    user.sees("Its work will go to the CPU");
    user.harness.get_by_label_contains("rusticl, GPU, OpenCL C 1.1").click();
    user.sees(story);
    user.clicks("Show log");
    user.sees("passed its known-answer test");
}

#[test]
fn the_window_lives_through_a_hung_driver_a_hung_kernel_and_a_crash() {
    let sandbox = Sandbox::pocl().with_library("broken", &faulty_library()).with("DRIVER_FAULT", "hang");
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    user.picks_device("(pocl:0)");
    user.sees(", checked");

    let sandbox = Sandbox::faulty_gpu("launch-hang:1");
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    user.sees("Running");
    sandbox.hung_worker();
    user.clicks("Cancel");
    user.sees("Cancelled.");
    std::fs::remove_file(sandbox.path(".hung")).unwrap();
    user.clicks("Run again");
    wait_for("a second try", || {
        user.harness.step();
        sandbox.path(".hung").exists().then_some(())
    });
    signal(sandbox.hung_worker(), "KILL");
    user.sees("Posing GPU crashed while running a kernel");
    user.sees(", checked");
}

#[test]
fn a_bad_drop_is_explained_and_costs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("words.png", "These are not pixels.");
    sandbox.write("recipe.toml", "version = 1\n[[step]]\nname = \"sobel\"");
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    user.sees("by the reference");
    user.drop_file("words.png");
    user.sees("it is not an image");
    assert_eq!((user.count("Before"), user.count("by the reference")), (1, 1));
    user.drop_file("recipe.toml");
    user.sees("sobel");

    user.clicks("Devices");
    user.sees("install pocl-opencl-icd");
    user.clicks("Self-test");
    user.sees("| ok 0");
}

#[test]
fn steps_are_searched_dragged_switched_off_undone_and_remembered() {
    let sandbox = Sandbox::new();
    sandbox.save("first.png", &noise(30, 20, SampleType::U8, 1));
    let mut user = User::new(&sandbox);
    user.drop_file("first.png");
    user.picks_device("Greyscope's own");
    user.adds_step("despeckle");
    user.adds_step("sobel");
    assert_eq!(user.steps(), ["scale-up2", "median", "sobel"]);
    // The steps move down when a result of floats brings the colour for missing pixels.
    user.sees("Missing pixels");
    let [from, to] = ["Drag sobel", "Drag scale-up2"].map(|name| user.harness.get_by_label(name).rect().center());
    user.drags(egui::PointerButton::Primary, from, to);
    assert_eq!(user.steps(), ["sobel", "scale-up2", "median"]);
    user.presses(Modifiers::COMMAND, Key::Z);
    user.presses(Modifiers::COMMAND, Key::Z);
    assert_eq!(user.steps(), ["scale-up2", "median"]);
    user.presses(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    assert_eq!(user.steps(), ["scale-up2", "median", "sobel"]);
    user.harness.get_by_role_and_label(Role::CheckBox, "Use median").click();
    user.clicks("View");
    user.clicks("Light theme");
    drop(user);

    let mut user = User::new(&sandbox);
    user.clicks("first.png");
    user.sees("by the reference");
    assert_eq!(user.harness.ctx.theme(), egui::Theme::Light);
    assert_eq!(user.harness.get_by_role_and_label(Role::ComboBox, "Device").value().unwrap(), "builtin");
    user.saves("Save data", "out.tif");
    user.sees("Saved ");
    let expected = reference(&sandbox.load("first.png").plane.into(), "scale-up2 sobel", None).0;
    assert_within(&sandbox.load("out.tif").plane, &expected, 0.0, "the remembered steps");
}

#[test]
fn settings_of_a_newer_version_are_left_alone_and_an_absent_device_gives_way() {
    let (sandbox, newer) = (Sandbox::new(), "version = 2\ndevice = \"gone:0\"\nmore = true\n");
    sandbox.write(".cache/greyscope/settings.toml", newer);
    let mut user = User::new(&sandbox);
    user.sees("gone:0 is no longer there");
    user.adds_step("invert");
    drop(user);
    assert_eq!(std::fs::read_to_string(sandbox.settings_path()).unwrap(), newer);
}

#[test]
fn an_image_is_pasted_and_copied_and_not_lost_unasked() {
    let sandbox = Sandbox::new();
    let mut user = User::new(&sandbox);
    user.clicks("Remove");
    let image = egui::ColorImage::from_gray([3, 2], &[0, 50, 100, 150, 200, 250]);
    user.harness.event(egui::Event::PasteImage(image.clone().into()));
    user.sees("3 x 2");
    let copied = wait_for("a copy", || {
        user.harness.event(egui::Event::Copy);
        user.harness.step();
        user.harness.output().platform_output.commands.iter().find_map(|command| match command {
            egui::OutputCommand::CopyImage(image) => Some(image.clone()),
            _ => None,
        })
    });
    assert_eq!(copied.pixels(), image.pixels());

    user.presses(Modifiers::COMMAND, Key::W);
    user.sees("came from the clipboard");
    user.clicks("Cancel");
    assert!(user.is_stopped_from_quitting());
    user.clicks("Cancel");
    user.saves("Save data", "kept.png");
    user.sees("Saved ");
    assert!(!user.is_stopped_from_quitting());
    user.adds_step("invert");
    assert!(user.is_stopped_from_quitting());
}

#[test]
fn the_pointer_reads_the_same_feature_before_and_after_a_crop_and_a_turn() {
    let sandbox = Sandbox::new();
    let ramp: Vec<f64> = (0..40 * 30).map(f64::from).collect();
    sandbox.save("ramp.tif", &plane(40, SampleType::U16, &ramp));
    let steps = recipe("crop:x=20,y=4,width=9,height=11 rotate:degrees=90 resize:scale=3,filter=nearest");
    sandbox.write("turn.toml", steps.to_toml());
    let mut user = User::new(&sandbox);
    user.drop_file("turn.toml");
    user.sees("crop");
    user.drop_file("ramp.tif");
    user.sees("by the reference");
    let middle = user.on_canvas(0.5, 0.5);
    user.harness.hover_at(middle + egui::vec2(12.0, 0.0));
    user.sees("x 24, y 9   before 384, after 384");
}
