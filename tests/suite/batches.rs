//! Runs over many files and folders.

use greyscope::picture::{Metadata, SampleType};

use crate::fixtures;
use crate::support::*;

#[test]
fn a_folder_keeps_names_and_formats_and_one_bad_file_stops_nothing() {
    let (sandbox, image) = (Sandbox::pocl(), noise(31, 17, SampleType::U16, 1));
    ["in/a.png", "in/b.TIFF", "in/deeper/c.fits"].iter().for_each(|name| sandbox.save(name, &image));
    sandbox.write("in/1.2.840.5", fixtures::dicom(&[], &[0; 12]));
    sandbox.write("in/bad.png", "damaged");
    sandbox.write("in/notes.txt", "no image");
    let ran = sandbox.run("run in -o in/out --step scale-up2 --json");
    assert!(ran.status == 1 && ran.stderr.contains("in/bad.png") && ran.stderr.contains("notes.txt"), "{}", ran.stderr);
    let failed: Vec<bool> =
        ran.json()["results"].as_array().unwrap().iter().map(|result| result["error"].is_string()).collect();
    assert_eq!(failed, [false, false, false, true, false]);
    assert_eq!(sandbox.files_in("in/out"), ["1.2.840.5.tif", "a.png", "b.TIFF", "deeper"]);
    for name in ["in/out/a.png", "in/out/b.TIFF", "in/out/deeper/c.fits"] {
        assert_within(&sandbox.load(name).plane, &reference(&image, "scale-up2", None).0, 0.0, name);
    }

    std::fs::remove_file(sandbox.path("in/out/a.png")).unwrap();
    sandbox.save("in/bad.png", &image);
    sandbox.write("in/out/b.TIFF", "left alone");
    let resumed = sandbox.run("run in -o in/out --step scale-up2 --skip-existing --json").succeeded();
    assert_eq!(resumed.json()["results"].as_array().unwrap().len(), 5);
    assert_eq!(sandbox.files_in("in/out"), ["1.2.840.5.tif", "a.png", "b.TIFF", "bad.png", "deeper"]);
    assert_eq!(sandbox.bytes("in/out/b.TIFF"), b"left alone");
}

#[test]
fn two_inputs_never_claim_one_output() {
    let (sandbox, [first, second]) = (Sandbox::new(), [1, 2].map(|seed| noise(5, 5, SampleType::U8, seed)));
    sandbox.save("in/a.png", &first);
    sandbox.save("in/a.tif", &second);
    let ran = sandbox.run("run in -o out --format tif --overwrite");
    assert!(
        ran.status == 1 && ran.stderr.contains("in/a.tif was not run: in/a.png already claims out/a.tif"),
        "{}",
        ran.stderr
    );
    assert_eq!(sandbox.load("out/a.tif").plane.bytes(), first.bytes());

    // Nor does one input's result replace another input.
    assert_eq!(sandbox.run("run in -o in --format tif --overwrite").status, 1);
    assert_eq!(sandbox.load("in/a.tif").plane.bytes(), second.bytes());

    sandbox.save_pages("pages/b.tif", &[&first, &first], &Metadata::default());
    sandbox.save("pages/b-002.tif", &second);
    assert_eq!(sandbox.run("run pages -o numbered --format png --overwrite").status, 1);
    assert_eq!(sandbox.load("numbered/b-002.png").plane.bytes(), second.bytes());
}

#[test]
fn a_stack_becomes_numbered_files_or_none() {
    let (sandbox, pages) = (Sandbox::new(), [1, 2, 3].map(|seed| noise(50, 40, SampleType::U16, seed)));
    sandbox.save_pages("stack.fits", &pages.each_ref().map(|page| &**page), &Metadata::default());
    sandbox.write("page-003.png", "in the way");
    assert_eq!(sandbox.run("run stack.fits -o page.png").status, 1);
    assert_eq!(sandbox.files_in(""), ["page-003.png", "stack.fits"]);
    assert!(
        sandbox
            .run("run stack.fits -o page.png --overwrite")
            .succeeded()
            .stderr
            .contains("page-001.png to page-003.png")
    );
    for (number, page) in (1..).zip(pages) {
        assert_eq!(sandbox.load(&format!("page-00{number}.png")).plane.bytes(), page.bytes());
    }
}
