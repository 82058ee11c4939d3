//! Every plane of every image in the file is a page.

use std::fs::File;
use std::sync::Arc;

use fitsio_pure::hdu::{Hdu, HduInfo};
use fitsio_pure::image::ImageData;

use super::cards::{CARD_BYTES, Cards, card, is_numbered, keyword, parse};
use super::{BLOCK_BYTES, wcs};
use crate::formats::raster::{Number, Raster, swap_bytes};
use crate::formats::reader::{MOST_PAGES, TRUNCATED, too_many_pages};
use crate::formats::{Caused, Page, PageReader};
use crate::picture::{FitsHeader, Metadata, Plane, SampleType, Size, require_memory};
use crate::platform::ReadAt;

const MOST_CARDS: usize = 200_000;

/// They describe how the data is stored, which writing decides anew.
const STORAGE_KEYS: &[&str] = &[
    "SIMPLE", "XTENSION", "BITPIX", "NAXIS", "EXTEND", "PCOUNT", "GCOUNT", "BSCALE", "BZERO", "BLANK", "CHECKSUM",
    "DATASUM", "DATAMIN", "DATAMAX", "NEXTEND",
];
const COMPRESSION_KEYS: &[&str] = &[
    "TFIELDS", "TTYPE", "TFORM", "TUNIT", "THEAP", "ZIMAGE", "ZCMPTYPE", "ZBITPIX", "ZNAXIS", "ZTILE", "ZNAME", "ZVAL",
    "ZMASKCMP", "ZSIMPLE", "ZTENSION", "ZEXTEND", "ZBLOCKED", "ZPCOUNT", "ZGCOUNT", "ZHECKSUM", "ZDATASUM", "ZQUANTIZ",
    "ZDITHER", "ZBLANK", "ZSCALE", "ZZERO",
];

struct Image {
    hdu: Hdu,
    raster: Raster,
    first_page: usize,
    page_count: usize,
    scale: f64,
    zero: f64,
    blank: Option<f64>,
    metadata: Metadata,
}

pub struct Reader {
    file: File,
    images: Vec<Image>,
    unkept: Vec<String>,
    /// A compressed image is expanded whole: its index, and its big-endian bytes.
    expanded: Option<(usize, Vec<u8>)>,
}

impl Reader {
    pub fn open(file: File) -> Caused<Self> {
        let file_bytes = file.metadata()?.len() as usize;
        let mut reader = Self { file, images: Vec::new(), unkept: Vec::new(), expanded: None };
        let (mut start, mut primary_cards) = (0, Vec::new());
        while start == 0 || reader.has_extension_at(start) {
            let cards = reader.read_header(start)?;
            let data_start = start + ((cards.0.len() + 1) * CARD_BYTES).next_multiple_of(BLOCK_BYTES);
            let hdu = Hdu::from_cards(cards.0.iter().filter_map(|card| parse(card)).collect(), start, data_start)?;
            let end = data_start
                .checked_add(hdu.data_len)
                .filter(|end| *end <= file_bytes || hdu.data_len == 0)
                .ok_or(TRUNCATED)?;
            let name = cards.text("EXTNAME").unwrap_or_default();
            // These two hold a distortion table, and no picture.
            let is_picture = !["WCSDVARR", "D2IMARR"].contains(&&*name);
            let had_data = hdu.data_len > 0;
            match Image::new(hdu, cards.clone(), reader.page_count(), &primary_cards)?.filter(|_| is_picture) {
                Some(image) => reader.images.push(image),
                None if start == 0 && !had_data => primary_cards = without(cards, &[STORAGE_KEYS]).0,
                None if had_data && reader.unkept.len() < 10 => {
                    reader.unkept.push(format!("the FITS table {name}").trim().into())
                }
                None => {}
            }
            start = end.next_multiple_of(BLOCK_BYTES);
        }
        Ok(reader)
    }

    fn has_extension_at(&self, start: usize) -> bool {
        let mut word = [0; 8];
        self.file
            .read_at(&mut word, start as u64)
            .is_ok_and(|length| length > 0 && b"XTENSION".starts_with(&word[..length]))
    }

    fn read_header(&self, start: usize) -> Caused<Cards> {
        let (mut cards, mut block) = (Vec::new(), [0; BLOCK_BYTES]);
        while cards.len() < MOST_CARDS {
            self.file.read_exact_at(&mut block, (start + cards.len() * CARD_BYTES) as u64)?;
            for text in block.chunks(CARD_BYTES).map(|bytes| card(bytes.iter().copied().map(char::from))) {
                if keyword(&text) == "END" {
                    return Ok(Cards(cards));
                }
                cards.push(text);
            }
        }
        Err(format!("a header has more than {MOST_CARDS} cards, which is the limit").into())
    }

    fn expand(&mut self, index: usize) -> Caused<()> {
        let Image { hdu, raster, page_count, .. } = &self.images[index];
        let total = raster.total_bytes().saturating_mul(*page_count);
        require_memory((total as u64).saturating_mul(3), || "The compressed image".into())?;
        let mut data = vec![0; hdu.data_len];
        self.file.read_exact_at(&mut data, hdu.data_start as u64)?;
        let mut bytes: Vec<u8> =
            match fitsio_pure::tiled::read_tiled_image(&data, &Hdu { data_start: 0, ..hdu.clone() })? {
                ImageData::U8(values) => values,
                ImageData::I16(values) => bytemuck::cast_slice(&values).into(),
                ImageData::I32(values) => bytemuck::cast_slice(&values).into(),
                ImageData::I64(values) => bytemuck::cast_slice(&values).into(),
                ImageData::F32(values) => bytemuck::cast_slice(&values).into(),
                ImageData::F64(values) => bytemuck::cast_slice(&values).into(),
            };
        if bytes.len() != total {
            return Err("its compressed data is damaged".into());
        }
        swap_bytes(&mut bytes, raster.bits / 8);
        self.expanded = Some((index, bytes));
        Ok(())
    }
}

