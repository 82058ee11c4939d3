//! OME-Zarr, packed TIFF and pages that are never whole in memory. `tests/volume_readers.py` has zarr-python judge them.

use std::fs;
use std::process::{Command, Stdio};

use greyscope::formats::{IfTaken, Output};
use greyscope::picture::{Metadata, PagePosition, SampleType};
use greyscope::{Axis, Info, Picture, Source};
use serde_json::json;

use crate::fixtures::{TiffPage, tiff_of};
use crate::support::*;

const STEPS: &str = "--step gaussian:sigma=1,z=1 --step levels";

/// It has 3 rows of chunks in each of 8 slices.
fn with_volume(sandbox: Sandbox) -> Sandbox {
    let metadata = Metadata { z_is_depth: true, ..Metadata::default() };
    sandbox.save_stack("in.tif", &noise_stack([1, 1, 8, 2100, 260], SampleType::U16, 1), metadata);
    sandbox
}

fn assert_same_pixels(sandbox: &Sandbox, name: &str, other: &str) {
    assert!(sandbox.load_stack(name).plane().bytes() == sandbox.load_stack(other).plane().bytes(), "{name}");
}

fn refusal(sandbox: &Sandbox, command: &str) -> String {
    let ran = sandbox.run(command);
    assert_eq!(ran.status, 1, "{command}: {}", ran.stderr);
    ran.stderr
}

/// An array with no chunks, all of whose pixels are 7.
pub fn write_empty_array(sandbox: &Sandbox, name: &str, shape: &[u64], chunks: &[u64]) {
    let described = json!({
        "zarr_format": 2, "shape": shape, "chunks": chunks, "dtype": "|u1", "fill_value": 7, "order": "C",
        "compressor": null, "filters": null,
    });
    sandbox.write(&format!("{name}/.zarray"), described.to_string());
}

#[test]
fn shards_of_a_store_agree_with_one_run_in_any_order_and_after_a_kill() {
    let sandbox = with_volume(Sandbox::pocl());
    sandbox.run(&format!("run in.tif -o whole.tif {STEPS}")).succeeded();

    let mut parallel = Command::new("parallel");
    let shards = format!("run in.tif -o at-once.zarr {STEPS} --shard {{}}/5 --memory {{}}0M ::: 5 2 4 1 3");
    parallel.args(["--quote", "--jobs", "5", BINARY]).args(shards.split(' ')).current_dir(sandbox.path(""));
    parallel.envs(sandbox.command("run").get_envs().filter_map(|(name, value)| Some((name, value?))));
    ran(parallel.output().expect("scripts/test installs GNU parallel")).succeeded();
    assert_same_pixels(&sandbox, "at-once.zarr", "whole.tif");
    assert_eq!(sandbox.info("at-once.zarr").metadata.history[..], sandbox.info("whole.tif").metadata.history[..]);
    assert_eq!(sandbox.files_in("at-once.zarr"), ["0", "1", "2", "3", "4", "zarr.json"]);

    let shard = |share: &str| format!("run in.tif -o out.zarr {STEPS} --shard {share}");
    assert!(sandbox.run(&shard("2/2")).succeeded().stderr.contains("12 of its 24"));
    let mut killed = sandbox.command(&format!("{} --memory 2M", shard("1/2"))).stderr(Stdio::null()).spawn().unwrap();
    wait_for("a chunk", || sandbox.path("out.zarr/0/c/0/1/0").exists().then_some(()));
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(refusal(&sandbox, "info out.zarr").contains("unfinished"));
    assert!(refusal(&sandbox, &format!("run in.tif -o out.zarr {STEPS}")).contains("--skip-existing"));
    assert!(refusal(&sandbox, "run in.tif -o out.zarr --step invert --skip-existing").contains("other steps"));

    let changed = || sandbox.path("out.zarr/0/c/7/0/0").metadata().unwrap().modified().unwrap();
    let before = changed();
    sandbox.run(&format!("run in.tif -o out.zarr {STEPS} --skip-existing")).succeeded();
    assert_eq!(changed(), before);
    assert_same_pixels(&sandbox, "out.zarr", "whole.tif");
    assert!(sandbox.run(&shard("1/99")).succeeded().stderr.contains("has finished"));
    assert!(refusal(&sandbox, "run in.tif -o out.zarr --shard 1/2 --overwrite").contains("other steps"));
}

