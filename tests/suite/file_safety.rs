//! Files that change, or are left, under a run.

use greyscope::formats::{IfTaken, Output, Picture};
use greyscope::picture::SampleType::U8;
use greyscope::picture::{Axis, Block, Info, Metadata, PagePosition};

use crate::support::*;

#[test]
fn pages_have_no_names_until_they_are_published() {
    let sandbox = Sandbox::new();
    let page = noise(3, 3, U8, 1);
    let mut info = Info::of_plane(&page);
    info.extent = info.extent.with(Axis::Z, 100);
    let mut output = Output::create(&sandbox.path("a.png"), std::slice::from_ref(&info), false).unwrap();
    for position in info.extent.whole().pages() {
        output.write(0, &Block::of_page(position, page.clone())).unwrap();
    }
    // So a kill at either of these moments leaves nothing.
    assert_eq!(sandbox.files_in(""), [""; 0]);
    output.close().unwrap();
    assert_eq!(sandbox.files_in(""), [""; 0]);
    output.publish().unwrap();
    assert_eq!(sandbox.files_in("").len(), 100);
}

#[test]
fn a_shorter_stack_mentions_the_pages_that_it_did_not_replace() {
    let sandbox = Sandbox::new();
    let page = noise(3, 3, U8, 1);
    let save = |count: usize| sandbox.save_pages("a.png", &vec![&*page; count], &Metadata::default()).concat();
    assert!(!save(3).contains("earlier result"));
    assert!(save(2).contains("a-003.png and any later pages are from an earlier result"));
    assert!(save(1).contains("a-001.png and any later"));
}

#[test]
fn a_resumed_output_replaces_an_empty_file_and_keeps_one_that_appeared() {
    let sandbox = Sandbox::new();
    let page = noise(3, 3, U8, 1);
    for (there, is_kept) in [("", false), ("another run's", true)] {
        let output = Output::create_with(&sandbox.path("a.tif"), &[Info::of_plane(&page)], IfTaken::Keep).unwrap();
        output.write(0, &Block::of_page(PagePosition::default(), page.clone())).unwrap();
        sandbox.write("a.tif", there);
        assert_eq!(Output::exists(&[sandbox.path("a.tif")]), is_kept);
        output.publish().unwrap();
        assert_eq!(sandbox.bytes("a.tif") == there.as_bytes(), is_kept);
        assert_eq!(sandbox.files_in(""), ["a.tif"]);
    }
}

#[test]
fn an_input_that_is_rewritten_while_it_is_open_is_an_error() {
    let sandbox = Sandbox::new();
    let page = noise(3, 3, U8, 1);
    for number in 0..20 {
        sandbox.save(&format!("in/{number}.tif"), &page);
    }
    let pictures = [sandbox.open("in/0.tif"), Picture::open_stack(&[sandbox.path("in")]).unwrap()];
    sandbox.write("in/0.tif", [sandbox.bytes("in/0.tif"), vec![0]].concat());
    for picture in pictures {
        let error = picture.read_page(0, PagePosition::default()).err().unwrap();
        assert!(error.to_string().contains("0.tif: it was changed after it was opened"), "{error}");
    }
}

#[test]
fn runs_that_skip_what_exists_mend_an_empty_file_and_may_overlap() {
    let sandbox = Sandbox::new();
    let page = noise(64, 64, U8, 1);
    for number in 0..30 {
        sandbox.save_pages(&format!("in/{number}.tif"), &[&page, &page], &Metadata::default());
    }
    sandbox.write("out/0-001.png", "");
    sandbox.write("out/0-002.png", "left alone");
    let runs = [(); 3].map(|()| sandbox.command("run in -o out --format png --skip-existing").spawn().unwrap());
    for run in runs {
        ran(run.wait_with_output().unwrap()).succeeded();
    }
    assert_eq!(sandbox.files_in("out").len(), 60);
    assert_eq!(sandbox.load("out/0-001.png").plane.bytes(), page.bytes());
    assert_eq!(sandbox.bytes("out/0-002.png"), b"left alone");
}

#[test]
fn a_kill_or_a_hang_up_during_a_stack_to_png_leaves_nothing() {
    let sandbox = Sandbox::new();
    let page = noise(256, 256, U8, 1);
    sandbox.save_pages("in.tif", &vec![&*page; 200], &Metadata::default());
    for name in ["KILL", "HUP"] {
        let mut run =
            sandbox.command("run in.tif -o a.png --step median:radius=2 --device builtin --memory 1M").spawn().unwrap();
        let written_bytes = || {
            let counts = std::fs::read_to_string(format!("/proc/{}/io", run.id())).ok()?;
            counts.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<usize>().ok())
        };
        wait_for("a page to be written", || written_bytes().filter(|bytes| *bytes > 10_000));
        signal(run.id() as i32, name);
        assert!(!run.wait().unwrap().success());
        assert_eq!(sandbox.files_in(""), ["in.tif"], "{name}");
    }
}

#[test]
fn a_file_that_did_not_reach_the_disk_gets_no_name() {
    let sandbox = Sandbox::new().with("LD_PRELOAD", faulty_library());
    sandbox.save("in.tif", &noise(3, 3, U8, 1));
    for name in ["a.tif", "a.png"] {
        let ran = sandbox.run(&format!("run in.tif -o {name}"));
        assert!(ran.stderr.contains(&format!("Cannot write {name}")), "{}", ran.stderr);
    }
    assert_eq!(sandbox.files_in(""), ["in.tif"]);
}