impl PageReader for Reader {
    fn page_count(&self) -> usize {
        self.images.last().map_or(0, |image| image.first_page + image.page_count)
    }

    fn read(&mut self, page_index: usize) -> Caused<Page> {
        let index = self.images.partition_point(|image| image.first_page <= page_index) - 1;
        if matches!(self.images[index].hdu.info, HduInfo::CompressedImage { .. })
            && self.expanded.as_ref().is_none_or(|(kept, _)| *kept != index)
        {
            self.expand(index)?;
        }
        let image = &self.images[index];
        let offset = (page_index - image.first_page) * image.raster.total_bytes();
        let mut page = image.decode(|bytes| {
            match self.expanded.as_ref().filter(|(kept, _)| *kept == index) {
                Some((_, expanded)) => bytes.copy_from_slice(&expanded[offset..][..bytes.len()]),
                None => self.file.read_exact_at(bytes, (image.hdu.data_start + offset) as u64)?,
            }
            let mut rows = bytes.chunks_exact_mut(image.raster.row_bytes());
            while let (Some(bottom), Some(top)) = (rows.next(), rows.next_back()) {
                bottom.swap_with_slice(top);
            }
            Ok(())
        })?;
        let run_length = (page_index == image.first_page).then_some(image.page_count);
        page.metadata = Metadata { run_length, unkept: self.unkept.clone(), ..image.metadata.clone() };
        Ok(page)
    }
}

impl Image {
    /// None for a table, or a header with no data.
    fn new(hdu: Hdu, cards: Cards, first_page: usize, primary_cards: &[String]) -> Caused<Option<Self>> {
        let (bitpix, axes, is_compressed) = match &hdu.info {
            HduInfo::Primary { bitpix, naxes } | HduInfo::Image { bitpix, naxes } => (*bitpix, naxes.clone(), false),
            HduInfo::CompressedImage { zbitpix, znaxes, .. } => (*zbitpix, znaxes.clone(), true),
            _ => return Ok(None),
        };
        if axes.is_empty() || axes.contains(&0) {
            return Ok(None);
        }
        let outer_axes = axes.get(2..).unwrap_or_default().to_vec();
        let page_count = outer_axes.iter().fold(1usize, |count, &length| count.saturating_mul(length));
        if page_count.saturating_add(first_page) > MOST_PAGES {
            return Err(too_many_pages());
        }
        let number = match bitpix {
            8 => Number::Unsigned,
            16 | 32 | 64 => Number::Signed,
            -32 | -64 => Number::Float,
            _ => return Err(format!("BITPIX = {bitpix} is not a FITS type").into()),
        };
        let size = Size::new(axes[0], axes.get(1).copied().unwrap_or(1));
        Plane::check_size(size)?;
        let raster = Raster { big_endian: true, ..Raster::grey(size, number, bitpix.unsigned_abs() as usize) };
        let (scale, zero) = (cards.number("BSCALE").unwrap_or(1.0), cards.number("BZERO").unwrap_or(0.0));
        let blank = cards.number("BLANK").or(cards.number("ZBLANK")).filter(|_| number != Number::Float);
        let mut cards = without(cards, &[STORAGE_KEYS, if is_compressed { COMPRESSION_KEYS } else { &[] }]);
        if cards.text("EXTNAME").as_deref() == Some("COMPRESSED_IMAGE") {
            cards.remove(|key| key == "EXTNAME");
        }
        let calibration = wcs::calibration(&cards);
        let header =
            FitsHeader { cards: cards.0, primary_cards: primary_cards.into(), height: size.height, outer_axes };
        let metadata = Metadata { calibration, fits: Some(Arc::new(header)), ..Metadata::default() };
        Ok(Some(Self { hdu, raster, first_page, page_count, scale, zero, blank, metadata }))
    }

    fn decode(&self, fill: impl FnOnce(&mut [u8]) -> Caused<()>) -> Caused<Page> {
        let Self { raster, scale, zero, blank, .. } = self;
        let sample_type = match (raster.bits, *scale, *zero, blank) {
            (_, 1.0, 0.0, None) => return raster.decode(fill),
            (16, 1.0, 32768.0, None) => {
                // The offset that stands for unsigned only flips the top bit.
                let mut page = Raster { number: Number::Unsigned, ..raster.clone() }.decode(fill)?;
                page.plane.samples_mut::<u16>().iter_mut().for_each(|sample| *sample ^= 0x8000);
                return Ok(page);
            }
            (8, 1.0, -128.0, None) => SampleType::I16,
            _ => SampleType::F32,
        };
        let mut bytes = raster.stored(fill)?;
        if (raster.bits, *scale, *zero, blank) == (64, 1.0, 2f64.powi(63), &None) {
            // Adding this offset in f64 would lose every small value.
            bytes.iter_mut().step_by(8).for_each(|top| *top ^= 0x80);
            return Raster { number: Number::Unsigned, ..raster.clone() }.convert(&bytes, sample_type, |value| value);
        }
        raster.convert(
            &bytes,
            sample_type,
            |stored| if Some(stored) == *blank { f64::NAN } else { zero + scale * stored },
        )
    }
}

fn without(mut cards: Cards, stems: &[&[&str]]) -> Cards {
    cards.remove(|key| stems.iter().copied().flatten().any(|stem| is_numbered(key, stem)));
    cards
}
