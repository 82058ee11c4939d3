//! Makes the header of an image that is to be written.

use super::cards::{Cards, is_numbered};
use super::wcs::Wcs;
use super::{FITS, axes, bayer, wcs_follow};
use crate::formats::FileNotice;
use crate::formats::provenance::AUTHOR;
use crate::picture::{Axis, Calibration, FitsAxis, Info, PageOrder, SampleType};

/// They point to extensions that are not kept.
const DISTORTION_TABLE_KEYS: &[&str] = &["CPDIS", "CPERR", "DP", "D2IMDIS", "D2IMERR", "D2IM", "AXISCORR"];

/// All of a header but its history and its end.
pub struct Header {
    pub cards: Cards,
    /// The order in which its data holds the pages.
    pub page_order: PageOrder,
}

impl Header {
    pub fn of(info: &Info, is_extension: bool, notices: &mut Vec<FileNotice>) -> Self {
        let metadata = &info.metadata;
        let mut cards = Cards(metadata.fits.as_ref().map(|header| header.cards.clone()).unwrap_or_default());
        let mut outer = outer_axes(info, &mut cards, notices);
        if let Some(header) = &metadata.fits {
            if cards.remove(|key| DISTORTION_TABLE_KEYS.iter().any(|stem| is_numbered(key, stem))) {
                FileNotice::DistortionDropped.add_once(notices);
            }
            if metadata.neighbours_were_mixed {
                bayer::remove(&mut cards, notices);
            }
            if metadata.is_turned_freely {
                wcs_follow::remove_page_coordinates(&mut cards, notices);
            }
            let mut axes = vec![Some(Axis::X), Some(Axis::Y)];
            axes.extend(outer.iter().map(|outer| outer.axis.filter(|_| outer.length == 0)));
            wcs_follow::follow(&mut cards, header.extent, &metadata.placements, &axes, header.is_top_down, notices);
        } else if !metadata.name.is_empty() {
            cards.set_text("EXTNAME", &metadata.name);
        }
        if let Some(author) = metadata.provenance.texts.get(AUTHOR) {
            cards.set_text("AUTHOR", author);
        }
        settle_lengths(&mut outer, info, &mut cards);
        state_calibration(&mut cards, info, &outer, notices);
        name_axes(&mut cards, info, &outer);

        let mut lengths = vec![info.extent.along(Axis::X), info.extent.along(Axis::Y)];
        lengths.extend(outer.iter().map(|outer| outer.length));
        let mut all = mandatory_cards(is_extension, info.sample_type, &lengths);
        if let Some(marker) = metadata.missing_marker {
            all.set("BLANK", marker.value - all.number("BZERO").unwrap_or(0.0));
        }
        if let Some(zero) = zero_of_wide_flags(info) {
            all.set("BITPIX", 32);
            all.set("BSCALE", 1);
            all.set("BZERO", zero);
        }
        all.0.extend(cards.0);
        let order: Vec<Axis> = outer.iter().filter_map(|outer| outer.axis).collect();
        Self { cards: all, page_order: PageOrder::with_fastest_first(&order) }
    }
}

/// Flags of 32 bits are read as f32. They are written as integers again, with this offset, or no mask could test them.
pub fn zero_of_wide_flags(info: &Info) -> Option<f64> {
    let is_wide = info.metadata.holds_flags && info.sample_type == SampleType::F32;
    info.metadata.fits.as_ref().filter(|_| is_wide).map(|header| if header.is_unsigned { 2f64.powi(31) } else { 0.0 })
}

pub fn mandatory_cards(is_extension: bool, sample_type: SampleType, lengths: &[usize]) -> Cards {
    let mut cards = Cards::default();
    if is_extension {
        cards.set_text("XTENSION", "IMAGE");
    } else {
        cards.set("SIMPLE", 'T');
    }
    cards.set("BITPIX", if sample_type.is_integer() { 8 * sample_type.bytes() as i32 } else { -32 });
    cards.set("NAXIS", lengths.len());
    for (number, length) in (1..).zip(lengths) {
        cards.set(&format!("NAXIS{number}"), length);
    }
    if is_extension {
        cards.set("PCOUNT", 0);
        cards.set("GCOUNT", 1);
    } else {
        cards.set("EXTEND", 'T');
    }
    if sample_type == SampleType::U16 {
        cards.set("BSCALE", 1);
        cards.set("BZERO", 32768);
    }
    cards
}

/// The header's own outer axes, and one more for each axis that the image has had since.
/// One whose length is 0 here is all of an axis of the image, and follows it.
fn outer_axes(info: &Info, cards: &mut Cards, notices: &mut Vec<FileNotice>) -> Vec<FitsAxis> {
    let metadata = &info.metadata;
    let mut outer = metadata.fits.as_ref().map(|header| header.outer_axes.clone()).unwrap_or_default();
    for axis in metadata.page_order.0.into_iter().rev() {
        let is_exchanged = metadata.placements.iter().any(|placement| placement.source_axis(axis) != axis);
        let own: Vec<usize> = (0..outer.len()).filter(|&index| outer[index].axis == Some(axis)).collect();
        match own[..] {
            [] if is_exchanged || info.extent.along(axis) > 1 => outer.push(FitsAxis { length: 0, axis: Some(axis) }),
            [] => {}
            [index] => outer[index].length = 0,
            [first, ..] => {
                // Several axes that were folded into one cannot be told apart once that has changed.
                let length: usize = own.iter().map(|&index| outer[index].length).product();
                if is_exchanged || length != info.extent.along(axis) {
                    for &index in &own {
                        wcs_follow::remove_axis(cards, index + 2, false);
                        outer[index] = FitsAxis { length: 1, axis: None };
                    }
                    outer[first] = FitsAxis { length: 0, axis: Some(axis) };
                    FileNotice::NotCarried("the coordinates of the fourth and later axes".into()).add_once(notices);
                }
            }
        }
    }
    outer
}