#[test]
fn a_store_is_not_resumed_after_a_file_that_a_step_names_has_changed() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &noise(4, 1100, SampleType::U8, 1));
    sandbox.save("dark.tif", &noise(4, 1100, SampleType::U8, 2));
    let command = "run in.tif -o out.zarr --step arithmetic:with=dark.tif --device builtin --skip-existing";
    sandbox.run(&format!("{command} --shard 1/2")).succeeded();
    sandbox.save("dark.tif", &noise(4, 1100, SampleType::U16, 3));
    assert!(refusal(&sandbox, command).contains("another input"));

    sandbox.save("darks/1.tif", &noise(4, 1100, SampleType::U8, 2));
    let command = "run in.tif -o clean.zarr --step calibrate:dark=darks --device builtin --skip-existing";
    sandbox.run(&format!("{command} --shard 1/2")).succeeded();
    sandbox.write("darks/1.tif", sandbox.bytes("dark.tif"));
    assert!(refusal(&sandbox, command).contains("another input"));
}

#[test]
fn shards_cut_their_blocks_where_the_first_did_or_refuse() {
    let sandbox = Sandbox::new();
    sandbox.save_stack("in.tif", &noise_stack([1, 1, 2, 1100, 16], SampleType::U16, 1), Metadata::default());
    let run = |rest: &str| format!("run in.tif --step deconvolve:sigma=1,z=1,iterations=4 --device builtin -o {rest}");
    sandbox.run(&run("cut.tif --memory 2M")).succeeded();
    sandbox.run(&run("uncut.tif")).succeeded();
    assert!(sandbox.load_stack("cut.tif").plane().bytes() != sandbox.load_stack("uncut.tif").plane().bytes());

    sandbox.run(&run("cut.zarr --shard 1/2 --memory 2M")).succeeded();
    sandbox.run(&run("cut.zarr --shard 2/2")).succeeded();
    assert_same_pixels(&sandbox, "cut.zarr", "cut.tif");

    sandbox.run(&run("uncut.zarr --shard 1/2")).succeeded();
    assert!(refusal(&sandbox, &run("uncut.zarr --skip-existing --memory 2M")).contains("too large for this run"));
    sandbox.run(&run("uncut.zarr --skip-existing")).succeeded();
    assert_same_pixels(&sandbox, "uncut.zarr", "uncut.tif");
}

#[test]
fn bands_that_were_withdrawn_are_not_resumed_from() {
    let sandbox = Sandbox::new();
    let image = noise_stack([1, 1, 1, 4, 4], SampleType::U8, 1);
    let resume =
        || Output::create_with(&sandbox.path("a.zarr"), std::slice::from_ref(image.info()), IfTaken::Keep).unwrap();
    let output = resume();
    output.write(0, image.block()).unwrap();
    assert!(resume().has_band(0, 0));
    output.withdraw(0).unwrap();
    assert!(!resume().has_band(0, 0));
}

#[test]
fn a_store_replaces_only_a_store_and_only_once_it_is_whole() {
    let sandbox = Sandbox::new();
    sandbox.save("in/a.tif", &noise(40, 30, SampleType::U8, 1));
    sandbox.run("run in -o out --format zarr").succeeded();
    assert!(refusal(&sandbox, "run in/a.tif -o out/a.zarr/").contains("already exists"));
    sandbox.run("run out/a.zarr -o out/a.zarr --step flip --overwrite --device builtin").succeeded();
    sandbox.run("run out -o back --step flip --format tif --device builtin").succeeded();
    assert_same_pixels(&sandbox, "back/a.tif", "in/a.tif");

    let whole = sandbox.bytes("in/a.tif");
    sandbox.save("bad.png", &noise(40, 30, SampleType::U8, 1));
    sandbox.write("bad.png", &sandbox.bytes("bad.png")[..500]);
    refusal(&sandbox, "run bad.png -o out/a.zarr --overwrite");
    refusal(&sandbox, "run bad.png -o out/b.zarr");
    assert_eq!(sandbox.files_in("out"), ["a.zarr"]);
    assert_eq!(sandbox.info("out/a.zarr").metadata.history.len(), 2);

    sandbox.write("precious.zarr/notes", &whole);
    assert!(refusal(&sandbox, "run in/a.tif -o precious.zarr --overwrite").contains("no Zarr store"));
    assert_eq!(sandbox.bytes("precious.zarr/notes"), whole);
}

