//! Each header with pixels is an image.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use fitsio_pure::hdu::{Hdu, HduInfo};
use fitsio_pure::image::ImageData;

use super::cards::{CARD_BYTES, Cards, card, is_numbered, keyword, parse};
use super::write::flip_top_bits;
use super::{BLOCK_BYTES, axes, wcs, wide_flags};
use crate::formats::cause::{Caused, DAMAGED, TRUNCATED, describe};
use crate::formats::meaning::read_as_floats;
use crate::formats::raster::{Fidelity, Number, Raster, reverse_rows, swap_bytes};
use crate::formats::{Band, Contents, Reader};
use crate::picture::{FitsHeader, Info, Metadata, Plane, SampleType, Size, WideFlag, require_memory};
use crate::platform::FileAt;

const MOST_CARDS: usize = 200_000;
/// The offset that makes 32 bits unsigned.
const TOP_BIT: f64 = 2147483648.0;
const SCANNED_BYTES: usize = 1 << 20;
/// An extension of integers with one of these words in its name holds flags or labels.
const FLAG_WORDS: &[&str] = &[
    "DQ",
    "PIXELDQ",
    "GROUPDQ",
    "DQUALITY",
    "QUALITY",
    "QUAL",
    "MASK",
    "BPM",
    "BPMASK",
    "FLAG",
    "FLAGS",
    "SEG",
    "SEGM",
    "SEGMAP",
    "SEGMENTATION",
    "LABEL",
    "LABELS",
    "CTX",
    "CON",
];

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

/// How one image is stored.
struct Image {
    hdu: Hdu,
    raster: Raster,
    page_count: usize,
    is_top_down: bool,
    scale: f64,
    zero: f64,
    blank: Option<f64>,
    wide_flags: Vec<WideFlag>,
}

/// The big-endian bytes of a compressed image, or why there are none. Whoever asks first expands them.
type Expansion = Arc<OnceLock<Result<Vec<u8>, String>>>;

struct FitsReader {
    images: Vec<Image>,
    /// A compressed cube is expanded whole. This is the last such, with its index.
    expanded: Mutex<Option<(usize, Expansion)>>,
}

/// What comes before an image in its file.
#[derive(Default)]
struct Earlier {
    primary_cards: Vec<String>,
    placeholders: Vec<Vec<String>>,
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let file_bytes = file.metadata()?.len() as usize;
    let mut reader = FitsReader { images: Vec::new(), expanded: Mutex::default() };
    let mut infos: Vec<Info> = Vec::new();
    let mut common = Metadata::default();
    let mut earlier = Earlier::default();
    let mut start = 0;
    while start == 0 || has_extension_at(file, start) {
        let mut cards = read_header(file, start, &mut common)?;
        let data_start = start + ((cards.0.len() + 1) * CARD_BYTES).next_multiple_of(BLOCK_BYTES);
        while cards.0.pop_if(|card| card.trim().is_empty()).is_some() {}
        let hdu = Hdu::from_cards(cards.0.iter().filter_map(|card| parse(card)).collect(), start, data_start)?;
        let has_data = hdu.data_len > 0;
        let is_table = cards.has("TFIELDS");
        let end =
            data_start.checked_add(hdu.data_len).filter(|end| *end <= file_bytes || !has_data).ok_or(TRUNCATED)?;
        let name = cards.text("EXTNAME").unwrap_or_default();
        // These two hold a distortion table, and no picture.
        let is_picture = !["WCSDVARR", "D2IMARR"].contains(&&*name);
        match Image::new(hdu, &cards)?.filter(|_| is_picture) {
            Some((image, outer_lengths)) => {
                infos.push(image.info(cards, &outer_lengths, &mut earlier, start > 0));
                reader.images.push(image);
            }
            None if start == 0 && !has_data => earlier.primary_cards = without(cards, &[STORAGE_KEYS]).0,
            None if !has_data && !is_table => earlier.placeholders.push(without(cards, &[STORAGE_KEYS]).0),
            None => {
                if common.unkept.len() < 10 {
                    common.note_unkept(format!("the FITS table {name}").trim());
                }
                cards.remove(|key| !["EXTNAME", "EXTVER"].contains(&key));
                cards
                    .0
                    .push(card("COMMENT This empty extension keeps the place of a table that was left out.".chars()));
                earlier.placeholders.push(cards.0);
            }
        }
        start = end.next_multiple_of(BLOCK_BYTES);
    }
    // A mask that is all there is has been opened to be worked on.
    let are_all_flags = infos.iter().all(|info| info.metadata.holds_flags);
    let mut notices = Vec::new();
    for (info, image) in infos.iter_mut().zip(&mut reader.images) {
        info.metadata.holds_flags &= !are_all_flags;
        info.metadata.unkept.clone_from(&common.unkept);
        if info.metadata.holds_flags && image.raster.bits >= 32 && image.zero.abs() <= TOP_BIT {
            image.collect_flags(file)?.describe(info, &mut notices);
            image.wide_flags = wide_flags::table_of(info).into();
        }
    }
    Ok(Contents::new(infos, notices, reader))
}

