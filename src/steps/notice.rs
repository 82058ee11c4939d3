use std::fmt;

/// A loss that a step brings about.
#[derive(Clone, Debug, PartialEq)]
pub enum StepNotice {
    /// So many at the right and at the bottom.
    Unbinned {
        columns: usize,
        rows: usize,
    },
    /// The pages now lie along an axis whose spacing is not known.
    CalibrationLost,
    /// With the name of the file that `arithmetic` read.
    NewMissingPixels(String),
    CornersCut,
    /// The pages were turned by a free angle, and their pixels were not square.
    UnevenCalibrationLost,
    OriginLost,
    /// So many pixels of the flat in this file are not above 0.
    UnlitFlat {
        file: String,
        count: usize,
    },
    /// In seconds.
    OtherExposure {
        dark: f64,
        image: f64,
    },
}

impl fmt::Display for StepNotice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unbinned { columns, rows } => {
                write!(formatter, "bin left out what fills no square: {columns} of the columns and {rows} of the rows.")
            }
            Self::CalibrationLost => formatter.write_str(
                "The result has no pixel size, because the spacing of the slices is not known. set-scale can state it.",
            ),
            Self::CornersCut => formatter.write_str("rotate kept the size of the page, and so cut off its corners."),
            Self::UnevenCalibrationLost => formatter.write_str(
                "The result has no pixel size, because rotate turned pixels that are not square. Resize them first.",
            ),
            Self::OriginLost => formatter.write_str("rotate left out the point from which positions count."),
            Self::UnlitFlat { file, count } => write!(
                formatter,
                "The flat {file} has no light in {count} of its pixels, so those are missing in each calibrated frame."
            ),
            Self::OtherExposure { dark, image } => write!(
                formatter,
                "The dark was exposed for {dark} s and the image for {image} s, so hot pixels will not cancel."
            ),
            Self::NewMissingPixels(file) => write!(
                formatter,
                "Some pixels are now missing: there {file} is missing or is a divisor of 0, or the result passes f32."
            ),
        }
    }
}