#[test]
fn a_store_that_is_damaged_or_points_elsewhere_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &noise(40, 30, SampleType::U16, 1));
    sandbox.run("run in.tif -o a.zarr").succeeded();
    let chunk = sandbox.bytes("a.zarr/0/c/0/0");
    sandbox.write("a.zarr/0/c/0/0", &chunk[..chunk.len() / 2]);
    assert!(refusal(&sandbox, "info a.zarr").contains("its chunk [0, 0] is unusable"));
    fs::remove_file(sandbox.path("a.zarr/0/c/0/0")).unwrap();
    assert!(refusal(&sandbox, "info a.zarr").contains("absent"));
    sandbox.write("elsewhere", chunk);
    std::os::unix::fs::symlink(sandbox.path("elsewhere"), sandbox.path("a.zarr/0/c/0/0")).unwrap();
    assert!(refusal(&sandbox, "info a.zarr").contains("outside the store's folder"));

    write_empty_array(&sandbox, "beside", &[4, 4], &[4, 4]);
    for path in ["../beside", sandbox.path("beside").to_str().unwrap(), "file://beside"] {
        sandbox.write("b.zarr/.zattrs", json!({ "multiscales": [{ "datasets": [{ "path": path }] }] }).to_string());
        assert!(refusal(&sandbox, "info b.zarr").contains("not within the store's folder"), "{path}");
    }
    let absurd: [(&[u64], &[u64]); 6] = [
        (&[1 << 19, 1 << 19], &[1, 1]),
        (&[1 << 14, 1 << 19, 1 << 19], &[1024; 3]),
        (&[1 << 40, 4], &[4, 4]),
        (&[1 << 23, 1 << 23], &[4, 4]),
        (&[1 << 62, 1 << 62, 4, 4], &[1, 1, 4, 4]),
        (&[4, 4], &[1 << 40, 1 << 40]),
    ];
    for (shape, chunks) in absurd {
        write_empty_array(&sandbox, "c.zarr", shape, chunks);
        assert!(refusal(&sandbox, "info c.zarr").contains("limit"), "{shape:?}");
    }
}

/// Neither file has its full resolution, so only the pyramid can have been read.
#[test]
fn an_overview_comes_from_the_pyramid() {
    let reduced =
        |side: u32, value: u8| TiffPage::new([side; 2], 8, &vec![value; (side * side) as usize]).with(254, &[1]);
    let label = TiffPage::new([50, 10], 8, &[9; 500]).with(254, &[1]);
    let tiff = tiff_of(&[TiffPage::new([6000; 2], 8, &[0; 2]), reduced(120, 1), reduced(60, 2), label, reduced(30, 3)]);
    let overview = Picture::from_bytes("a", &tiff).unwrap().read_overview(0, PagePosition::default(), 50);
    assert_eq!(values(&overview.unwrap().unwrap()), [2.0; 3600]);

    let sandbox = Sandbox::new();
    sandbox.save("in.tif", &plane(1000, SampleType::U8, &[4.0, 8.0].repeat(2000)));
    sandbox.run("run in.tif -o a.zarr").succeeded();
    fs::remove_dir_all(sandbox.path("a.zarr/0/c")).unwrap();
    let overview = sandbox.open("a.zarr").read_overview(0, PagePosition::default(), 400);
    assert_eq!(values(&overview.unwrap().unwrap()), [6.0; 1000]);
}

#[test]
fn a_large_packed_tiff_is_read_by_rows() {
    let sandbox = Sandbox::new();
    let plane =
        greyscope::picture::Plane::from_fn(extent([1, 1, 1, 2900, 3001]).page_size(), SampleType::F32, |x, y| {
            (x / 7 + 1000 * (y / 5)) as f64
        });
    let plane = plane.unwrap();
    sandbox.save_image("in.tif", &Info::of_plane(&plane), &[&plane]);
    for packing in ["--tiled", "--compress zstd", "--tiled --compress deflate"] {
        sandbox.run(&format!("run in.tif -o out.tif --overwrite {packing}")).succeeded();
        let picture = Picture::open(&sandbox.path("out.tif")).unwrap();
        for rows in [500..1030, 2899..2900] {
            let block = picture.read(0, picture.images()[0].extent.whole().with(Axis::Y, rows.clone())).unwrap();
            assert!(block.plane().bytes() == &plane.bytes()[rows.start * 4 * 3001..rows.end * 4 * 3001], "{packing}");
        }
        let overview = picture.read_overview(0, PagePosition::default(), 1000).unwrap().unwrap();
        assert_eq!((overview.size().width, overview.value(500, 0)), (1001, plane.value(1500, 1)));
    }
    assert_eq!(sandbox.run("run in.tif -o out.png --tiled").status, 2);
}
