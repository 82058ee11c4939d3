//! Files that change, or are left, under a run.

use greyscope::formats::{Output, Picture};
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
        let output = Output::create_where_absent(&sandbox.path("a.tif"), &[Info::of_plane(&page)]).unwrap();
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
