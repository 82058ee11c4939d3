//! A run of like pages becomes one image, a cube if there are several. Later runs become extensions.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};

use super::cards::{Cards, card};
use super::{BLOCK_BYTES, FITS, wcs};
use crate::formats::raster::big_endian_rows;
use crate::formats::{Caused, PageWriter, note_loss};
use crate::picture::{FitsHeader, Metadata, Notice, Plane, SampleType, Size};

#[derive(Default)]
pub struct Writer {
    /// The image in hand, and how many of its pages are still to come.
    image: Option<(Size, SampleType)>,
    pages_left: usize,
}

impl PageWriter for Writer {
    fn write(&mut self, file: &mut File, plane: &Plane, metadata: &Metadata, notices: &mut Vec<Notice>) -> Caused<()> {
        let shape = (plane.size(), plane.sample_type());
        if self.pages_left == 0 {
            self.pages_left = metadata.run_length.unwrap_or(1);
            let headers = self.headers(plane, metadata, notices);
            file.write_all(&headers)?;
            self.image = Some(shape);
        } else if self.image != Some(shape) {
            return Err("the pages of one FITS cube must have one size and type".into());
        }
        let mut rows = BufWriter::with_capacity(1 << 20, &mut *file);
        for mut row in big_endian_rows(plane).rev() {
            if plane.sample_type() == SampleType::U16 {
                row.iter_mut().step_by(2).for_each(|top| *top ^= 0x80);
            }
            rows.write_all(&row)?;
        }
        self.pages_left -= 1;
        if self.pages_left == 0 {
            let length = rows.stream_position()? as usize;
            rows.write_all(&vec![0; length.next_multiple_of(BLOCK_BYTES) - length])?;
        }
        Ok(rows.flush()?)
    }

    fn finish(&mut self, _: &mut File, _: &mut Vec<Notice>) -> Caused<()> {
        if self.pages_left == 0 { Ok(()) } else { Err("the FITS cube is missing pages".into()) }
    }
}

impl Writer {
    fn headers(&self, plane: &Plane, metadata: &Metadata, notices: &mut Vec<Notice>) -> Vec<u8> {
        let FitsHeader { cards, primary_cards, height, outer_axes } =
            metadata.fits.as_deref().cloned().unwrap_or_default();
        let mut cards = Cards(cards);
        if metadata.fits.is_some() {
            wcs::follow(&mut cards, height, &metadata.placements, notices);
        } else if let Some(calibration) = &metadata.calibration
            && wcs::add_linear(&mut cards, calibration).is_none()
        {
            note_loss(notices, FITS.name, format_args!("the calibration of {calibration}"));
        }
        metadata.history.iter().for_each(|line| cards.add_history(line));

        let mut axes = vec![plane.size().width, plane.size().height];
        let keeps_its_axes = outer_axes.iter().product::<usize>() == self.pages_left;
        axes.extend(if keeps_its_axes { outer_axes } else { vec![self.pages_left] });
        let needs_empty_primary = self.image.is_none() && !primary_cards.is_empty();
        let is_extension = self.image.is_some() || needs_empty_primary;
        let primary = needs_empty_primary.then(|| header(false, SampleType::U8, &[], primary_cards));
        [primary.unwrap_or_default(), header(is_extension, plane.sample_type(), &axes, cards.0)].concat()
    }
}

fn header(is_extension: bool, sample_type: SampleType, axes: &[usize], others: Vec<String>) -> Vec<u8> {
    let mut cards = Cards::default();
    if is_extension {
        cards.set_text("XTENSION", "IMAGE")
    } else {
        cards.set("SIMPLE", 'T')
    }
    cards.set("BITPIX", if sample_type.is_integer() { 8 * sample_type.bytes() as i32 } else { -32 });
    cards.set("NAXIS", axes.len());
    (1..).zip(axes).for_each(|(number, length)| cards.set(&format!("NAXIS{number}"), length));
    let marks: &[(&str, &str)] = if is_extension { &[("PCOUNT", "0"), ("GCOUNT", "1")] } else { &[("EXTEND", "T")] };
    let unsigned: &[(&str, &str)] =
        if sample_type == SampleType::U16 { &[("BSCALE", "1"), ("BZERO", "32768")] } else { &[] };
    marks.iter().chain(unsigned).for_each(|(key, value)| cards.set(key, value));
    let mut bytes = [cards.0, others, vec![card("END".chars())]].concat().concat().into_bytes();
    bytes.resize(bytes.len().next_multiple_of(BLOCK_BYTES), b' ');
    bytes
}
