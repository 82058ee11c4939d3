//! What the fuzz targets share.

use greyscope::{Error, Picture};

/// A few bytes can stand for a very large image, whose reading would only slow the search down.
const MOST_SAMPLES: usize = 1 << 18;

/// None if the bytes are no image, or too large a one.
pub fn open(bytes: &[u8]) -> Option<Picture> {
    let picture = unless_refused(Picture::from_bytes("input", bytes))?;
    let samples_in_each =
        picture.images().iter().map(|info| info.extent.page_count().saturating_mul(info.extent.page_size().area()));
    (samples_in_each.fold(0, usize::saturating_add) <= MOST_SAMPLES).then_some(picture)
}

/// A reader may refuse a file. It reports its own panic as a refusal too, and that must reach the fuzzer.
pub fn unless_refused<T>(outcome: Result<T, Error>) -> Option<T> {
    if let Err(Error::CannotRead { cause, .. }) = &outcome {
        assert_ne!(cause, greyscope::formats::DECODER_CRASHED);
    }
    outcome.ok()
}
