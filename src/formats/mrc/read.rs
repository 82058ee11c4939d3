use std::fs::File;
use std::path::Path;

use super::{
    CONTINUATION, HEADER_BYTES, LABEL_BYTES, MOST_LABELS, MRC, STACK_OF_IMAGES, STACK_OF_VOLUMES, at, geometry,
};
use crate::formats::cause::Caused;
use crate::formats::fields::{Fields, require_in_file};
use crate::formats::raster::{Fidelity, Number, Raster};
use crate::formats::raw_rows::RawRows;
use crate::formats::{Band, Contents, HISTORY_PREFIX, Reader};
use crate::picture::{Axis, Info, Metadata, Size};

const IMOD_STAMP: i32 = 1146047817;
const IMOD_BYTES_ARE_SIGNED: i32 = 1;
const IMOD_BYTES_ARE_PAIRS: i32 = 16;
/// DeltaVision's files have MRC's layout, with channels and frames stated elsewhere.
const DELTAVISION_MAGIC: (usize, i16) = (96, -16224);

struct MrcReader {
    rows: RawRows,
    start: u64,
}

impl Reader for MrcReader {
    fn reads_rows(&self, _: usize) -> bool {
        true
    }

    fn read(&self, file: &File, band: &Band, target: &mut [u8]) -> Caused<Fidelity> {
        self.rows.read(file, self.start + band.page as u64 * self.rows.page_bytes(), band.rows.clone(), target)
    }
}

pub fn open(file: &File, path: Option<&Path>) -> Caused<Contents> {
    let mut header = Fields::read(file, 0, HEADER_BYTES as u64)?;
    // Many files state no byte order, or a wrong one. These two fields are small numbers only in the right order.
    header.big_endian = [at::MODE, at::AXIS_ORDER].iter().any(|&field| header.get::<u32>(field) > 0xffff);
    let [width, height, page_count] = header.array::<i32, 3>(at::LENGTHS).map(|length| length.max(0) as usize);
    if header.get::<i16>(DELTAVISION_MAGIC.0) == DELTAVISION_MAGIC.1 {
        return Err("Greyscope does not read DeltaVision's variant of MRC".into());
    }
    if !(MRC.recognises)(&header.bytes) && !(0..=101).contains(&header.get::<i32>(at::MODE)) {
        return Err("it is named as MRC, but has no MRC header".into());
    }
    let raster = Raster { big_endian: header.big_endian, ..raster_of(&header, Size::new(width, height))? };
    raster.check()?;
    if page_count == 0 {
        return Err("its header states no section".into());
    }
    let extension_bytes = u64::from(header.get::<u32>(at::EXTENSION_BYTES));
    let reader = MrcReader { rows: RawRows::unpadded(raster.clone()), start: HEADER_BYTES as u64 + extension_bytes };
    require_in_file(file, reader.start, reader.rows.page_bytes().saturating_mul(page_count as u64))?;

    let mut info = Info::new(raster.size.into(), raster.sample_type());
    let space_group = header.get::<i32>(at::SPACE_GROUP);
    let sampled_slices = header.array::<i32, 3>(at::SAMPLING)[2].max(1) as usize;
    let has_volumes = space_group > STACK_OF_VOLUMES && page_count.is_multiple_of(sampled_slices);
    let slices = if has_volumes { sampled_slices } else { page_count };
    info.extent = info.extent.with(Axis::Z, slices).with(Axis::T, page_count / slices);
    // Older programs leave the space group at 0 for a volume too, but give its cell all the sections.
    let is_named_as_stack = path.and_then(Path::extension).is_some_and(|extension| extension == "mrcs");
    let is_volume = space_group != STACK_OF_IMAGES || sampled_slices == slices && !is_named_as_stack;
    info.metadata.z_is_depth = is_volume && slices > 1;
    geometry::read(&header, &mut info);
    read_labels(&header, &mut info.metadata);
    if extension_bytes > 0 {
        info.metadata.note_unkept("the extended header, which may hold tilt angles or symmetry operators");
    }
    Ok(Contents::new(vec![info], raster.notices(), reader))
}

fn raster_of(header: &Fields, size: Size) -> Caused<Raster> {
    let imod_flags = (header.get::<i32>(at::IMOD_STAMP) == IMOD_STAMP).then(|| header.get::<i32>(at::IMOD_FLAGS));
    let mode = header.get::<i32>(at::MODE);
    let (number, bits) = match (mode, imod_flags) {
        (0, Some(flags)) if flags & IMOD_BYTES_ARE_PAIRS != 0 => {
            return Err("Greyscope does not read MRC with two values packed into each byte".into());
        }
        (0, Some(flags)) if flags & IMOD_BYTES_ARE_SIGNED == 0 => (Number::Unsigned, 8),
        (0, _) => (Number::Signed, 8),
        (1, _) => (Number::Signed, 16),
        (2, _) => (Number::Float, 32),
        (6, _) => (Number::Unsigned, 16),
        (12, _) => (Number::Float, 16),
        (16, _) => return Ok(Raster::interleaved(size, 8, 3)),
        (3 | 4, _) => return Err("Greyscope does not read complex numbers".into()),
        _ => return Err(format!("Greyscope does not read MRC mode {mode}").into()),
    };
    Ok(Raster::grey(size, number, bits))
}

fn read_labels(header: &Fields, metadata: &mut Metadata) {
    let count = (header.get::<u32>(at::LABEL_COUNT) as usize).min(MOST_LABELS);
    let mut others = Vec::new();
    for index in 0..count {
        let label = header.text(at::LABELS + index * LABEL_BYTES, LABEL_BYTES);
        match (label.strip_prefix(CONTINUATION), metadata.history.last_mut()) {
            (Some(rest), Some(line)) => *line += rest,
            _ if label.starts_with(HISTORY_PREFIX) => metadata.history.push(label),
            _ => others.push(label),
        }
    }
    metadata.description = others.join("\n").trim().into();
}
