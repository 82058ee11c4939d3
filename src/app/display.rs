//! How values become colours. None of it changes the data.

use std::sync::Arc;

use eframe::egui::Color32;
use rayon::prelude::*;

use crate::picture::{Histogram, Metadata, Plane, SampleType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DisplayWindow {
    pub black: f64,
    pub white: f64,
    pub inverted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stretch {
    Linear,
    Log,
    Asinh,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColourMap {
    Grey,
    Green,
    Viridis,
    Inferno,
    Diverging,
}

/// What holds for every image.
#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    pub stretch: Stretch,
    pub map: ColourMap,
    pub missing: Color32,
}

impl Default for Look {
    fn default() -> Self {
        Self { stretch: Stretch::Linear, map: ColourMap::Grey, missing: Color32::from_rgb(200, 60, 120) }
    }
}

impl Stretch {
    pub const ALL: [Self; 3] = [Self::Linear, Self::Log, Self::Asinh];

    pub fn apply(self, fraction: f64) -> f64 {
        match self {
            Self::Linear => fraction,
            Self::Log => (1000.0 * fraction).ln_1p() / 1000f64.ln_1p(),
            Self::Asinh => (10.0 * fraction).asinh() / 10f64.asinh(),
        }
    }
}

impl ColourMap {
    pub const ALL: [Self; 5] = [Self::Grey, Self::Green, Self::Viridis, Self::Inferno, Self::Diverging];

    pub fn colours(self) -> [Color32; 256] {
        let from = |gradient: colorous::Gradient, shade: usize| {
            let colorous::Color { r, g, b } = gradient.eval_rational(shade, 256);
            Color32::from_rgb(r, g, b)
        };
        std::array::from_fn(|shade| match self {
            Self::Grey => Color32::from_gray(shade as u8),
            Self::Green => Color32::from_rgb(0, shade as u8, 0),
            Self::Viridis => from(colorous::VIRIDIS, shade),
            Self::Inferno => from(colorous::INFERNO, shade),
            Self::Diverging => from(colorous::RED_BLUE, 255 - shade),
        })
    }
}

/// The screen, an export and the clipboard all take their colours from this.
#[derive(Clone, Copy, PartialEq)]
pub struct Palette {
    pub window: DisplayWindow,
    pub look: Look,
}

impl Palette {
    /// None for a missing value.
    pub fn shade(self, value: f64) -> Option<u8> {
        let DisplayWindow { black, white, inverted } = self.window;
        // A window of no width is a threshold, with its own value grey.
        let fraction = if black == white && value == black { 0.5 } else { (value - black) / (white - black) };
        let fraction = self.look.stretch.apply(fraction.clamp(0.0, 1.0));
        value.is_finite().then_some((255.0 * if inverted { 1.0 - fraction } else { fraction } + 0.5) as u8)
    }

    pub fn colourer(self) -> impl Fn(f64) -> Color32 + Sync {
        let colours = self.look.map.colours();
        move |value| self.shade(value).map_or(self.look.missing, |shade| colours[usize::from(shade)])
    }

    /// Of every pixel, row after row.
    pub fn colours_of(self, plane: &Plane) -> impl IndexedParallelIterator<Item = Color32> {
        let (size, colour) = (plane.size(), self.colourer());
        (0..size.area()).into_par_iter().map(move |index| colour(plane.value(index % size.width, index / size.width)))
    }
}

/// A plane on the canvas.
pub struct Shown {
    pub plane: Arc<Plane>,
    pub histogram: Histogram,
    pub range: (f64, f64),
    /// How many of its pixels are.
    pub missing: u64,
    pub window: DisplayWindow,
    pub first_window: DisplayWindow,
}

impl Shown {
    pub fn new(plane: Arc<Plane>, metadata: &Metadata) -> Self {
        let histogram = Histogram::of_plane(&plane);
        let summary = plane.summary();
        let range = summary.range();
        let stored = metadata.window.filter(|(black, white)| black < white && (white - black).is_finite());
        let (black, white) = match plane.sample_type() {
            SampleType::U8 => stored.unwrap_or((0.0, 255.0)),
            _ => stored.unwrap_or(histogram.bulk().unwrap_or(range)),
        };
        let window = DisplayWindow { black, white, inverted: metadata.shown_inverted };
        Self { plane, histogram, range, missing: summary.missing, window, first_window: window }
    }

    /// With zero in the middle.
    pub fn of_difference(plane: Arc<Plane>) -> Self {
        let shown = Self::new(plane, &Metadata::default());
        let white = Some(shown.range.1.max(-shown.range.0)).filter(|&most| most > 0.0).unwrap_or(1.0);
        let window = DisplayWindow { black: -white, white, inverted: false };
        Self { window, first_window: window, ..shown }
    }

    /// All values but the darkest and brightest thousandth.
    pub fn bulk(&self) -> (f64, f64) {
        self.histogram.bulk().unwrap_or(self.range)
    }

    /// A window that the user has set outlasts the plane it was set for.
    pub fn keep_adjustment(&mut self, earlier: &Self) {
        if earlier.window != earlier.first_window {
            self.window = earlier.window;
        }
    }

    /// Whether the window that suits this image also shows the other's values well.
    pub fn suits(&self, other: &Self) -> bool {
        let (DisplayWindow { black, white, .. }, (least, most)) = (self.first_window, other.bulk());
        let (own_least, own_most) = self.bulk();
        let seen = most.min(white.max(own_most)) - least.max(black.min(own_least));
        5.0 * seen >= (most - least).max(own_most - own_least)
    }
}
