//! The cards that say for how long an image was exposed, and of how many frames it was made.

use super::cards::{Cards, card};
use crate::picture::{Combination, Metadata};

/// In seconds, of one frame.
pub fn exposure_of(metadata: &Metadata) -> Option<f64> {
    first_of(metadata, &["EXPTIME", "EXPOSURE"])
}

/// In seconds, of all the frames that an image was made of.
pub fn total_exposure_of(metadata: &Metadata) -> Option<f64> {
    first_of(metadata, &["TOTALEXP"]).or(exposure_of(metadata))
}

fn first_of(metadata: &Metadata, keys: &[&str]) -> Option<f64> {
    let header = metadata.fits.as_ref()?;
    let cards = Cards([&header.cards[..], &header.primary_cards].concat());
    keys.iter().find_map(|key| cards.number(key)).filter(|seconds| *seconds >= 0.0)
}

/// EXPTIME stays that of a frame, since a mean has the brightness of one.
pub fn state_combination(cards: &mut Cards, combination: Combination) {
    // Those of an earlier combination, by any program, are no longer true.
    cards.remove(|key| ["NCOMBINE", "TOTALEXP", "STACKCNT"].contains(&key));
    let mut add = |key: &str, value: String, comment: &str| {
        cards.0.push(card(format!("{key}= {value:>20} / {comment}").chars()));
    };
    add("NCOMBINE", combination.frames.to_string(), "Number of frames combined");
    if let Some(seconds) = combination.exposure {
        add("TOTALEXP", format!("{:?}", seconds as f32).to_uppercase(), "[s] Total exposure of those frames");
    }
}
