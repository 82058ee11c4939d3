//! What is known about an image besides its pixels.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Axis, Extent, Frames, Optics, PagePosition, Placement, Pose, SampleType};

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

/// What a file says of one channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Channel {
    pub name: String,
    /// 256 reds, then greens, then blues.
    pub lut: Option<Vec<u8>>,
    /// The least and the greatest value shown.
    pub window: Option<(f64, f64)>,
    /// Of the emitted light, in nanometres.
    pub wavelength: Option<f64>,
}

impl Channel {
    /// The LUT that runs from black to this colour.
    pub fn lut_of(colour: [u8; 3]) -> Vec<u8> {
        let ramp = |top: u8| (0..=255).map(move |level| (level * u32::from(top) / 255) as u8);
        colour.into_iter().flat_map(ramp).collect()
    }

    /// Instruments give white or black for a channel that has no colour.
    pub fn lut_unless_grey(colour: [u8; 3]) -> Option<Vec<u8>> {
        (colour != [0; 3] && colour != [255; 3]).then(|| Self::lut_of(colour))
    }
}

/// Who made an image, and how its values are meant to look.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    /// By PNG's keywords, such as "Author" and "Copyright".
    pub texts: BTreeMap<String, String>,
    pub xmp: Option<Arc<str>>,
    /// Only a profile for grey is kept.
    pub icc_profile: Option<Arc<[u8]>>,
    pub gamma: Option<f32>,
}

/// How a file of integers marked its missing pixels. The image is read as f32, with NaN in their place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MissingMarker {
    pub sample_type: SampleType,
    pub value: f64,
}

/// A FITS header as the file had it, in cards of 80 characters.
#[derive(Clone, Debug, PartialEq)]
pub struct FitsHeader {
    pub cards: Vec<String>,
    /// The cards of the file's first header, where that has no image of its own.
    pub primary_cards: Vec<String>,
    pub is_extension: bool,
    /// For each extension without an image just before this one, the cards of an empty one to keep its place.
    pub placeholders: Vec<Vec<String>>,
    /// FITS stores the bottom row first unless its ROWORDER card says otherwise.
    pub is_top_down: bool,
    /// Whether its integers were stored with the offset that stands for unsigned.
    pub is_unsigned: bool,
    /// Of the image that the cards describe.
    pub extent: Extent,
    /// The third and later axes.
    pub outer_axes: Vec<FitsAxis>,
    /// In rising order, the flags that are too large for f32 to tell apart.
    pub wide_flags: Vec<WideFlag>,
}