fn has_extension_at(file: &File, start: usize) -> bool {
    let mut word = [0; 8];
    file.read_at(&mut word, start as u64).is_ok_and(|length| length > 0 && b"XTENSION".starts_with(&word[..length]))
}

fn read_header(file: &File, start: usize, common: &mut Metadata) -> Caused<Cards> {
    let mut cards = Vec::new();
    let mut block = [0; BLOCK_BYTES];
    while cards.len() < MOST_CARDS {
        file.read_exact_at(&mut block, (start + cards.len() * CARD_BYTES) as u64)?;
        for bytes in block.chunks(CARD_BYTES) {
            let text = card(bytes.iter().copied().map(char::from));
            if !bytes.is_ascii() {
                common.note_unkept("the header's letters that are not ASCII, which FITS forbids: each became a ?");
            }
            if keyword(&text) == "END" {
                return Ok(Cards(cards));
            }
            cards.push(text);
        }
    }
    Err(format!("a header has more than {MOST_CARDS} cards, which is the limit").into())
}

impl Reader for FitsReader {
    fn reads_rows(&self, image: usize) -> bool {
        !self.images[image].is_compressed()
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        let image = &self.images[band.image];
        let row_bytes = image.raster.row_bytes();
        let first_row = if image.is_top_down { band.rows.start } else { image.raster.size.height - band.rows.end };
        let offset = band.page * image.raster.total_bytes() + first_row * row_bytes;
        image.decode(band.rows.len(), target, |bytes| {
            if image.is_compressed() {
                let expansion = self.expansion_of(band.image);
                let expanded = expansion.get_or_init(|| image.expand(file).map_err(|cause| describe(&*cause)));
                bytes.copy_from_slice(&expanded.as_ref().map_err(String::as_str)?[offset..][..bytes.len()]);
            } else {
                file.read_exact_at(bytes, (image.hdu.data_start + offset) as u64)?;
            }
            if !image.is_top_down {
                reverse_rows(bytes, row_bytes);
            }
            Ok(())
        })
    }
}

impl FitsReader {
    /// A lone page is not kept, or a stack of such files would all stay in memory.
    fn expansion_of(&self, image: usize) -> Expansion {
        if self.images[image].page_count == 1 {
            return Expansion::default();
        }
        let mut kept = self.expanded.lock().unwrap();
        kept.take_if(|(index, _)| *index != image);
        kept.get_or_insert_with(|| (image, Expansion::default())).1.clone()
    }
}

