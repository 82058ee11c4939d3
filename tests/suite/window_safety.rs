//! The window loses no work, and asks only where something could be lost.

use eframe::egui::{self, Event, Key, Modifiers};
use egui_kittest::kittest::Queryable;
use greyscope::picture::SampleType::{F32, U8, U16};

use crate::support::*;
use crate::user::User;

#[test]
fn a_save_that_waits_for_an_answer_outlasts_other_questions() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &noise(20, 10, F32, 1));
    sandbox.write("kernel.toml", "version = 1\n[[step]]\nname = \"kernel\"\nfile = \"k.cl\"\n");
    let mut user = User::new(&sandbox);
    user.drop_file("in.tif");
    user.saves("Save data", "out.png");
    user.sees("PNG cannot hold f32");
    assert!(user.is_stopped_from_quitting());
    user.clicks("Cancel");
    user.drop_file("kernel.toml");
    user.sees("Drag kernel");
    user.presses(Modifiers::NONE, Key::Enter);
    user.sees("out.png.");
    assert_eq!(sandbox.info("out.png").extent, extent([1, 1, 1, 20, 40]));

    // Enter has answered the first question, but it lets no program run.
    user.presses(Modifiers::NONE, Key::Enter);
    assert_eq!(user.count("wants to run a program"), 1);
}

#[test]
fn a_folder_run_counts_as_saving_only_if_it_wrote_the_image_that_is_shown() {
    let sandbox = Sandbox::new();
    sandbox.save("plate/a.tif", &noise(20, 10, U8, 1));
    sandbox.write("plate/results/a.tif", "taken");
    let mut user = User::new(&sandbox);
    user.drop_file("plate/a.tif");
    user.adds_step("invert");
    user.sees("by the reference");
    user.clicks("Apply to folder");
    user.clicks("Start");
    user.sees("0 of 1 files done, 1 failed.");
    user.sees("by the reference");
    assert!(user.is_stopped_from_quitting());
    user.clicks("Cancel");

    std::fs::remove_file(sandbox.path("plate/results/a.tif")).unwrap();
    user.clicks("Apply to folder");
    user.clicks("Start");
    user.sees("1 of 1 files done");
    user.sees("by the reference");
    assert!(!user.is_stopped_from_quitting());
}

#[test]
fn a_panic_in_the_engines_thread_is_an_error_and_the_work_goes_on() {
    let sandbox = Sandbox::new();
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    user.sees("by the reference");
    let canvas = user.harness.get_by_label("Canvas").rect();
    assert!(canvas.area() >= 2.0 / 3.0 * 1280.0 * 720.0, "{canvas}");
    user.harness.state_mut().start_task("Failing", |_, _| panic!("on purpose"));
    user.sees("A fault in Greyscope stopped the work (on purpose)");
    assert_eq!(user.harness.get_by_label("Canvas").rect(), canvas);
    user.adds_step("invert");
    user.saves("Save data", "out.tif");
    user.sees("out.tif.");
    assert!(sandbox.load("out.tif").metadata.history[0].contains("scale-up2 | invert"));
}

#[test]
fn a_path_is_typed_in_any_usual_way_or_picked_from_its_folder() {
    let sandbox = Sandbox::new();
    for (name, width) in [("my data/a b.tif", 11), ("my data/100%.tif", 12), ("my data/third.tif", 13)] {
        sandbox.save(name, &noise(width, 5, U8, 1));
    }
    let folder = sandbox.path("my data").display().to_string();
    let mut user = User::new(&sandbox);
    let address = format!("file://{}/100%25.tif", folder.replace(' ', "%20"));
    for (text, size) in [(format!("\"{folder}/a b.tif\""), "11 x 5"), (address, "12 x 5")] {
        user.presses(Modifiers::COMMAND, Key::O);
        user.types("Path", &text);
        user.presses(Modifiers::NONE, Key::Enter);
        user.sees(size);
    }
    user.presses(Modifiers::COMMAND, Key::O);
    user.clicks("third.tif");
    user.clicks("OK");
    user.sees("13 x 5");
    user.harness.event(Event::Paste(format!("'{folder}/a b.tif'")));
    user.sees("11 x 5");
}

#[test]
fn advice_on_clipping_fits_the_format_that_is_written() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &noise(20, 10, U16, 1));
    let advice = |output: &str| sandbox.run(&format!("run in.tif -o {output} --step unsharp")).succeeded().stderr;
    assert!(advice("out.tif").contains("; the type f32 keeps them"));
    assert!(advice("out.png").contains("; a TIFF or FITS of the type f32 keeps them"));
}

#[test]
fn the_settings_of_the_first_release_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.save("last.png", &noise(20, 10, U8, 1));
    let recipe = "version = 1\n\n[[step]]\nname = \"median\"\nradius = 2\n\n[[step]]\nname = \"sobel\"\n";
    let layout = "theme = \"light\"\nzoom = 1.0\nwindow = [1280.0, 720.0]\nimages_width = 260.0\nsteps_width = 350.0\n\
        drawer_height = 185.0\neditor_height = 290.0\nis_drawer_open = true\ntab = \"devices\"\nmode = \"side-by-side\"\n";
    let last = sandbox.path("last.png");
    let old = format!(
        "version = 1\ndevice = \"builtin\"\nrecent = [{last:?}]\nrecipe = {recipe:?}\nsteps_off = [1]\n[layout]\n{layout}"
    );
    sandbox.write(".cache/greyscope/settings.toml", &old);
    let mut user = User::new(&sandbox);
    user.sees("Self-test");
    user.clicks("last.png");
    user.clicks("Images and metadata");
    assert_eq!((user.harness.ctx.theme(), user.steps()), (egui::Theme::Light, vec!["median".into(), "sobel".into()]));
    let canvas = user.harness.get_by_label("Canvas").rect();
    for tab in ["Kernel editor", "Timing", "Devices"] {
        user.clicks(tab);
        assert_eq!(user.harness.get_by_label("Canvas").rect(), canvas);
    }
    drop(user);

    let old: toml::Table = old.parse().unwrap();
    let new: toml::Table = std::fs::read_to_string(sandbox.settings_path()).unwrap().parse().unwrap();
    assert_eq!(new["layout"]["are_images_open"].as_bool(), Some(true));
    for key in ["device", "recent", "recipe", "steps_off"] {
        assert_eq!(new[key], old[key]);
    }
    // The drawer now has one height for all its tabs.
    for (key, value) in old["layout"].as_table().unwrap().iter().filter(|(key, _)| *key != "editor_height") {
        assert_eq!(&new["layout"][key], value, "{key}");
    }
}
