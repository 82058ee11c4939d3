//! Long work shows how far it has come.

use std::thread;

use greyscope::devices::Device;
use greyscope::picture::PagePosition;
use greyscope::picture::SampleType::U16;
use greyscope::{Comparison, Control, Result};

use crate::support::*;

/// The work is cancelled as soon as it is seen part of the way through.
#[track_caller]
fn assert_shows_progress<T>(work: impl FnOnce(&Control) -> Result<T> + Send) {
    let control = Control::default();
    let is_part_way = || control.progress() > 0.0 && control.progress() < 0.45;
    thread::scope(|scope| {
        let working = scope.spawn(|| drop(work(&control)));
        while !is_part_way() {
            assert!(!working.is_finished(), "it ended without showing progress");
            thread::yield_now();
        }
        control.cancel();
    });
}

/// Its margins are wider than the image, so it is one tile.
const LONG_CHAIN: &str = "deconvolve:sigma=100,iterations=200";

#[test]
fn a_single_long_tile_shows_progress() {
    let sandbox = Sandbox::pocl().with("POCL_MAX_PTHREAD_COUNT", "1");
    let input = page_image(&noise(512, 512, U16, 1));
    let result = sandbox.engine().process(input, &recipe(LONG_CHAIN), &on_device("pocl:0")).unwrap();
    assert_shows_progress(|control| result.read(result.info().extent.whole(), control));
}

#[test]
fn a_comparison_and_the_self_test_show_progress() {
    let engine = engine_without_drivers();
    let options = on_device("builtin");
    let input = page_image(&noise(1024, 1024, U16, 1));
    let steps = recipe("median:radius=5");
    assert_shows_progress(|control| {
        Comparison::new(&engine, &*input, PagePosition::default(), &steps, &options, control)?
            .measure(&Device::builtin(), control)
    });
    assert_shows_progress(|control| engine.self_test(&Device::builtin(), &options, control));
}

#[test]
fn looking_for_frames_shows_progress_and_can_be_cancelled() {
    let input = noise_stack([200, 1, 1, 128, 128], U16, 1);
    let result = engine_without_drivers().process(input, &recipe("align"), &on_device("builtin")).unwrap();
    let first_page = result.info().extent.page_size().whole().into();
    assert_shows_progress(|control| result.read(first_page, control));
    assert!(result.report().motions.is_empty(), "it went through all the frames");
}
