//! Any bytes give images or an error. The files that the search starts from decide which formats it explores.

#![no_main]

use greyscope_fuzz::{open, unless_refused};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(picture) = open(bytes) else { return };
    for (image, info) in picture.images().iter().enumerate() {
        unless_refused(picture.read(image, info.extent.whole()));
    }
});
