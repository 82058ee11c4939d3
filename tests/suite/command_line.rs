//! The commands' JSON, exit statuses and messages.

use greyscope::picture::{Calibration, Metadata, SampleType};
use serde_json::json;

use crate::support::*;

#[test]
fn the_commands_give_the_documented_json() {
    let sandbox = Sandbox::pocl();
    let metadata = Metadata { calibration: Calibration::new(0.5, 0.25, "um"), ..Metadata::default() };
    sandbox.save_pages(
        "in.tif",
        &[&plane(2, SampleType::U16, &[1., 2.]), &plane(2, SampleType::U16, &[3., 4094.])],
        &metadata,
    );

    let devices = sandbox.run("devices --json").succeeded().json()["devices"].clone();
    assert_eq!(
        [&devices[0]["id"], &devices[0]["kind"], &devices[0]["platform"]],
        ["pocl:0", "cpu", "Portable Computing Language"]
    );
    assert_eq!(json!([devices[0]["usable"], devices[0]["reason"], devices[1]["kind"]]), json!([true, null, "builtin"]));

    let result = sandbox.run("run in.tif -o out.tif --step scale-up2 --json").succeeded().result();
    let fields = ["input", "output", "notices", "error", "fallbacks"].map(|field| &result[field]);
    assert_eq!(
        (json!(fields), &result["device"]["name"]),
        (json!(["in.tif", "out.tif", [], null, []]), &devices[0]["name"])
    );

    let info = sandbox.run("info out.tif --json").succeeded().json();
    let fields = ["width", "height", "pages", "type", "min", "max", "mean", "calibration"].map(|field| &info[field]);
    assert_eq!(json!(fields), json!([4, 2, 2, "u16", 1.0, 4094.0, 1025.0, {"x": 0.25, "y": 0.125, "unit": "µm"}]));
    assert!(
        info["history"][0]
            .as_str()
            .unwrap()
            .contains(&format!("scale-up2 on {}", devices[0]["name"].as_str().unwrap()))
    );

    let compared = sandbox.run("compare in.tif --step scale-up2 --json").succeeded().json()["devices"].clone();
    assert_eq!(
        json!([compared[0]["status"], compared[0]["max_error"], compared[1]["status"]]),
        json!(["ok", 0.0, "ok"])
    );
    assert!(compared[0]["build_log"].as_str().unwrap().contains("-cl-std=CL1.2"));
    for time in ["build_ms", "upload_ms", "kernel_ms", "download_ms", "total_ms"] {
        assert!(compared[0][time].as_f64().unwrap() > 0.0, "{time}");
    }
}

#[test]
fn bad_input_gets_one_sentence_and_no_output() {
    let sandbox = Sandbox::pocl();
    sandbox.save("in.png", &noise(300, 200, SampleType::U16, 1));
    sandbox.write("empty.png", "");
    sandbox.write("words.png", "These are not pixels.");
    sandbox.write("cut.png", &sandbox.bytes("in.png")[..5000]);
    let before = sandbox.files_in("");
    for (arguments, status, cause) in [
        ("absent.png -o out.png", 1, "absent.png: no such file"),
        ("empty.png -o out.png", 1, "is empty"),
        ("words.png -o out.png", 1, "not an image"),
        ("cut.png -o out.png", 1, "truncated"),
        ("in.png -o nowhere/out.png", 1, "no folder nowhere"),
        ("in.png -o in.png", 1, "already exists"),
        ("in.png -o out.gif", 2, "must end in one of .tif"),
        ("in.png -o out.png --step blur", 2, "no step called \"blur\""),
        ("in.png -o out.png --step gaussian:radius=2", 2, "no parameter \"radius\"; it takes sigma"),
        ("in.png -o out.png --step gaussian:sigma=-1", 2, "sigma must be a number from"),
        ("in.png -o out.png --step gaussian:sigma=NaN", 2, "sigma must be a number from"),
        ("in.png -o out.png --step gaussian:sigma=1,5", 2, "a point for decimals"),
        ("in.png -o out.png --step median:radius=1.5", 2, "a whole number"),
        ("in.png -o out.png --step resize:scale=2,width=9", 2, "not both"),
        ("in.png -o out.png --step sobel --device nonesuch", 2, "No device matches \"nonesuch\""),
        ("in.png -o out.png --step resize:width=1000000,height=1000000", 1, "of memory, but only"),
        ("in.png -o out.png --step resize:scale=1000 --step resize:scale=1000", 1, "outside the limit"),
    ] {
        let ran = sandbox.run(&format!("run {arguments}"));
        assert!(ran.status == status && ran.stderr.contains(cause), "{arguments}: {} {}", ran.status, ran.stderr);
        assert_eq!(
            (ran.stderr.lines().count(), sandbox.files_in("")),
            (1, before.clone()),
            "{arguments}: {}",
            ran.stderr
        );
    }
}

#[test]
fn a_file_is_replaced_only_when_asked_and_only_by_a_whole_one() {
    let sandbox = Sandbox::new();
    sandbox.save("in.png", &noise(30, 20, SampleType::U8, 1));
    sandbox.write("cut.png", &sandbox.bytes("in.png")[..200]);
    sandbox.write("out.png", "precious");
    assert_eq!(
        [sandbox.run("run in.png -o out.png").status, sandbox.run("run cut.png -o out.png --overwrite").status],
        [1, 1]
    );
    assert_eq!(sandbox.bytes("out.png"), b"precious");
    sandbox.run("run in.png -o out.png --overwrite").succeeded();
    assert_eq!(sandbox.load("out.png").plane.bytes(), sandbox.load("in.png").plane.bytes());
}

#[test]
fn the_window_without_a_display_says_what_to_do() {
    let ran = Sandbox::new().run("");
    assert!(ran.status == 1 && ran.stderr.starts_with("Cannot open the window"), "{}", ran.stderr);
}

#[test]
fn the_manual_lists_the_steps_as_declared() {
    let listed = Sandbox::new().run("steps").succeeded().stdout;
    assert!(
        include_str!("../../docs/steps.md").ends_with(&listed),
        "end docs/steps.md with the output of `greyscope steps`"
    );
}
