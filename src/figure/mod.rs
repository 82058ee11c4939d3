//! How images look: colours, display ranges and scale bars, which the window shares, and the figures made of them.
//! None of it changes any data.

mod channels;
mod drawing;
mod files;
mod jobs;
mod labels;
mod palette;
mod scale_bar;
mod sheet;
mod spread;

pub use channels::{channel_lut, channel_name, first_colour_map, has_own_range, is_overlaid, origin_of_channel};
pub use files::FigureFormat;
pub use jobs::{FigureBatch, plan_figures, remarks_on};
pub use labels::{brief, shortened};
pub use palette::{ColourMap, DisplayWindow, Palette, Rgb, Stretch, blend};
pub use scale_bar::{ScaleBar, pixel_aspect, round_number};
pub use spread::Spread;

use crate::picture::Axis;

/// What a user asks of a figure. What is left open comes from the image.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub arrangement: Arrangement,
    /// What a montage or a movie goes through. Without it, that is the frames, or else the slices or the channels.
    pub along: Option<Axis>,
    /// Of the result, from 0. Without them, it takes a page that has content.
    pub slice: Option<usize>,
    pub frame: Option<usize>,
    /// Without any, it has the channels that the window would show.
    pub channels: Vec<ChannelStyle>,
    pub stretch: Stretch,
    /// The colour where no channel has a value.
    pub missing: Rgb,
    pub has_scale_bar: bool,
    pub has_stamp: bool,
    pub has_names: bool,
    /// From one frame to the next, in seconds, in place of what the file states.
    pub interval: Option<f64>,
    /// Of each page in it, in pixels.
    pub width: Option<usize>,
    pub frames_per_second: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrangement {
    Page,
    Montage,
    Movie,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ChannelStyle {
    /// Of the result, from 0.
    pub channel: usize,
    pub map: Option<ColourMap>,
    /// The values that are black and white.
    pub range: Option<(f64, f64)>,
    pub is_inverted: Option<bool>,
}

impl Figure {
    pub const MOST_WIDTH: usize = 30_000;
    pub const FRAME_RATES: std::ops::RangeInclusive<f64> = 0.1..=50.0;
}

impl Default for Figure {
    fn default() -> Self {
        Self {
            arrangement: Arrangement::Page,
            along: None,
            slice: None,
            frame: None,
            channels: Vec::new(),
            stretch: Stretch::Linear,
            missing: [0; 3],
            has_scale_bar: true,
            has_stamp: true,
            has_names: true,
            interval: None,
            width: None,
            frames_per_second: 10.0,
        }
    }
}
