//! Each image becomes one header and its data: the first the primary, and the others extensions.

use std::fs::File;

use rayon::prelude::*;

use super::cards::{CARD_BYTES, Cards, card};
use super::exposure::state_combination;
use super::header::{Header, mandatory_cards, zero_of_wide_flags};
use super::{BLOCK_BYTES, wide_flags};
use crate::formats::cause::Caused;
use crate::formats::raster::{reverse_rows, swap_bytes};
use crate::formats::{Band, FileNotice, Target, Writer};
use crate::picture::{Axis, Info, SampleType};
use crate::platform::FileAt;

/// Room for the history that is known only after the pixels.
const SPARE_CARDS: usize = 36;
const SPARE_CARDS_PER_CHANNEL: usize = 4;
const PART_BYTES: usize = 1 << 20;

/// A header and its data.
struct Unit {
    info: Info,
    /// The same image, with its pages in the order of the data.
    stored: Info,
    cards: Cards,
    /// The headers without data that come just before it.
    empty_headers: Vec<u8>,
    header_start: u64,
    data_start: u64,
    end: u64,
}

struct FitsWriter {
    units: Vec<Unit>,
    notices: Vec<FileNotice>,
}

pub fn create(target: Target) -> Caused<Box<dyn Writer>> {
    let mut writer = FitsWriter { units: Vec::new(), notices: Vec::new() };
    let mut header_start = 0;
    for info in target.images {
        let empty_headers = empty_headers_before(info, header_start == 0);
        header_start += empty_headers.len() as u64;
        let Header { cards, page_order } = Header::of(info, header_start > 0, &mut writer.notices);
        let spare_bytes = CARD_BYTES * (SPARE_CARDS + SPARE_CARDS_PER_CHANNEL * info.extent.along(Axis::C));
        let mut with_history = cards.clone();
        with_history.add_history(&info.metadata.history);
        let header_bytes = ((with_history.0.len() + 1) * CARD_BYTES + spare_bytes).next_multiple_of(BLOCK_BYTES);
        let data_start = header_start + header_bytes as u64;
        let data_bytes = info.page_bytes().saturating_mul(info.extent.page_count()).min(isize::MAX as usize);
        let end = data_start.saturating_add(data_bytes.next_multiple_of(BLOCK_BYTES) as u64);
        let mut stored = Info::new(info.extent, info.sample_type);
        stored.metadata.page_order = page_order;
        writer.units.push(Unit { info: info.clone(), stored, cards, empty_headers, header_start, data_start, end });
        header_start = end;
    }
    Ok(Box::new(writer))
}

/// They keep the image in the place that it had, since programs ask for extensions by number.
fn empty_headers_before(info: &Info, is_first: bool) -> Vec<u8> {
    let Some(header) = info.metadata.fits.as_ref().filter(|header| header.is_extension) else { return Vec::new() };
    let empty_header = |is_extension: bool, others: &[String]| {
        let mut cards = mandatory_cards(is_extension, SampleType::U8, &[]);
        cards.0.extend_from_slice(others);
        serialise(cards, &[], 0)
    };
    let mut bytes = if is_first { empty_header(false, &header.primary_cards) } else { Vec::new() };
    for cards in &header.placeholders {
        bytes.extend(empty_header(true, cards));
    }
    bytes
}

impl Writer for FitsWriter {
    fn write(&self, file: &File, band: &Band, samples: &[u8]) -> Caused<()> {
        let Unit { info, stored, data_start, .. } = &self.units[band.image];
        let row_bytes = info.row_bytes();
        let page_start = data_start + (stored.index_of(info.page_at(band.page)) * info.page_bytes()) as u64;
        let is_top_down = info.metadata.fits.as_ref().is_some_and(|header| header.is_top_down);
        let part_rows = PART_BYTES.div_ceil(row_bytes);
        samples.par_chunks(part_rows * row_bytes).enumerate().try_for_each(|(index, part)| {
            let mut bytes = part.to_vec();
            let mut first_row = band.rows.start + index * part_rows;
            if !is_top_down {
                reverse_rows(&mut bytes, row_bytes);
                first_row = info.extent.along(Axis::Y) - first_row - part.len() / row_bytes;
            }
            if info.sample_type == SampleType::U16 {
                flip_top_bits(&mut bytes);
            }
            if let Some(zero) = zero_of_wide_flags(info) {
                let table = wide_flags::table_of(info);
                for sample in bytes.as_chunks_mut().0 {
                    *sample =
                        ((wide_flags::flag_behind(table, f32::from_le_bytes(*sample)) - zero) as i32).to_le_bytes();
                }
            }
            swap_bytes(&mut bytes, info.sample_type.bytes());
            Ok(file.write_all_at(&bytes, page_start + (first_row * row_bytes) as u64)?)
        })
    }

    fn finish(&self, file: &File, images: &[Info]) -> Caused<Vec<FileNotice>> {
        let mut end = self.units[self.units.len() - 1].end;
        file.set_len(end)?;
        // From the last, so that making room for a long history moves only what is finished.
        for (unit, info) in self.units.iter().zip(images).rev() {
            let room = unit.data_start - unit.header_start;
            let mut cards = unit.cards.clone();
            if let Some(combination) = info.metadata.frames.combination() {
                state_combination(&mut cards, combination);
            }
            let header = serialise(cards, &info.metadata.history, room as usize);
            let lack = header.len() as u64 - room;
            if lack > 0 {
                move_later(file, unit.data_start, end, lack)?;
                end += lack;
            }
            file.write_all_at(&unit.empty_headers, unit.header_start - unit.empty_headers.len() as u64)?;
            file.write_all_at(&header, unit.header_start)?;
        }
        Ok(self.notices.clone())
    }
}

/// FITS stores unsigned samples less 32768, which flips the top bit of each little-endian pair.
pub fn flip_top_bits(bytes: &mut [u8]) {
    for pair in bytes.as_chunks_mut().0 {
        *pair = (u16::from_le_bytes(*pair) ^ 0x8000).to_le_bytes();
    }
}

/// Blank cards before the end make it at least `least_bytes` long.
fn serialise(mut cards: Cards, history: &[String], least_bytes: usize) -> Vec<u8> {
    cards.add_history(history);
    let mut bytes = cards.0.concat().into_bytes();
    bytes.resize(bytes.len().max(least_bytes.saturating_sub(BLOCK_BYTES)), b' ');
    bytes.extend(card("END".chars()).bytes());
    bytes.resize(bytes.len().next_multiple_of(BLOCK_BYTES), b' ');
    bytes
}

fn move_later(file: &File, start: u64, mut end: u64, distance: u64) -> Caused<()> {
    let mut buffer = vec![0; PART_BYTES];
    while end > start {
        let part = &mut buffer[..(end - start).min(PART_BYTES as u64) as usize];
        end -= part.len() as u64;
        file.read_exact_at(part, end)?;
        file.write_all_at(part, end + distance)?;
    }
    Ok(())
}
