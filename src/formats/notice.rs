//! What reading or writing a file changed or lost, without the user asking for it.

use std::fmt;
use std::path::PathBuf;

use super::Output;
use crate::picture::{Calibration, SampleType};

#[derive(Clone, Debug, PartialEq)]
pub enum FileNotice {
    ColourBecameLuma,
    AlphaDropped,
    Rounded(SampleType),
    /// Something in the file that may bear on its values, sizes or order, and what was done instead.
    NotUnderstood {
        what: String,
        outcome: &'static str,
    },

    /// The resolution tags of an instrument's file, which were not taken for its pixel size.
    ResolutionInDoubt(Calibration),
    RealWorldValues,
    SetIncomplete {
        absent: String,
    },
    FramesAbsent {
        stated: usize,
        complete: usize,
    },
    PagesNeverTaken,

    /// Files that are not run by themselves, because another of their set stands for them all.
    PartOfSet(Vec<PathBuf>),
    /// Files in a folder that are no images.
    LeftOut(Vec<PathBuf>),
    SubfoldersLeftOut(Vec<PathBuf>),
    OnlyFirstHeader {
        first: String,
    },
    CalibrationsDiffer {
        first: String,
        other: String,
    },
    Widened(SampleType),
    /// The least and the greatest distance between neighbouring slices, in millimetres.
    UnevenSlices {
        least: f64,
        most: f64,
    },
    /// So many slices seem to be absent, from a series with this spacing in millimetres.
    GapInSlices {
        absent: usize,
        spacing: f64,
    },
    TiltedSlices {
        degrees: f64,
    },
    RepeatedSlices {
        times: usize,
    },

    CannotHold {
        format: &'static str,
        what: String,
    },
    NotCarried(String),
    /// So many of a store's bands have been written, by all its shards.
    StoreUnfinished {
        written: usize,
        total: usize,
    },
    FinishedByAnother,
    BytesWidened {
        format: &'static str,
    },
    ShownInverted,
    NumberedPages {
        format: &'static str,
        count: usize,
        first: PathBuf,
        last: PathBuf,
    },
    Scaled(Scaling),
    Lossy {
        quality: u8,
    },
    /// The first of the numbered files from an earlier, longer result.
    OldPagesRemain(PathBuf),
    /// Missing pixels have this value, in a format that cannot say so.
    MarkerNotStated {
        format: &'static str,
        value: f64,
    },
    /// With the image's name.
    FlagsOnlyMoved(String),
    /// With the name of an image whose largest flags are not exact as samples.
    WideFlags(String),
    BayerPatternDropped,
    DistortionDropped,
    PixelCardsDropped,
    /// The calibration that was asked for is not that of the header's world coordinates.
    WcsDisagrees(Calibration),
}

/// How values were made to fit a format that lacks their type.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub format: &'static str,
    pub from: SampleType,
    /// The image, channel or file that it holds for. It is empty if that is the whole output.
    pub part: String,
    pub range: (f64, f64),
    pub top: f64,
    pub missing: u64,
}

impl FileNotice {
    pub(super) fn calibration_lost(format: &'static str, calibration: &Calibration) -> Self {
        Self::CannotHold { format, what: format!("the calibration of {calibration}") }
    }

    pub(super) fn values_as_stored(what: &str) -> Self {
        Self::NotUnderstood { what: what.into(), outcome: "the values are those stored" }
    }

    pub(super) fn add_once(self, notices: &mut Vec<Self>) {
        if !notices.contains(&self) {
            notices.push(self);
        }
    }

