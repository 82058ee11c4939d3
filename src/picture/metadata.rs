//! What is known about a page besides its pixels.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Axis, Placement};

/// The size of a pixel.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calibration {
    pub x: f64,
    pub y: f64,
    /// From one slice to the next, in the same unit.
    #[serde(skip)]
    pub z: Option<f64>,
    pub unit: String,
}

impl Calibration {
    /// None unless both sizes are real.
    pub fn new(x: f64, y: f64, unit: &str) -> Option<Self> {
        let unit = match unit.trim() {
            "um" | "μm" | "micron" | "microns" | "micrometer" => "µm",
            "in" | "inches" => "inch",
            "meter" => "m",
            "" | "pixel" | "pixels" => return None,
            unit => unit,
        };
        [x, y].iter().all(|size| size.is_normal() && *size > 0.0).then(|| Self { x, y, z: None, unit: unit.into() })
    }

    /// None if either unit is not a length.
    pub fn in_unit(&self, unit: &str) -> Option<Self> {
        let metres = |unit: &str| {
            let lengths = [("km", 1e3), ("m", 1.0), ("inch", 0.0254), ("cm", 1e-2), ("mm", 1e-3), ("µm", 1e-6)];
            let small = [("nm", 1e-9), ("Å", 1e-10), ("pm", 1e-12)];
            lengths.iter().chain(&small).find(|(name, _)| *name == unit).map(|(_, metres)| *metres)
        };
        let factor = metres(&self.unit)? / metres(unit)?;
        Some(Self { z: self.z.map(|z| z * factor), ..Self::new(self.x * factor, self.y * factor, unit)? })
    }

    pub fn along(&self, axis: Axis) -> Option<f64> {
        match axis {
            Axis::X => Some(self.x),
            Axis::Y => Some(self.y),
            Axis::Z => self.z,
            Axis::T | Axis::C => None,
        }
    }

    /// None if the new pages lie along an axis whose spacing is not known.
    fn after(&self, placement: Placement) -> Option<Self> {
        let spacing = |axis: Axis| Some(self.along(placement.source_axis(axis))? / placement.scale(axis));
        Some(Self { x: spacing(Axis::X)?, y: spacing(Axis::Y)?, z: spacing(Axis::Z), unit: self.unit.clone() })
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (x, y) = (self.x as f32, self.y as f32);
        match &*self.unit {
            "inch" => write!(formatter, "{} x {} dpi", (1.0 / self.x) as f32, (1.0 / self.y) as f32),
            unit => write!(formatter, "{x} x {y} {unit} per pixel"),
        }
    }
}

/// How a file's pages are arranged, and what ImageJ or OME says of them all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hyperstack {
    /// Channels ('C'), slices ('Z') and frames ('T') with their counts, the fastest first.
    pub axes: Vec<(char, usize)>,
    /// In ImageJ's words, such as `spacing` and `finterval`.
    pub properties: Vec<(String, String)>,
    pub info: String,
    pub labels: Vec<String>,
    /// For each channel: 256 reds, then greens, then blues.
    pub luts: Vec<Vec<u8>>,
    /// For each channel, the least and greatest value shown.
    pub ranges: Vec<f64>,
}

impl Hyperstack {
    pub fn length(&self, axis: char) -> usize {
        self.axes.iter().find(|(name, _)| *name == axis).map_or(1, |(_, length)| *length)
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// A FITS header as the file had it, in cards of 80 characters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FitsHeader {
    pub cards: Vec<String>,
    /// The cards of the file's first header, where that has no image of its own.
    pub primary_cards: Vec<String>,
    /// The height of the image that the cards describe.
    pub height: usize,
    /// The lengths of the third and later axes.
    pub outer_axes: Vec<usize>,
}

/// The axes along which a file's pages follow one another, the slowest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PageOrder(pub [Axis; 3]);

/// ImageJ's order: channels within slices within frames.
impl Default for PageOrder {
    fn default() -> Self {
        Self([Axis::T, Axis::Z, Axis::C])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub page_order: PageOrder,
    /// Otherwise the pages along Z have no stated meaning, and count as slices or frames, whichever a step asks for.
    pub z_is_depth: bool,
    pub calibration: Option<Calibration>,
    /// From one frame to the next, in seconds.
    pub interval: Option<f64>,
    /// The point, in pixels, from which calibrated positions count.
    pub origin: Option<[f64; 2]>,
    /// The range of values that the file asks to have shown.
    pub window: Option<(f64, f64)>,
    /// Whether the file asks for high values to be shown dark.
    pub shown_inverted: bool,
    pub hyperstack: Option<Arc<Hyperstack>>,
    pub fits: Option<Arc<FitsHeader>>,
    /// On the first page of a run of pages with one size and type: the run's length.
    pub run_length: Option<usize>,
    /// What the file held that no output will, such as "ImageJ's overlays".
    pub unkept: Vec<String>,
    /// How earlier runs of Greyscope made this image, oldest first.
    pub history: Vec<String>,
    /// Where the pixels have gone since they were read.
    pub placements: Vec<Placement>,
}

impl Metadata {
    /// Keeps the calibration true of pixels that have been moved.
    pub fn follow(&mut self, placement: Placement) {
        self.calibration = self.calibration.as_ref().and_then(|calibration| calibration.after(placement));
        self.interval = self.interval.map(|interval| interval / placement.scale(Axis::T));
        self.z_is_depth |= placement.source_axis(Axis::Z) != Axis::Z;
        let origin = self.origin.filter(|_| placement.keeps_page_plane());
        self.origin = origin.map(|origin| placement.result_from_input(origin));
        self.placements.push(placement);
    }
}
