//! How an element's pixels lie in its block: each dimension has a length, and a step in bytes.

use std::ops::Range;
use std::sync::Arc;

use roxmltree::Node;

use super::settings;
use crate::formats::FileNotice;
use crate::formats::cause::{Caused, MOST_PAGES, too_many_pages};
use crate::formats::fields::if_positive;
use crate::formats::raster::{Number, Raster};
use crate::formats::raw_rows::RawRows;
use crate::formats::xml::{all_at, number_in};
use crate::picture::{Axis, Calibration, Channel, Info, Size};

const X: u32 = 1;
const Y: u32 = 2;
const Z: u32 = 3;
const T: u32 = 4;
const EMISSION: u32 = 5;
const EXCITATION: u32 = 9;
const DAMAGED_LAYOUT: &str = "the dimensions in its description do not fit its pixels";

#[derive(Clone, Copy)]
struct Dimension {
    id: u32,
    length: usize,
    step: u64,
    /// Of its first place, in metres or seconds.
    origin: f64,
    /// From one place to the next.
    spacing: Option<f64>,
    is_length: bool,
}

impl Dimension {
    const ABSENT: Self = Self { id: 0, length: 1, step: 0, origin: 0.0, spacing: None, is_length: false };

    fn read(node: Node) -> Option<Self> {
        let length = number_in::<u32>(node, "NumberOfElements").filter(|&length| length > 0)? as usize;
        let span: f64 = number_in(node, "Length").unwrap_or(0.0);
        Some(Self {
            id: number_in(node, "DimID")?,
            length,
            step: number_in(node, "BytesInc")?,
            origin: number_in(node, "Origin").unwrap_or(0.0),
            spacing: Some(span / (length - 1) as f64).filter(|spacing| spacing.is_normal()),
            is_length: node.attribute("Unit") == Some("m"),
        })
    }

    fn metres(self) -> Option<f64> {
        self.spacing.filter(|_| self.is_length).map(f64::abs)
    }

    fn last_offset(self) -> u64 {
        self.step.saturating_mul(self.length as u64 - 1)
    }
}

pub struct Layout {
    rows: RawRows,
    /// Where each channel starts.
    channel_offsets: Vec<u64>,
    columns: Dimension,
    /// Along Y, unless the scan is a section or a line over time.
    lines: Dimension,
    /// Those with several places, the slowest first.
    outer: Vec<Dimension>,
}

pub struct StoredImage {
    pub info: Info,
    rows: RawRows,
    start: u64,
    channel_offsets: Arc<[u64]>,
    frame_step: u64,
    slice_step: u64,
}

impl StoredImage {
    /// How a page is stored, and where it starts.
    pub fn page(&self, index: usize) -> (RawRows, u64) {
        let page = self.info.page_at(index);
        let mut rows = self.rows.clone();
        let sample_bytes = rows.raster.bits as u64 / 8;
        let channel_offset = self.channel_offsets[page.c];
        // A colour camera's channels lie side by side in each pixel.
        let within_pixel = channel_offset % (sample_bytes * rows.raster.channels as u64);
        rows.raster.band = (within_pixel / sample_bytes) as usize;
        let page_offset = page.t as u64 * self.frame_step + page.z as u64 * self.slice_step;
        (rows, self.start + page_offset + channel_offset - within_pixel)
    }
}

impl Layout {
    pub fn read(image: Node) -> Caused<Self> {
        let described = all_at(image, "ImageDescription/Dimensions/DimensionDescription");
        let mut outer = described.into_iter().map(Dimension::read).collect::<Option<Vec<_>>>().ok_or(DAMAGED_LAYOUT)?;
        outer.retain(|dimension| dimension.length > 1 || [X, Y].contains(&dimension.id));
        outer.sort_by_key(|dimension| std::cmp::Reverse((dimension.step, dimension.length)));
        let columns = outer.pop().filter(|dimension| dimension.id == X);
        let columns = columns.ok_or("Greyscope does not read LIF images whose rows are not along X")?;
        let lines = outer.pop().unwrap_or(Dimension::ABSENT);
        outer.retain(|dimension| dimension.length > 1);

        let channels = all_at(image, "ImageDescription/Channels/ChannelDescription");
        let type_of = |node: Node| Some((number_in::<u8>(node, "DataType")?, number_in::<u8>(node, "Resolution")?));
        let types: Vec<_> =
            channels.iter().map(|&node| type_of(node).map(|(kind, bits)| (kind, bits.div_ceil(8)))).collect();
        let (number, bytes) = match types.first().copied().flatten().ok_or(DAMAGED_LAYOUT)? {
            _ if types.iter().any(|own| *own != types[0]) => {
                return Err("Greyscope does not read channels of different depths".into());
            }
            (0, bytes @ (1 | 2 | 4 | 8)) => (Number::Unsigned, usize::from(bytes)),
            (1, bytes @ (2 | 4 | 8)) => (Number::Float, usize::from(bytes)),
            _ => return Err("Greyscope does not read the type of its samples".into()),
        };
        let size = Size::new(columns.length, lines.length);
        let raster = Raster { channels: columns.step as usize / bytes, ..Raster::grey(size, number, 8 * bytes) };
        raster.check()?;
        let stride = if lines.length > 1 { lines.step as usize } else { raster.row_bytes() };
        if stride < raster.row_bytes() || !(columns.step as usize).is_multiple_of(bytes) {
            return Err(DAMAGED_LAYOUT.into());
        }
        let channel_offsets = channels.iter().map(|&node| number_in(node, "BytesInc")).collect::<Option<_>>();
        let channel_offsets = channel_offsets.ok_or(DAMAGED_LAYOUT)?;
        Ok(Self { rows: RawRows { raster, stride }, channel_offsets, columns, lines, outer })
    }

