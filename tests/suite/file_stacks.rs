//! Several files as one stack.

use greyscope::picture::SampleType::{F32, I16, U8, U16};
use greyscope::picture::{Axis, Metadata};
use serde_json::json;

use crate::fixtures::{Element, dicom};
use crate::support::*;

fn first_values(sandbox: &Sandbox, name: &str) -> Vec<f64> {
    sandbox.load_pages(name).iter().map(|page| page.plane.value(0, 0)).collect()
}

fn slice(series: &str, position: f64, value: u16) -> Vec<u8> {
    let position = format!("0\\0\\{position}");
    let elements: [Element; 3] = [
        (0x20, 0x0e, "UI", series.as_bytes()),
        (0x20, 0x32, "DS", position.as_bytes()),
        (0x28, 0x30, "DS", b"0.5\\0.5"),
    ];
    dicom(&elements, bytemuck::cast_slice(&[value; 6]))
}

#[test]
fn a_folder_is_one_stack_in_natural_order_and_the_widest_type() {
    let sandbox = Sandbox::new();
    for number in 1..=40 {
        let (extension, sample_type) = [("png", U8), ("tif", U16), ("fits", I16)][number % 3];
        sandbox.save(&format!("in/frame{number}.{extension}"), &plane(1, sample_type, &[number as f64]));
    }
    for _ in 0..2 {
        sandbox.run("run in -o in/all.tif --overwrite").succeeded();
        assert_eq!(first_values(&sandbox, "in/all.tif"), (1..=40).map(f64::from).collect::<Vec<_>>());
    }
    let info = sandbox.info("in/all.tif");
    assert!(info.has_unnamed_axis() && info.sample_type == F32);
}

#[test]
fn volumes_are_joined_as_frames_and_unlike_sizes_are_refused() {
    let sandbox = Sandbox::new();
    let volume = Metadata { z_is_depth: true, ..Metadata::default() };
    let page = noise(4, 3, U8, 1);
    sandbox.save_pages("a.tif", &[&*page; 3], &volume);
    sandbox.save_pages("b.tif", &[&*page; 3], &volume);
    let image = sandbox.run("info --stack a.tif b.tif --json").succeeded().json()["images"][0].clone();
    assert_eq!((&image["axes"], &image["shape"]), (&json!("TZYX"), &json!([2, 3, 3, 4])));
    assert_eq!(sandbox.run("info a.tif b.tif").status, 2);

    sandbox.save("c.tif", &noise(5, 3, U8, 1));
    let ran = sandbox.run("run a.tif c.tif -o out.tif");
    assert!(ran.status == 1 && ran.stderr.contains("a.tif has 4 x 3 pixels but c.tif has 5 x 3"), "{}", ran.stderr);
}

#[test]
fn a_dicom_series_is_in_order_of_position_and_a_gap_is_reported() {
    let sandbox = Sandbox::new();
    for (name, position) in [("a", 5.0), ("b", 0.0), ("c", 7.5), ("d", 2.5)] {
        sandbox.write(&format!("ct/{name}"), slice("1.2", position, (10.0 * position) as u16));
    }
    sandbox.run("run ct -o ct.tif").succeeded();
    assert_eq!(first_values(&sandbox, "ct.tif"), [0.0, 25.0, 50.0, 75.0]);
    let metadata = sandbox.info("ct.tif").metadata;
    assert!(metadata.z_is_depth && metadata.calibration.unwrap().z == Some(2.5));

    sandbox.write("ct/e", slice("1.2", 12.5, 0));
    assert!(sandbox.run("info --stack ct").succeeded().stderr.contains("gap: 1 missing"));
    sandbox.write("ct/e", slice("1.2", 8.5, 0));
    assert!(sandbox.run("info --stack ct").succeeded().stderr.contains("unevenly spaced, from 1 to 2.5 mm"));
}

#[test]
fn a_batch_of_stacks_has_a_result_for_each_folder_and_series() {
    let sandbox = Sandbox::new();
    for (name, series) in [("a", "1.2"), ("b", "1.3"), ("c", "1.2")] {
        sandbox.write(&format!("in/study/{name}"), slice(series, f64::from(name == "c"), 0));
    }
    for name in ["in/movie/1.png", "in/movie/2.png"] {
        sandbox.save(name, &noise(2, 2, U8, 1));
    }
    assert!(sandbox.run("run in/study -o one.tif").stderr.contains("different DICOM series"));
    sandbox.run("run in -o out --stack").succeeded();
    assert_eq!(sandbox.files_in("out"), ["movie.tif", "study-series-1.tif", "study-series-2.tif"]);
    let lengths = ["movie", "study-series-1", "study-series-2"]
        .map(|name| sandbox.info(&format!("out/{name}.tif")).extent.along(Axis::Z));
    assert_eq!(lengths, [2, 2, 1]);
}
