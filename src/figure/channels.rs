//! How an image's channels are shown until the user says otherwise, and how that follows them through the steps.

use super::ColourMap::{self, Blue, Cyan, File, Green, Grey, Magenta, Red, Yellow};
use crate::picture::{Axis, Info, Placement};

/// More channels than these are a spectrum, whose overlay would be white.
const USUAL_COLOURS: [ColourMap; 7] = [Red, Green, Blue, Cyan, Magenta, Yellow, Grey];
/// Unlike red and green, these are told apart by people who are colour-blind.
const COLOURS_OF_TWO: [ColourMap; 2] = [Green, Magenta];

/// Whether its channels can be shown together.
pub fn is_overlaid(info: &Info) -> bool {
    (2..=USUAL_COLOURS.len()).contains(&info.extent.along(Axis::C))
}

pub fn first_colour_map(info: &Info, channel: usize) -> ColourMap {
    let has_colour = |channel: usize| File.colours(channel_lut(info, channel)) != Grey.colours(None);
    let count = info.extent.along(Axis::C);
    match count {
        _ if !is_overlaid(info) => Grey,
        _ if has_colour(channel) => File,
        // Beside channels in colour, one that is grey is meant to be, as transmitted light is.
        _ if (0..count).any(has_colour) => Grey,
        2 => COLOURS_OF_TWO[channel],
        _ => USUAL_COLOURS[channel],
    }
}

/// The table of colours that its file has for the channel, if any.
pub fn channel_lut(info: &Info, channel: usize) -> Option<&[u8]> {
    info.metadata.channels.get(channel)?.lut.as_deref()
}

/// What its file calls the channel, if anything.
pub fn channel_name(info: &Info, channel: usize) -> Option<&str> {
    Some(info.metadata.channels.get(channel)?.name.trim()).filter(|name| !name.is_empty())
}

/// The input's channel that this one of the result comes from. None if it is made of several.
pub fn origin_of_channel(placements: &[Placement], channel: usize) -> Option<usize> {
    let keeps_channels = placements.iter().all(|placement| placement.scale(Axis::C) == 1.0);
    keeps_channels.then(|| Placement::nearest_through(placements, Axis::C, channel).1)
}

/// Otherwise the result is drawn with the input's display range, so that the two can be compared.
pub fn has_own_range(has_new_range: bool, placements: &[Placement]) -> bool {
    let combines_pages = |placement: &Placement| {
        Axis::OF_PAGES.iter().any(|&axis| placement.to.along(axis) == 1 && placement.scale(axis) < 1.0)
    };
    has_new_range || placements.iter().any(combines_pages)
}
