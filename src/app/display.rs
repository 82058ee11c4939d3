//! Which channels are shown, in which colours and with which ranges. None of it changes the data.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::input::Input;
use super::request::Outline;
use super::state::State;
use crate::figure::{
    ColourMap, DisplayWindow, Palette, Rgb, Spread, Stretch, channel_lut, first_colour_map, origin_of_channel,
};
use crate::picture::{Axis, Info, Metadata, Plane};

/// One page of some channels, by their numbers.
pub type Planes = BTreeMap<usize, Arc<Plane>>;
pub type Spreads = BTreeMap<usize, Arc<Spread>>;

/// The images that can each have display ranges of their own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Input,
    ProjectedInput,
    Result,
    Difference,
}

/// The display range of one channel. It holds for all of the channel's pages.
pub struct Levels {
    pub spread: Arc<Spread>,
    pub window: DisplayWindow,
    pub first_window: DisplayWindow,
}

#[derive(Clone, Copy)]
pub struct ChannelLook {
    pub is_on: bool,
    /// None until the user chooses one.
    pub map: Option<ColourMap>,
}

pub struct Display {
    pub stretch: Stretch,
    pub missing: Rgb,
    pub wants_overlay: bool,
    /// For each of the input's channels.
    pub looks: Vec<ChannelLook>,
    /// By side and channel. A result that has none takes those of its input.
    pub levels: BTreeMap<(Side, usize), Levels>,
    /// Whether the panel sets the input's range where the result has another.
    pub adjusts_before: bool,
}

/// Planes of one size that are drawn together, each with its palette.
#[derive(Default)]
pub struct Painting {
    pub planes: Vec<Arc<Plane>>,
    pub palettes: Vec<Palette>,
    pub missing: Rgb,
}

impl Default for Display {
    fn default() -> Self {
        Self {
            stretch: Stretch::Linear,
            missing: [200, 60, 120],
            wants_overlay: true,
            looks: Vec::new(),
            levels: BTreeMap::new(),
            adjusts_before: false,
        }
    }
}

impl Levels {
    /// With zero in the middle.
    pub fn of_difference(spread: Spread) -> Self {
        let white = Some(spread.range.1.max(-spread.range.0)).filter(|&most| most > 0.0).unwrap_or(1.0);
        let window = DisplayWindow { black: -white, white, inverted: false };
        Self { spread: Arc::new(spread), window, first_window: window }
    }

    /// Whether the window that suits this channel also shows the other's values well.
    pub fn suits(&self, other: &Spread) -> bool {
        let DisplayWindow { black, white, .. } = self.first_window;
        let (own_least, own_most) = self.spread.bulk;
        let (least, most) = other.bulk;
        let seen = most.min(white.max(own_most)) - least.max(black.min(own_least));
        5.0 * seen >= (most - least).max(own_most - own_least)
    }
}

impl Display {
    /// The colours that the user chose go on to the next image with as many channels.
    pub fn begin_image(&mut self, info: &Info) {
        let count = info.extent.along(Axis::C);
        if self.looks.len() != count {
            self.looks = vec![ChannelLook { is_on: true, map: None }; count];
        }
        self.levels.clear();
    }

    pub fn note_input(&mut self, input: &Input) {
        self.note_spreads(Side::Input, &input.spreads, &input.info().metadata);
    }

    /// The side keeps levels for just these channels. A range that the user has set outlasts a new spread.
    pub fn note_spreads(&mut self, side: Side, spreads: &Spreads, metadata: &Metadata) {
        self.levels.retain(|(own, channel), _| *own != side || spreads.contains_key(channel));
        for (&channel, spread) in spreads {
            let first_window = spread.first_window(metadata, channel);
            let adjusted = self.levels.get(&(side, channel)).filter(|old| old.window != old.first_window);
            let window = adjusted.map_or(first_window, |old| old.window);
            self.levels.insert((side, channel), Levels { spread: spread.clone(), window, first_window });
        }
    }
}

impl State {
    /// What stands on the left of the canvas.
    pub fn before_planes(&self) -> Option<&Planes> {
        let projected = self.preview.result.as_ref().and_then(|result| result.projected_input.as_ref());
        projected.or(self.input.as_ref().map(|input| &input.planes))
    }

    /// Where the levels of a channel of the input are.
    pub fn before_key(&self, channel: usize) -> (Side, usize) {
        let projected = (Side::ProjectedInput, channel);
        if self.display.levels.contains_key(&projected) { projected } else { (Side::Input, channel) }
    }

