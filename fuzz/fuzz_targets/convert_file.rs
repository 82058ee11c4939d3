//! Whatever was read can be written, in each format that carries metadata, as a file that opens again.

#![no_main]

use greyscope::formats::Output;
use greyscope::{Block, Picture};
use greyscope_fuzz::{open, unless_refused};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(picture) = open(bytes) else { return };
    let mut blocks: Vec<Block> = Vec::new();
    for (image, info) in picture.images().iter().enumerate() {
        let Some(block) = unless_refused(picture.read(image, info.extent.whole())) else { return };
        blocks.push(block);
    }
    let folder = tempfile::tempdir().unwrap();
    for name in ["out.tif", "out.ome.tif", "out.fits"] {
        let path = folder.path().join(name);
        let output = Output::create(&path, picture.images(), false).unwrap();
        for (image, block) in blocks.iter().enumerate() {
            output.write(image, block).unwrap();
        }
        output.publish().unwrap();
        assert_eq!(Picture::open(&path).unwrap().page_count(), picture.page_count(), "{name}");
    }
});