impl Image {
    /// With the lengths of its third and later axes. A table, or a header with no data, gives none.
    fn new(hdu: Hdu, cards: &Cards) -> Caused<Option<(Self, Vec<usize>)>> {
        let (bitpix, lengths) = match &hdu.info {
            HduInfo::Primary { bitpix, naxes } | HduInfo::Image { bitpix, naxes } => (*bitpix, naxes.clone()),
            HduInfo::CompressedImage { zbitpix, znaxes, .. } => (*zbitpix, znaxes.clone()),
            _ => return Ok(None),
        };
        if lengths.is_empty() || lengths.contains(&0) {
            return Ok(None);
        }
        let number = match bitpix {
            8 => Number::Unsigned,
            16 | 32 | 64 => Number::Signed,
            -32 | -64 => Number::Float,
            _ => return Err(format!("BITPIX = {bitpix} is not a FITS type").into()),
        };
        let size = Size::new(lengths[0], lengths.get(1).copied().unwrap_or(1));
        Plane::check_size(size)?;
        let outer_lengths = lengths.get(2..).unwrap_or_default().to_vec();
        let image = Self {
            hdu,
            raster: Raster { big_endian: true, ..Raster::grey(size, number, bitpix.unsigned_abs() as usize) },
            page_count: outer_lengths.iter().fold(1usize, |count, &length| count.saturating_mul(length)),
            is_top_down: cards.text("ROWORDER").is_some_and(|order| order.eq_ignore_ascii_case("TOP-DOWN")),
            scale: cards.number("BSCALE").unwrap_or(1.0),
            zero: cards.number("BZERO").unwrap_or(0.0),
            blank: cards.number("BLANK").or(cards.number("ZBLANK")).filter(|_| number != Number::Float),
            wide_flags: Vec::new(),
        };
        Ok(Some((image, outer_lengths)))
    }

    fn is_compressed(&self) -> bool {
        matches!(self.hdu.info, HduInfo::CompressedImage { .. })
    }

    fn info(&self, cards: Cards, outer_lengths: &[usize], earlier: &mut Earlier, is_extension: bool) -> Info {
        // A compressed image has to be an extension, even one that was the primary.
        let is_extension = is_extension && !(cards.has("ZSIMPLE") && earlier.primary_cards.is_empty());
        let mut cards = without(cards, &[STORAGE_KEYS, if self.is_compressed() { COMPRESSION_KEYS } else { &[] }]);
        if cards.text("EXTNAME").as_deref() == Some("COMPRESSED_IMAGE") {
            cards.remove(|key| key == "EXTNAME");
        }
        wcs::modernise_matrix_keys(&mut cards);
        let mut info = Info::new(self.raster.size.into(), self.sample_type());
        let outer_axes = axes::read(&cards, outer_lengths, &mut info);
        info.metadata.name = cards.text("EXTNAME").unwrap_or_default();
        let name = info.metadata.name.to_uppercase();
        let has_flag_name = name.split(['_', '-', '.', ' ']).any(|word| FLAG_WORDS.contains(&word));
        let is_whole = self.raster.number != Number::Float && self.scale == 1.0 && self.zero.fract() == 0.0;
        info.metadata.holds_flags = has_flag_name && is_whole && self.blank.is_none();
        if let Some(blank) = self.blank {
            info.sample_type = self.type_without_blanks();
            read_as_floats(&mut info, self.zero + self.scale * blank);
        }
        info.metadata.fits = Some(Arc::new(FitsHeader {
            cards: cards.0,
            primary_cards: earlier.primary_cards.clone(),
            placeholders: std::mem::take(&mut earlier.placeholders),
            is_unsigned: self.zero > 0.0,
            is_extension,
            is_top_down: self.is_top_down,
            extent: info.extent,
            outer_axes,
            wide_flags: Vec::new(),
        }));
        info
    }

    fn sample_type(&self) -> SampleType {
        if self.blank.is_some() { SampleType::F32 } else { self.type_without_blanks() }
    }

    fn type_without_blanks(&self) -> SampleType {
        match (self.raster.bits, self.scale, self.zero) {
            (_, 1.0, 0.0) => self.raster.sample_type(),
            (16, 1.0, 32768.0) => SampleType::U16,
            (8, 1.0, -128.0) => SampleType::I16,
            _ => SampleType::F32,
        }
    }