/// An axis that has come down to one page stays only if the header has coordinates for it.
fn settle_lengths(outer: &mut Vec<FitsAxis>, info: &Info, cards: &mut Cards) {
    for index in (0..outer.len()).rev() {
        let (0, Some(axis)) = (outer[index].length, outer[index].axis) else { continue };
        outer[index].length = info.extent.along(axis);
        if outer[index].length == 1 && !Wcs::all_in(cards).iter().any(|wcs| wcs.describes(index + 2)) {
            outer.remove(index);
            wcs_follow::remove_axis(cards, index + 2, true);
            if let Some(count) = cards.number("WCSAXES").filter(|count| *count as usize > index + 2) {
                cards.set("WCSAXES", count - 1.0);
            }
        }
    }
}

fn state_calibration(cards: &mut Cards, info: &Info, outer: &[FitsAxis], notices: &mut Vec<FileNotice>) {
    let index_of = |axis: Axis| outer.iter().position(|outer| outer.axis == Some(axis)).map(|index| index + 2);
    let old = cards.clone();
    let wcs = Wcs::main(&old);
    if let (Some(interval), Some(index)) = (info.metadata.interval, index_of(Axis::T))
        && !wcs.describes(index)
    {
        add_linear_axis(cards, index, interval, "s");
    }
    let Some(calibration) = &info.metadata.calibration else { return };
    let size = calibration.in_unit("mm").filter(|_| calibration.unit == "inch").unwrap_or(calibration.clone());
    let unit = size.unit.replace('µ', "u").replace('Å', "Angstrom");
    if !unit.is_ascii() {
        return FileNotice::calibration_lost(FITS.name, calibration).add_once(notices);
    }
    let mut agrees = true;
    if wcs.describes(0) || wcs.describes(1) {
        agrees = wcs.calibration().is_some_and(|stated| has_size(&stated, &size));
    } else {
        add_linear_axis(cards, 0, size.x, &unit);
        add_linear_axis(cards, 1, size.y, &unit);
    }
    if let (Some(spacing), Some(index)) = (size.z, index_of(Axis::Z)) {
        if wcs.describes(index) {
            agrees &= wcs.length_of_step(index, &size.unit).is_some_and(|stated| is_near(stated, spacing));
        } else {
            add_linear_axis(cards, index, spacing, &unit);
        }
    }
    if !agrees {
        FileNotice::WcsDisagrees(calibration.clone()).add_once(notices);
    }
}

fn has_size(stated: &Calibration, wanted: &Calibration) -> bool {
    let stated = stated.in_unit(&wanted.unit).unwrap_or(stated.clone());
    stated.unit == wanted.unit && is_near(stated.x, wanted.x) && is_near(stated.y, wanted.y)
}

fn is_near(first: f64, second: f64) -> bool {
    (first / second - 1.0).abs() < 1e-6
}

fn add_linear_axis(cards: &mut Cards, index: usize, step: f64, unit: &str) {
    let number = index + 1;
    let uses_cd = Wcs::main(cards).has_matrix("CD");
    cards.set_number(&format!("CRPIX{number}"), 0.5);
    cards.set_number(&format!("CRVAL{number}"), 0.0);
    cards.set_number(&if uses_cd { format!("CD{number}_{number}") } else { format!("CDELT{number}") }, step);
    cards.set_text(&format!("CUNIT{number}"), unit);
    if cards.number("WCSAXES").is_some_and(|count| (count as usize) < number) {
        cards.set("WCSAXES", number);
    }
}

/// Gives a type to each axis that would otherwise be read back as something else.
fn name_axes(cards: &mut Cards, info: &Info, outer: &[FitsAxis]) {
    let lengths: Vec<usize> = outer.iter().map(|outer| outer.length).collect();
    let mut read_back = Info::new(info.extent.page_size().into(), info.sample_type);
    let is_same = axes::read(cards, &lengths, &mut read_back) == outer;
    let keeps_meaning = read_back.has_unnamed_axis() == info.has_unnamed_axis();
    if is_same && keeps_meaning && read_back.metadata.interval.is_some() == info.metadata.interval.is_some() {
        return;
    }
    for (number, outer) in (3..).zip(outer) {
        let key = format!("CTYPE{number}");
        let axis = outer.axis.filter(|&axis| axis != Axis::Z || info.metadata.z_is_depth);
        if let Some(axis) = axis.filter(|_| cards.text(&key).is_none_or(|kind| kind.is_empty())) {
            cards.set_text(&key, axes::type_of(axis));
        }
    }
}
