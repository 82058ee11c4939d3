//! The cards that name the colours of a sensor's mosaic, which count from the first pixel that is stored.

use super::cards::Cards;
use super::wcs_follow::Move;
use crate::formats::FileNotice;

const PATTERN_KEYS: [&str; 2] = ["BAYERPAT", "COLORTYP"];
/// Each along x and along y.
const OFFSET_KEYS: [[&str; 2]; 2] = [["XBAYROFF", "YBAYROFF"], ["BAYOFFX", "BAYOFFY"]];

pub fn follow(cards: &mut Cards, change: &Move, notices: &mut Vec<FileNotice>) {
    if change.reslices() || change.factor[..2].iter().any(|factor| factor.abs() != 1.0) {
        return remove(cards, notices);
    }
    let offsets = [0, 1].map(|axis| OFFSET_KEYS.iter().find_map(|keys| cards.number(keys[axis])).unwrap_or(0.0));
    for key in PATTERN_KEYS {
        let Some(pattern) = cards.text(key).filter(|pattern| is_pattern(pattern)) else { continue };
        let colour_at = |new: [f64; 2]| {
            let mut old = [0; 2];
            for (axis, place) in new.into_iter().enumerate() {
                let source = change.source[axis];
                old[source] = (change.origin_of(place, axis) - 1.0 + offsets[source]).rem_euclid(2.0) as usize % 2;
            }
            char::from(pattern.as_bytes()[2 * old[1] + old[0]])
        };
        let moved: String = [[1.0, 1.0], [2.0, 1.0], [1.0, 2.0], [2.0, 2.0]].into_iter().map(colour_at).collect();
        cards.set_text(key, &moved);
        for key in OFFSET_KEYS.into_iter().flatten() {
            if cards.has(key) {
                cards.set(key, 0);
            }
        }
    }
    // A larger mosaic, such as X-Trans, is not followed.
    if cards
        .text("BAYERPAT")
        .is_some_and(|pattern| pattern.len() > 4 && pattern.chars().all(|letter| "RGB".contains(letter)))
    {
        remove(cards, notices);
    }
}

fn is_pattern(text: &str) -> bool {
    text.len() == 4 && text.chars().all(|letter| "RGBCMY".contains(letter))
}

pub fn remove(cards: &mut Cards, notices: &mut Vec<FileNotice>) {
    if cards.has("BAYERPAT") || cards.text("COLORTYP").is_some_and(|text| is_pattern(&text)) {
        cards.remove(|key| PATTERN_KEYS.contains(&key) || OFFSET_KEYS.as_flattened().contains(&key));
        FileNotice::BayerPatternDropped.add_once(notices);
    }
}
