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

#[test]
fn shards_under_gnu_parallel_are_disjoint_complete_and_stable() {
    let (sandbox, image) = (Sandbox::new(), noise(5, 5, SampleType::U8, 1));
    let mut names: Vec<String> = (0..30).map(|number| format!("in/{}/{number}.png", number % 2)).collect();
    names.iter().for_each(|name| sandbox.save(name, &image));
    let inputs = |answer: serde_json::Value| -> Vec<String> {
        answer["results"].as_array().unwrap().iter().map(|result| result["input"].as_str().unwrap().into()).collect()
    };
    let mut parallel = std::process::Command::new("parallel");
    parallel.args(["--keep-order", "--quote", BINARY]).args("run in -o out --json --shard {}/3 ::: 1 2 3".split(' '));
    let all =
        ran(parallel.current_dir(sandbox.path("")).output().expect("scripts/test installs GNU parallel")).succeeded();
    let shares: Vec<_> = serde_json::Deserializer::from_str(&all.stdout).into_iter().flatten().map(inputs).collect();
    let mut done = shares.concat();
    done.sort();
    names.sort();
    assert!(done == names && shares.iter().all(|share| share.len() > 3), "{shares:?}");
    assert_eq!(sandbox.files_in("out/0").len() + sandbox.files_in("out/1").len(), 30);

    std::fs::remove_file(sandbox.path(&shares[0][0])).unwrap();
    assert_eq!(inputs(sandbox.run("run in -o elsewhere --json --shard 2/3").succeeded().json()), shares[1]);
    assert_eq!(inputs(sandbox.run("run in -o none --json --shard 7/1000000").succeeded().json()), [""; 0]);
    for wrong in ["0/3", "4/3", "1/0", "2"] {
        assert_eq!(sandbox.run(&format!("run in -o out --shard {wrong}")).status, 2);
    }
}

#[test]
fn a_result_larger_than_memory_is_refused_before_it_fills_the_disk() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &noise(2000, 2000, SampleType::U8, 1));
    let ran = sandbox.run("run in.tif -o out.tif --step resize:scale=1000");
    assert!(ran.status == 1 && ran.stderr.contains("2000000 x 2000000 u8 pixels needs 3.6 TiB"), "{}", ran.stderr);
    assert_eq!(sandbox.files_in(""), ["in.tif"]);
}
