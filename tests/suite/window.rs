//! The window, driven through its accessibility tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eframe::egui::{self, Key, accesskit::Role};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use greyscope::app::Window;
use greyscope::picture::{Metadata, SampleType};

use crate::support::*;

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

struct User<'a> {
    sandbox: &'a Sandbox,
    harness: Harness<'static, Window>,
}

impl<'a> User<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        let launcher = sandbox.launcher();
        let window =
            |creation: &mut eframe::CreationContext| Window::new(&creation.egui_ctx, launcher).without_system_dialogs();
        Self { sandbox, harness: Harness::builder().with_size([1280.0, 800.0]).build_eframe(window) }
    }

    fn drop_file(&mut self, name: &str) {
        self.harness.input_mut().dropped_files.push(Arc::new(Dropped(self.sandbox.path(name))));
        self.harness.step();
    }

    fn count(&self, text: &str) -> usize {
        self.harness.query_all_by_label_contains(text).count()
    }

    #[track_caller]
    fn sees(&mut self, text: &str) {
        wait_for(text, || {
            self.harness.step();
            (self.count(text) > 0).then_some(())
        });
        self.harness.run_steps(3);
    }

    /// The last of that name, which is the one in a menu or dialog if there is one.
    #[track_caller]
    fn clicks(&mut self, text: &str) {
        self.sees(text);
        let exact = self.harness.query_all_by_label(text).last();
        exact.or(self.harness.query_all_by_label_contains(text).last()).unwrap().click_accesskit();
        self.harness.run_steps(3);
    }

    fn picks_device(&mut self, entry: &str) {
        self.harness.get_by_role_and_label(Role::ComboBox, "Device").click();
        self.sees(entry);
        self.harness.get_by_label_contains(entry).click();
        self.harness.run_steps(3);
    }

    fn saves(&mut self, button: &str, name: &str) {
        self.clicks(button);
        self.harness.get_by_role_and_label(Role::TextInput, "Path").focus();
        self.harness.key_press_modifiers(egui::Modifiers::COMMAND, Key::A);
        self.harness.step();
        self.harness
            .get_by_role_and_label(Role::TextInput, "Path")
            .type_text(self.sandbox.path(name).to_str().unwrap());
        self.harness.step();
        self.clicks("OK");
    }
}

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
    user.clicks("median");
    user.clicks("Move up");
    user.harness.get_by_role_and_label(Role::Slider, "radius").set_value_accesskit(2.0);
    user.saves("Save", "out.tif");
    user.sees("Saved ");
    let expected = reference(&image, "median:radius=2 scale-up2", None).0;
    assert_eq!(sandbox.load_pages("out.tif").len(), 2);
    assert_within(&sandbox.load_pages("out.tif")[1].plane, &expected, 0.0, "the saved stack");

    sandbox.write("taken.png", "precious");
    user.sees(", checked");
    user.saves("Export", "taken.png");
    user.sees("Saving would replace");
    assert_eq!(sandbox.bytes("taken.png"), b"precious");
    user.clicks("Replace");
    user.sees("8-bit shades");
    let shown = sandbox.load("taken.png").plane;
    assert_eq!((shown.size(), shown.sample_type()), (expected.size(), SampleType::U8));

    user.saves("Save recipe", "recipe.toml");
    user.sees("recipe.toml.");
    assert_eq!(
        greyscope::steps::Recipe::load(&sandbox.path("recipe.toml")).unwrap(),
        recipe("median:radius=2 scale-up2")
    );
}

#[test]
fn each_device_has_its_timing_and_its_log() {
    let sandbox = Sandbox::faulty_gpu("warning");
    let mut user = User::new(&sandbox);
    user.clicks("Try the sample");
    user.sees(", checked");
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
    assert_eq!((user.count("sample.png"), user.count("by the reference")), (1, 1));
    user.drop_file("recipe.toml");
    user.sees("sobel");

    user.clicks("Devices");
    user.sees("install pocl-opencl-icd");
    user.clicks("Self-test");
    user.sees("| ok 0");
}
