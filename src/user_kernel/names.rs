//! What people mean by the names that they give to parameters.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Source,
    Destination,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Width,
    Height,
    /// The number of pixels.
    Count,
}

const SOURCE_WORDS: [&str; 8] = ["src", "source", "in", "input", "idata", "old", "orig", "original"];
const DESTINATION_WORDS: [&str; 9] =
    ["dst", "dest", "destination", "out", "output", "odata", "new", "result", "target"];
/// Words that add nothing to a size's name, as in `uiImageWidth` and `num_rows`.
const FILLERS: [&str; 11] = ["image", "img", "im", "frame", "i", "ui", "u", "n", "num", "number", "of"];
const WIDTHS: [&str; 8] = ["width", "w", "cols", "columns", "nx", "sizex", "pitch", "stride"];
const HEIGHTS: [&str; 5] = ["height", "h", "rows", "ny", "sizey"];
const COUNTS: [&str; 4] = ["pixels", "pixelcount", "totalpixels", "elements"];
/// These are as often a filter's size, or a number of repeats.
const VAGUE_COUNTS: [&str; 6] = ["", "size", "count", "length", "len", "total"];

/// The words of `src_width`, `srcWidth` or `SRC_WIDTH`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if character.is_uppercase() && follows_lower_case {
            spaced.push('_');
        }
        follows_lower_case = character.is_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    spaced.split('_').filter(|word| !word.is_empty()).map(String::from).collect()
}

fn side_of_word(word: &str) -> Option<Side> {
    if SOURCE_WORDS.contains(&word) {
        Some(Side::Source)
    } else {
        DESTINATION_WORDS.contains(&word).then_some(Side::Destination)
    }
}

/// The side that a name such as `inputImage` or `d_Dst` speaks of.
pub fn side(name: &str) -> Option<Side> {
    for word in words(name) {
        let stem = ["image", "img", "data", "buffer"].iter().find_map(|ending| word.strip_suffix(ending));
        let side = side_of_word(&word).or(stem.and_then(side_of_word));
        if side.is_some() {
            return side;
        }
    }
    None
}

/// What is left of a name without its side and its fillers.
fn core(name: &str) -> String {
    let mut words = words(name);
    words.retain(|word| side_of_word(word).is_none() && !FILLERS.contains(&word.as_str()));
    words.concat()
}

fn measure_of_word(word: &str) -> Option<Measure> {
    let lists = [(&WIDTHS[..], Measure::Width), (&HEIGHTS[..], Measure::Height), (&COUNTS[..], Measure::Count)];
    lists.into_iter().find(|(list, _)| list.contains(&word)).map(|(_, measure)| measure)
}

/// The size that a name stands for, and whose it is if the name tells.
pub fn size(name: &str) -> Option<(Measure, Option<Side>)> {
    let core = core(name);
    if let Some(measure) = measure_of_word(&core) {
        return Some((measure, side(name)));
    }
    // Words may run together, as in `imgw`, `ncols` and `dstwidth`.
    for prefix in ["image", "img", "num", "n"].iter().chain(&SOURCE_WORDS).chain(&DESTINATION_WORDS) {
        if let Some(measure) = core.strip_prefix(prefix).and_then(measure_of_word) {
            return Some((measure, side_of_word(prefix)));
        }
    }
    match core.as_str() {
        "sw" => Some((Measure::Width, Some(Side::Source))),
        "sh" => Some((Measure::Height, Some(Side::Source))),
        "dw" | "ow" => Some((Measure::Width, Some(Side::Destination))),
        "dh" | "oh" => Some((Measure::Height, Some(Side::Destination))),
        _ => None,
    }
}

/// Whether the name would be the number of pixels, in a kernel of one dimension that takes no other size.
pub fn is_vague_count(name: &str) -> bool {
    let core = core(name);
    VAGUE_COUNTS.contains(&core.as_str()) && (!core.is_empty() || name.eq_ignore_ascii_case("n"))
}

/// Whether an `int2` of this name is a width and a height.
pub fn is_size_pair(name: &str) -> bool {
    ["size", "dim", "dims", "dimensions", "extent", "resolution"].contains(&core(name).as_str())
}
