//! How values become shades. None of it changes the data.

use std::sync::Arc;

use crate::picture::{Histogram, Metadata, Plane, SampleType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DisplayWindow {
    pub black: f64,
    pub white: f64,
    pub inverted: bool,
}

impl DisplayWindow {
    /// From 0 to 255.
    pub fn shade(self, value: f64) -> f64 {
        let width = self.white - self.black;
        // A window of no width is a threshold, with its own value grey.
        let fraction =
            if width == 0.0 && value == self.black { 0.5 } else { ((value - self.black) / width).clamp(0.0, 1.0) };
        255.0 * if self.inverted { 1.0 - fraction } else { fraction }
    }
}

/// A plane on the canvas.
pub struct Shown {
    pub plane: Arc<Plane>,
    pub histogram: Histogram,
    pub range: (f64, f64),
    pub window: DisplayWindow,
    first_window: DisplayWindow,
}

impl Shown {
    pub fn new(plane: Arc<Plane>, metadata: &Metadata) -> Self {
        let (histogram, range) = (Histogram::of(&plane), plane.statistics().range());
        let stored = metadata.window.filter(|(black, white)| black < white && (white - black).is_finite());
        let (black, white) = match plane.sample_type() {
            SampleType::U8 => stored.unwrap_or((0.0, 255.0)),
            _ => stored.unwrap_or(histogram.bulk().unwrap_or(range)),
        };
        let window = DisplayWindow { black, white, inverted: metadata.shown_inverted };
        Self { plane, histogram, range, window, first_window: window }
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
}