    /// Where the levels of a channel of the result are.
    pub fn after_key(&self, outline: &Outline, channel: usize) -> (Side, usize) {
        let own = (Side::Result, channel);
        match origin_of_channel(&outline.placements, channel) {
            Some(origin) if !self.display.levels.contains_key(&own) => self.before_key(origin),
            _ => own,
        }
    }

    /// The result's channel that is adjusted and measured.
    pub fn result_channel(&self, outline: &Outline) -> usize {
        let selected = self.input.as_ref().map(|input| input.position.c);
        let is_selected = |&channel: &usize| origin_of_channel(&outline.placements, channel) == selected;
        outline.channels.clone().find(is_selected).unwrap_or(outline.page.c)
    }

    /// Those of the selected channel, before and after. They are the same where the two share a range.
    pub fn selected_keys(&self) -> Option<[(Side, usize); 2]> {
        let before = self.before_key(self.input.as_ref()?.position.c);
        let after = match &self.preview.result {
            _ if self.difference.is_some() => (Side::Difference, 0),
            Some(result) => self.after_key(&result.outline, self.result_channel(&result.outline)),
            None => self.preview.outline.as_ref().map_or(before, |it| self.after_key(it, self.result_channel(it))),
        };
        Some([before, if self.display.levels.contains_key(&after) { after } else { before }])
    }

    /// The levels that the panel and a right-drag set.
    pub fn adjusted_key(&self) -> Option<(Side, usize)> {
        Some(self.selected_keys()?[usize::from(!self.display.adjusts_before)])
    }

    pub fn colour_map(&self, channel: usize) -> ColourMap {
        let first = self.input.as_ref().map(|input| first_colour_map(input.info(), channel));
        self.display.looks.get(channel).and_then(|look| look.map).or(first).unwrap_or(ColourMap::Grey)
    }

    /// `origin` is the input's channel whose colours it takes.
    pub fn palette(&self, key: (Side, usize), origin: Option<usize>) -> Option<Palette> {
        let window = self.display.levels.get(&key)?.window;
        if key.0 == Side::Difference {
            return Some(Palette { window, stretch: Stretch::Linear, colours: ColourMap::Diverging.colours(None) });
        }
        let colours = origin.map_or(ColourMap::Grey.colours(None), |origin| self.colours(origin));
        Some(Palette { window, stretch: self.display.stretch, colours })
    }

    pub fn colours(&self, channel: usize) -> [Rgb; 256] {
        let lut = self.input.as_ref().and_then(|input| channel_lut(input.info(), channel));
        self.colour_map(channel).colours(lut)
    }

    /// A channel that is shown alone cannot be switched off.
    pub fn is_channel_on(&self, origin: Option<usize>) -> bool {
        let is_overlay = self.input.as_ref().is_some_and(|input| input.channels.len() > 1);
        !is_overlay || origin.and_then(|origin| self.display.looks.get(origin)).is_none_or(|look| look.is_on)
    }

    /// For planes of the result that has this outline, or without one, of the input.
    pub fn painting(&self, planes: &Planes, outline: Option<&Outline>) -> Painting {
        let mut painting = Painting { missing: self.display.missing, ..Painting::default() };
        for (&channel, plane) in planes {
            let origin = outline.map_or(Some(channel), |outline| origin_of_channel(&outline.placements, channel));
            let key = outline.map_or(self.before_key(channel), |outline| self.after_key(outline, channel));
            if let Some(palette) = self.palette(key, origin).filter(|_| self.is_channel_on(origin)) {
                painting.planes.push(plane.clone());
                painting.palettes.push(palette);
            }
        }
        painting
    }

    /// What stands on the right of the canvas.
    pub fn after_painting(&self) -> Option<Painting> {
        let Some(difference) = &self.difference else {
            let result = self.preview.result.as_ref()?;
            return Some(self.painting(&result.planes, Some(&result.outline)));
        };
        let palettes = vec![self.palette((Side::Difference, 0), None)?];
        Some(Painting { planes: vec![difference.plane.clone()], palettes, missing: self.display.missing })
    }

    /// Whether any channel of the result is drawn with another range than its input.
    pub fn ranges_differ(&self) -> bool {
        let Some(outline) = &self.preview.outline else { return false };
        let window = |key: (Side, usize)| self.display.levels.get(&key).map(|levels| levels.window);
        outline.channels.clone().any(|channel| {
            let before = origin_of_channel(&outline.placements, channel).map(|origin| self.before_key(origin));
            before.and_then(window) != window(self.after_key(outline, channel))
        })
    }
}