    fn decode(&self, height: usize, target: &mut [u8], fill: impl FnOnce(&mut [u8]) -> Caused<()>) -> Caused<Fidelity> {
        let Self { scale, zero, blank, .. } = *self;
        let raster = self.raster.with_height(height);
        let sample_type = self.sample_type();
        if !self.wide_flags.is_empty() {
            let stand_in = |stored: f64| wide_flags::stand_in_for(&self.wide_flags, zero + stored);
            return Ok(raster.convert(&raster.stored(fill)?, target, sample_type, stand_in));
        }
        if (scale, zero, blank) == (1.0, 0.0, None) {
            return raster.decode(target, fill);
        }
        if sample_type == SampleType::U16 {
            let fidelity = raster.decode(target, fill)?;
            flip_top_bits(target);
            return Ok(fidelity);
        }
        let mut bytes = raster.stored(fill)?;
        if (raster.bits, scale, zero, blank) == (64, 1.0, 2f64.powi(63), None) {
            // Adding this offset in f64 would lose every small value.
            for top in bytes.iter_mut().step_by(8) {
                *top ^= 0x80;
            }
            return Ok(
                Raster { number: Number::Unsigned, ..raster }.convert(&bytes, target, sample_type, |value| value)
            );
        }
        let meaning = |stored: f64| if Some(stored) == blank { f64::NAN } else { zero + scale * stored };
        Ok(raster.convert(&bytes, target, sample_type, meaning))
    }

    /// For an image of flags that have 32 or 64 bits.
    fn collect_flags(&self, file: &File) -> Caused<wide_flags::Collector> {
        let mut collector = wide_flags::Collector::default();
        let mut add = |bytes: &[u8]| {
            if self.raster.bits == 32 {
                for &stored in bytes.as_chunks().0 {
                    collector.add(self.zero + f64::from(i32::from_be_bytes(stored)));
                }
            } else {
                for &stored in bytes.as_chunks().0 {
                    collector.add(self.zero + i64::from_be_bytes(stored) as f64);
                }
            }
        };
        if self.is_compressed() {
            add(&self.expand(file)?);
        } else {
            let mut part = vec![0; SCANNED_BYTES];
            for offset in (0..self.hdu.data_len).step_by(SCANNED_BYTES) {
                part.truncate(self.hdu.data_len - offset);
                file.read_exact_at(&mut part, (self.hdu.data_start + offset) as u64)?;
                add(&part);
            }
        }
        Ok(collector)
    }

    fn expand(&self, file: &File) -> Caused<Vec<u8>> {
        let total = self.raster.total_bytes().saturating_mul(self.page_count);
        require_memory((total as u64).saturating_mul(3), || "The compressed image".into())?;
        let mut data = vec![0; self.hdu.data_len];
        file.read_exact_at(&mut data, self.hdu.data_start as u64)?;
        let hdu = Hdu { data_start: 0, ..self.hdu.clone() };
        let mut bytes: Vec<u8> = match fitsio_pure::tiled::read_tiled_image(&data, &hdu)? {
            ImageData::U8(values) => values,
            ImageData::I16(values) => bytemuck::cast_slice(&values).into(),
            ImageData::I32(values) => bytemuck::cast_slice(&values).into(),
            ImageData::I64(values) => bytemuck::cast_slice(&values).into(),
            ImageData::F32(values) => bytemuck::cast_slice(&values).into(),
            ImageData::F64(values) => bytemuck::cast_slice(&values).into(),
        };
        if bytes.len() != total {
            return Err(DAMAGED.into());
        }
        swap_bytes(&mut bytes, self.raster.bits / 8);
        Ok(bytes)
    }
}

fn without(mut cards: Cards, stems: &[&[&str]]) -> Cards {
    cards.remove(|key| stems.iter().copied().flatten().any(|stem| is_numbered(key, stem)));
    cards
}