    fn sentence(&self) -> String {
        match self {
            Self::ColourBecameLuma => "The colour was converted to grey, as Rec. 709 luma.".into(),
            Self::AlphaDropped => "The alpha (transparency) channel was dropped.".into(),
            Self::Rounded(sample_type) => format!(
                "Some values have more digits than {sample_type} holds, and were rounded to the nearest that it does."
            ),
            Self::NotUnderstood { what, outcome } => format!("Greyscope does not understand {what}: {outcome}."),
            Self::ResolutionInDoubt(resolution) => format!(
                "The file seems to be an instrument's, and its {resolution} is unlikely to be the specimen's scale, \
                 so it has no calibration. The step set-scale states one."
            ),
            Self::SetIncomplete { absent } => {
                format!(
                    "The file is one of a set, of which {absent} cannot be read, so the set's planes are not all here."
                )
            }
            Self::FramesAbsent { stated, complete } => {
                format!("The file states {stated} frames, but only the first {complete} are complete, and were read.")
            }
            Self::PagesNeverTaken => "The file lacks some pages, which were never taken. They are read as 0.".into(),
            Self::BytesWidened { format } => format!("{format} has no u8, so the same values were written as u16."),
            Self::StoreUnfinished { written, total } => format!(
                "This share is done, and the store has {written} of its {total} rows of chunks. \
                 The shard that writes the last one finishes it."
            ),
            Self::FinishedByAnother => "Another run of the same job has finished the store.".into(),
            Self::PartOfSet(paths) => {
                format!(
                    "Read with the first file of their OME-TIFF set, and not again: {}.",
                    Output::describe_paths(paths)
                )
            }
            Self::OldPagesRemain(first) => {
                format!(
                    "{} and any later pages are from an earlier result, and were left as they were.",
                    first.display()
                )
            }
            Self::MarkerNotStated { format, value } => {
                format!("Missing pixels have the value {value}, but {format} cannot state that it marks them.")
            }
            Self::FlagsOnlyMoved(name) => {
                format!(
                    "{name} holds flags, so it only followed the steps' geometry, each pixel taking the nearest flag."
                )
            }
            Self::WideFlags(name) => {
                format!("{name} has flags above 2^24, which are shown rounded. Only a FITS output keeps every bit.")
            }
            Self::BayerPatternDropped => {
                "The steps mixed the colours of the sensor's Bayer mosaic, so BAYERPAT was left \
                                          out. As the first step, bin:factor=2 mixes them evenly."
                    .into()
            }
            Self::LeftOut(paths) => format!("Left out, as no image: {}.", Output::describe_paths(paths)),
            Self::SubfoldersLeftOut(paths) => {
                format!("Left out of the stack, as a subfolder: {}.", Output::describe_paths(paths))
            }
            Self::OnlyFirstHeader { first } => format!("The stack carries only the header of its first file, {first}."),
            Self::CalibrationsDiffer { first, other } => {
                format!("{other} has another pixel size than {first}, whose size the stack takes.")
            }
            Self::Widened(sample_type) => {
                format!("The files differ in type, so the stack is {sample_type}, which holds all their values.")
            }
            Self::UnevenSlices { least, most } => format!(
                "The slices are unevenly spaced, from {} to {} mm apart, so the stack has no slice spacing.",
                *least as f32, *most as f32
            ),
            Self::GapInSlices { absent, spacing } => format!(
                "The slices are {} mm apart, but with a gap: {absent} missing. The spacing is uneven, so the stack \
                 has no slice spacing.",
                *spacing as f32
            ),
            Self::TiltedSlices { degrees } => {
                format!("The slices are shifted against each other by a tilt of {degrees:.1}°, which was not undone.")
            }
            Self::RealWorldValues => {
                "The values follow the file's real-world mapping, which differs from its rescale.".into()
            }
            Self::RepeatedSlices { times } => {
                format!("Each slice's position occurs {times} times. Those are the frames, in order of instance.")
            }
            Self::CannotHold { format, what } => format!("{format} cannot hold {what}, so that is not in the output."),
            Self::NotCarried(what) => format!("Not carried over to the output: {what}."),
            Self::ShownInverted => "The input asks to be shown inverted. Its values are kept, so the output will look \
                                    like a negative of it."
                .into(),
            Self::NumberedPages { format, count, first, last } => {
                format!("{format} holds one page, so the {count} pages are {} to {}.", first.display(), last.display())
            }
            Self::Scaled(scaling) => scaling.sentence(),
            Self::Lossy { quality } => {
                format!("JPEG is lossy: at quality {quality}, values change slightly. PNG and TIFF keep them.")
            }
            Self::DistortionDropped => {
                "The header's distortion terms were left out, so its coordinates are slightly less exact.".into()
            }
            Self::PixelCardsDropped => {
                "Header cards that count the input's pixels, such as DATASEC or a plate solution, were left out.".into()
            }
            Self::WcsDisagrees(calibration) => format!(
                "The FITS header keeps its own world coordinates, which disagree with the calibration of {calibration}."
            ),
        }
    }
}

impl Scaling {
    fn sentence(&self) -> String {
        let Self { format, from, part, range, top, missing } = self;
        let part = if part.is_empty() { String::new() } else { format!(" in {part}") };
        let missing = if *missing > 0 { format!("; {missing} missing pixels became 0") } else { String::new() };
        format!(
            "{format} cannot hold {from}, so{part} the values {} to {} were scaled to 0 to {top}{missing}. \
             TIFF and FITS keep values.",
            range.0 as f32, range.1 as f32
        )
    }
}

impl fmt::Display for FileNotice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.sentence())
    }
}
