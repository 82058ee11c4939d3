//! Every frame is a page, with the values that the file means.

use std::fs::File;
use std::path::Path;

use dicom_dictionary_std::tags;
use rayon::prelude::*;

use super::frames::Frames;
use super::header::Header;
use super::{geometry, values};
use crate::formats::cause::Caused;
use crate::formats::meaning::{Mapping, Meaning, smallest_type_for};
use crate::formats::raster::{Colour, Fidelity};
use crate::formats::{Band, Contents, FileNotice, Reader};
use crate::picture::{Info, Plane, SampleType, Summary};

struct DicomReader {
    header: Header,
    frames: Frames,
    /// The frame that each page is.
    page_frames: Vec<usize>,
    sample_type: SampleType,
}

pub fn open(file: &File, _: Option<&Path>) -> Caused<Contents> {
    let (header, unpacked) = Header::read(file)?;
    let file = unpacked.as_ref().unwrap_or(file);
    let frames = Frames::find(file, &header)?;
    let mut notices = frames.raster.notices();
    if header.has_several_mappings {
        let what = "which of its real-world value mappings is meant".into();
        notices.push(FileNotice::NotUnderstood { what, outcome: "only the rescale is applied" });
    }
    let mut info = Info::new(frames.raster.size.into(), frames.raster.sample_type());
    info.metadata.window = values::window(&header, &mut notices)?;
    info.metadata.shown_inverted = header.attributes.text(0, tags::PHOTOMETRIC_INTERPRETATION) == Some("MONOCHROME1");
    info.metadata.note_unkept("the DICOM header, with its patient details");
    let place = Some(geometry::place(&header.attributes, 0));
    let page_frames = geometry::arrange(&header.attributes, frames.count, &mut info, &mut notices);

    let mut reader = DicomReader { header, frames, page_frames, sample_type: SampleType::F32 };
    reader.choose_sample_type(file, &mut info)?;
    reader.sample_type = info.sample_type;
    Ok(Contents { unpacked, place, ..Contents::new(vec![info], notices, reader) })
}

impl DicomReader {
    fn meaning(&self, frame: usize) -> Caused<Meaning> {
        if self.frames.raster.colour != Colour::Grey {
            return Ok(Meaning::of(Mapping::IDENTITY));
        }
        let attributes = &self.header.attributes;
        let mapping = match values::real_world_mapping(&self.header, frame) {
            Some(mapping) => mapping,
            None => values::modality_mapping(attributes, frame)?,
        };
        Ok(Meaning { mapping, missing: values::padding(attributes) })
    }

    fn decode(&self, file: &File, frame: usize, sample_type: SampleType, target: &mut [u8]) -> Caused<Fidelity> {
        let bytes = self.frames.read(file, &self.header, frame)?;
        let meaning = self.meaning(frame)?;
        let value = |sample: f64| meaning.value(self.frames.stored_number(sample));
        Ok(self.frames.raster.convert(&bytes, target, sample_type, value))
    }

    /// Whole-number rescales keep an integer type where the file's values allow it, as CT's do. So does padding
    /// that is stated but that no pixel has. Only the pixels can tell either.
    fn choose_sample_type(&self, file: &File, info: &mut Info) -> Caused<()> {
        let mut is_identity = true;
        let mut is_whole = info.sample_type.is_integer();
        for frame in 0..self.frames.count {
            let mapping = self.meaning(frame)?.mapping;
            is_identity &= mapping.is_identity();
            is_whole &= mapping.keeps_whole_numbers();
        }
        let first = self.meaning(0)?;
        if !is_whole {
            info.sample_type = SampleType::F32;
            return Ok(());
        } else if is_identity && first.missing.is_none() {
            return Ok(());
        }
        let summarise = |frame: usize| {
            let mut values = Plane::new(self.frames.raster.size, SampleType::F32)?;
            self.decode(file, frame, SampleType::F32, values.bytes_mut())?;
            Caused::Ok(values.summary())
        };
        let summaries = (0..self.frames.count).into_par_iter().map(summarise);
        let all = summaries.try_reduce(|| Summary::EMPTY, |first, second| Ok(first.merged(second)))?;
        if !is_identity {
            let (least, most) = all.range();
            info.sample_type = smallest_type_for(least, most);
        }
        if all.missing > 0 {
            first.mark(info);
        }
        Ok(())
    }
}

impl Reader for DicomReader {
    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        self.decode(file, self.page_frames[band.page], self.sample_type, target)
    }
}