/// A flag of this magnitude is the stand-in, with the flag's sign, among the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WideFlag {
    pub magnitude: f64,
    pub stand_in: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FitsAxis {
    pub length: usize,
    /// The image's axis that it is, or is folded into. An axis of length 1 may be none of them.
    pub axis: Option<Axis>,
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

impl PageOrder {
    /// The axes that are not named go first, where their length of 1 changes nothing.
    pub fn with_fastest_first(named: &[Axis]) -> Self {
        let mut order = Self::default().0;
        order.sort_by_key(|axis| named.iter().rev().position(|other| other == axis));
        Self(order)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    /// What its file calls this image, such as a series or an extension. It may be empty.
    pub name: String,
    pub page_order: PageOrder,
    /// Otherwise the pages along Z have no stated meaning, and count as slices or frames, whichever a step asks for.
    pub z_is_depth: bool,
    pub calibration: Option<Calibration>,
    /// From one frame to the next, in seconds.
    pub interval: Option<f64>,
    /// The unit in which the file gave the interval, and in which an output gives it again.
    pub time_unit: Option<String>,
    /// The point, in pixels, from which calibrated positions count.
    pub origin: Option<[f64; 2]>,
    /// Where the volume lies, in each space that its file names.
    pub poses: Vec<Pose>,
    /// The range of values that the file asks to have shown, unless a channel has its own.
    pub window: Option<(f64, f64)>,
    /// Whether the file asks for high values to be shown dark.
    pub shown_inverted: bool,
    /// One for each channel, or none at all.
    pub channels: Vec<Channel>,
    pub optics: Optics,
    /// Of the pages that have one.
    pub labels: Arc<BTreeMap<PagePosition, String>>,
    pub frames: Frames,
    /// Free text, which ImageJ calls the image's info.
    pub description: Arc<str>,
    /// The lines of ImageJ's description that have no field here, such as `mode`.
    pub imagej_properties: Vec<(String, String)>,
    pub fits: Option<Arc<FitsHeader>>,
    pub provenance: Provenance,
    pub missing_marker: Option<MissingMarker>,
    /// Whether its values are flags or labels, so that a value between two of them means nothing.
    pub holds_flags: bool,
    /// Whether a step has made pixels from their neighbours, which ends a colour mosaic.
    pub neighbours_were_mixed: bool,
    /// What the file held that no output will, such as "ImageJ's overlays".
    pub unkept: Vec<String>,
    /// How earlier runs of Greyscope made this image, oldest first.
    pub history: Vec<String>,
    /// Where the pixels have gone since they were read.
    pub placements: Vec<Placement>,
    /// Whether they have also been turned by an angle that is no right angle, which the placements do not tell.
    pub is_turned_freely: bool,
}

impl Metadata {
    /// Keeps everything true of pixels that have been moved.
    pub fn follow(&mut self, placement: Placement) {
        self.calibration = self.calibration.as_ref().and_then(|calibration| calibration.after(placement));
        let interval = self.interval.filter(|_| placement.source_axis(Axis::T) == Axis::T);
        self.interval = interval.map(|interval| interval / placement.scale(Axis::T));
        self.z_is_depth |= matches!(placement.source_axis(Axis::Z), Axis::X | Axis::Y);
        let origin = self.origin.filter(|_| placement.keeps_page_plane());
        self.origin = origin.map(|origin| placement.result_from_input(origin));
        self.frames = self.frames.after(placement);
        self.poses = self.poses.iter().filter_map(|pose| pose.after(placement)).collect();
        self.follow_channels(placement);
        self.follow_labels(placement);
        self.follow_imagej_properties(placement);
        self.placements.push(placement);
    }

    /// For a result whose values are on another scale than its input's.
    pub fn forget_display_ranges(&mut self) {
        self.window = None;
        for channel in &mut self.channels {
            channel.window = None;
        }
        self.forget_tone_curve();
    }

    /// A profile or a gamma tells how the input's values look, and not values on another scale.
    pub fn forget_tone_curve(&mut self) {
        if self.provenance.icc_profile.take().is_some() {
            self.note_unkept("the ICC profile, which does not fit the new values");
        }
        if self.provenance.gamma.take().is_some() {
            self.note_unkept("the gamma, which does not fit the new values");
        }
    }

    pub fn window_of(&self, channel: usize) -> Option<(f64, f64)> {
        self.channels.get(channel).and_then(|channel| channel.window).or(self.window)
    }

    pub fn note_unkept(&mut self, what: &str) {
        if !self.unkept.iter().any(|known| known == what) {
            self.unkept.push(what.into());
        }
    }

    fn follow_channels(&mut self, placement: Placement) {
        let old = std::mem::take(&mut self.channels);
        if keeps_places(placement, Axis::C) {
            for index in 0..placement.to.along(Axis::C) {
                self.channels.extend(old.get(placement.nearest(Axis::C, index)).cloned());
            }
        }
    }

    /// A page that is made from several has no label.
    fn follow_labels(&mut self, placement: Placement) {
        let old = std::mem::take(&mut self.labels);
        if old.is_empty() || !Axis::OF_PAGES.iter().all(|&axis| keeps_places(placement, axis)) {
            return;
        }
        let mut labels = BTreeMap::new();
        for page in placement.to.whole().pages() {
            let mut source = page;
            for axis in Axis::OF_PAGES {
                source = source.with(axis, placement.nearest(axis, page.along(axis)));
            }
            if let Some(label) = old.get(&source) {
                labels.insert(page, label.clone());
            }
        }
        self.labels = Arc::new(labels);
    }

    /// Some of them count slices or frames, in no unit that is known here.
    fn follow_imagej_properties(&mut self, placement: Placement) {
        self.imagej_properties.retain(|(key, _)| match key.as_str() {
            "spacing" | "zunit" => keeps_places(placement, Axis::Z),
            "zorigin" => keeps_places(placement, Axis::Z) && placement.nearest(Axis::Z, 0) == 0,
            "finterval" | "tunit" => keeps_places(placement, Axis::T),
            _ => true,
        });
    }
}

/// Whether each place along this axis of the result is one place along the same axis of the input.
fn keeps_places(placement: Placement, axis: Axis) -> bool {
    placement.source_axis(axis) == axis && placement.scale(axis) == 1.0
}
