//! Users' kernels in the window.

use eframe::egui::{Key, Modifiers};
use greyscope::picture::SampleType;

use crate::support::*;
use crate::user::User;
use crate::user_kernels::{EACH_PIXEL, kernel};

/// A flat image of 10, with the pointer on it and no step.
fn starts(sandbox: &Sandbox) -> User<'_> {
    sandbox.save("flat.png", &plane(8, SampleType::U8, &[10.0; 64]));
    let mut user = User::new(sandbox);
    user.clicks("Remove");
    user.drop_file("flat.png");
    user.sees("8 x 8");
    user
}

#[track_caller]
fn reads(user: &mut User, value: u32) {
    user.harness.hover_at(user.on_canvas(0.55, 0.5));
    user.sees(&format!("before 10, after {value}"));
}

#[test]
fn a_broken_kernel_is_dropped_and_mended_and_the_image_changes() {
    let sandbox = Sandbox::pocl();
    let source =
        |factor: &str| format!("#include \"more.h\"\n{}", kernel(&format!("{EACH_PIXEL} {factor} * src[0] + MORE;")));
    sandbox.write("my kernels/k.cl", source("thre").replace('\n', "\r\n"));
    sandbox.write("my kernels/more.h", "#define MORE 1");
    let mut user = starts(&sandbox);
    user.drop_file("my kernels/k.cl");
    user.clicks("k.cl, line 3: use of undeclared identifier 'thre'");
    // The click has put the cursor on the mistake.
    (0..4).for_each(|_| user.presses(Modifiers::NONE, Key::Delete));
    user.harness.event(eframe::egui::Event::Text("3".into()));
    user.presses(Modifiers::COMMAND, Key::Enter);
    reads(&mut user, 31);
    user.sees("unchecked");
    assert_eq!(sandbox.bytes("my kernels/k.cl"), source("3").replace('\n', "\r\n").as_bytes());

    // Another editor saves the include, first broken and then sound.
    sandbox.write("my kernels/more.h", "\nnonsense\n#define MORE 2");
    user.sees("more.h, line 2");
    reads(&mut user, 31);
    sandbox.write("my kernels/more.h", "#define MORE 5");
    reads(&mut user, 35);

    user.types("Kernel source", &source("4"));
    sandbox.write("my kernels/k.cl", source("6"));
    user.sees("Another program has saved this file");
    user.presses(Modifiers::COMMAND, Key::Enter);
    reads(&mut user, 65);
    assert!(user.is_stopped_from_quitting() && user.count("The changes to") == 1);
}

#[test]
fn a_new_kernel_has_a_slider_and_a_recipe_runs_it_only_when_allowed() {
    let sandbox = Sandbox::pocl();
    let mut user = starts(&sandbox);
    user.clicks("Kernel editor");
    user.saves("New kernel", "new.cl");
    user.sees("unchecked");
    user.sets("gain", 2.5);
    reads(&mut user, 25);
    user.clicks("File");
    user.saves("Save recipe", "recipe.toml");
    user.sees("recipe.toml.");
    assert!(String::from_utf8(sandbox.bytes("recipe.toml")).unwrap().ends_with("file = \"new.cl\"\ngain = 2.5\n"));

    user.drop_file("recipe.toml");
    user.sees("The recipe wants to run a program");
    assert!(user.count(sandbox.path("new.cl").to_str().unwrap()) > 0);
    user.clicks("Cancel");
    user.sees("has not been allowed to run");
    drop(user);

    // Nor does a remembered recipe run it.
    let mut user = User::new(&sandbox);
    user.drop_file("flat.png");
    user.sees("has not been allowed to run");
    user.clicks("Allow it to run");
    user.clicks("Allow");
    reads(&mut user, 25);
}

#[test]
fn a_source_that_is_no_step_is_built_on_every_device_when_it_is_dropped() {
    let sandbox = Sandbox::pocl().with_oclgrind();
    sandbox.write("k.cl", "kernel void Test(global float4* out) { out[0] = 1; }");
    let mut user = User::new(&sandbox);
    user.drop_file("k.cl");
    user.sees("PoCL: ok");
    user.sees("Oclgrind Simulator: ok");
    user.sees("out is `float4*`");
}

#[test]
fn a_parameter_gets_a_field_and_an_enlargement_its_annotations_in_one_click() {
    let sandbox = Sandbox::pocl();
    let source = "kernel void k(global const float* in, global float* out, int w, float gain) {
        int x = get_global_id(0), y = get_global_id(1);
        for (int i = 0; i < 4; i++) out[(2 * y + i / 2) * 2 * w + 2 * x + i % 2] = gain * in[y * w + x]; }";
    sandbox.write("k.cl", source);
    let mut user = starts(&sandbox);
    user.drop_file("k.cl");
    user.clicks("Add @scale 2 and @grid input");
    reads(&mut user, 10);
    user.sets("gain", 3.0);
    reads(&mut user, 30);
    assert_eq!(sandbox.bytes("k.cl"), format!("// @scale 2\n// @grid input\n{source}").as_bytes());
}

#[test]
fn the_editor_indents_and_finds() {
    let sandbox = Sandbox::pocl();
    sandbox.write("k.cl", "");
    let mut user = User::new(&sandbox);
    user.drop_file("k.cl");
    user.types("Kernel source", "void é(int One) {");
    for line in ["if (one) {", "return;", "}", "}"] {
        user.presses(Modifiers::NONE, Key::Enter);
        user.harness.event(eframe::egui::Event::Text(line.into()));
        user.harness.run_steps(2);
    }
    user.presses(Modifiers::COMMAND, Key::F);
    user.types("Text to find", "one");
    user.sees("1 of 2");
    user.presses(Modifiers::NONE, Key::Enter);
    user.sees("2 of 2");
    // Leaving the search selects its match in the source.
    user.presses(Modifiers::NONE, Key::Escape);
    user.harness.event(eframe::egui::Event::Text("One".into()));
    user.presses(Modifiers::COMMAND, Key::Enter);
    wait_for("the file to be saved", || (!sandbox.bytes("k.cl").is_empty()).then_some(()));
    let saved = String::from_utf8(sandbox.bytes("k.cl")).unwrap();
    assert_eq!(saved, "void é(int One) {\n    if (One) {\n        return;\n    }\n}");
}

#[test]
fn tune_shows_each_work_groups_time() {
    let sandbox = Sandbox::new().with_oclgrind();
    sandbox.write("k.cl", greyscope::user_kernel::TEMPLATE);
    let mut user = starts(&sandbox);
    user.drop_file("k.cl");
    user.sees("unchecked");
    user.clicks("Tune");
    user.sees("A plain copy reaches");
    assert_eq!([user.count("8 x 4"), user.count("the fastest")], [1, 2]);
}