    /// There is one for each tile of a mosaic, and for each place along any other dimension that is no axis here.
    pub fn images(
        mut self,
        name: &str,
        image: Node,
        block: Range<u64>,
        notices: &mut Vec<FileNotice>,
    ) -> Caused<Vec<StoredImage>> {
        self.fit_into(block.end - block.start, notices)?;
        let page_count =
            self.outer.iter().fold(self.channel_offsets.len(), |count, own| count.saturating_mul(own.length));
        if page_count > MOST_PAGES {
            return Err(too_many_pages());
        }
        let frames = self.take(&[T]);
        // A stack of sections steps along Y.
        let slices = self.take(&[Z, Y]);
        let spectrum = self.take(&[EMISSION, EXCITATION]);
        let mut info = Info::new(self.rows.raster.size.into(), self.rows.raster.sample_type());
        let metadata = &mut info.metadata;
        metadata.z_is_depth = slices.length > 1;
        metadata.interval = frames.spacing.and_then(if_positive);
        metadata.calibration = self.calibration(slices);
        metadata.optics = settings::optics(image);
        metadata.note_unkept("the microscope's other settings, and the stage's positions");
        let channels = settings::channels(image);
        let mut channel_offsets = Vec::new();
        for place in 0..spectrum.length {
            channel_offsets.extend(self.channel_offsets.iter().map(|offset| offset + place as u64 * spectrum.step));
            metadata.channels.extend(channels.iter().map(|channel| in_spectrum(channel, spectrum, place)));
        }
        info.extent = info.extent.with(Axis::T, frames.length).with(Axis::Z, slices.length);
        info.extent = info.extent.with(Axis::C, channel_offsets.len());

        let mut starts = vec![block.start];
        for other in &self.outer {
            let places = |start: u64| (0..other.length as u64).map(move |place| start + place * other.step);
            starts = starts.into_iter().flat_map(places).collect();
        }
        let channel_offsets: Arc<[u64]> = channel_offsets.into();
        let mut images = Vec::new();
        for (number, &start) in (1..).zip(&starts) {
            info.metadata.name = if starts.len() > 1 { format!("{name} {number}") } else { name.into() };
            images.push(StoredImage {
                info: info.clone(),
                rows: self.rows.clone(),
                start,
                channel_offsets: channel_offsets.clone(),
                frame_step: frames.step,
                slice_step: slices.step,
            });
        }
        Ok(images)
    }

    fn take(&mut self, ids: &[u32]) -> Dimension {
        let index = self.outer.iter().position(|dimension| ids.contains(&dimension.id));
        index.map_or(Dimension::ABSENT, |index| self.outer.remove(index))
    }

    /// An acquisition that was stopped keeps what is complete of its slowest dimension.
    fn fit_into(&mut self, block_bytes: u64, notices: &mut Vec<FileNotice>) -> Caused<()> {
        let last_channel = self.channel_offsets.iter().max().map_or(0, |offset| offset - offset % self.columns.step);
        let inner = self.outer.iter().skip(1).map(|dimension| dimension.last_offset());
        let inner_bytes = inner.chain([last_channel]).fold(self.rows.page_bytes(), u64::saturating_add);
        let room = block_bytes.checked_sub(inner_bytes).ok_or(DAMAGED_LAYOUT)?;
        if let Some(slowest) = self.outer.first_mut().filter(|slowest| slowest.last_offset() > room) {
            let complete = (room / slowest.step) as usize + 1;
            notices.push(FileNotice::FramesAbsent { stated: slowest.length, complete });
            slowest.length = complete;
        }
        Ok(())
    }

    fn calibration(&self, slices: Dimension) -> Option<Calibration> {
        let size = Calibration::new(self.columns.metres()?, self.lines.metres()?, "m")?;
        Calibration { z: slices.metres(), ..size }.in_unit("µm")
    }
}

/// Each place in a sweep of wavelengths is a channel.
fn in_spectrum(channel: &Channel, spectrum: Dimension, place: usize) -> Channel {
    let Some(spacing) = spectrum.spacing else { return channel.clone() };
    let nanometres = 1e9 * (spectrum.origin + place as f64 * spacing);
    let wavelength = if spectrum.id == EMISSION { if_positive(nanometres) } else { channel.wavelength };
    Channel { name: format!("{} {nanometres:.0} nm", channel.name).trim().into(), wavelength, ..channel.clone() }
}
