use std::fmt;
use std::path::{Path, PathBuf};

use crate::devices::{CPU_DRIVER_ADVICE, Fallback};
use crate::formats::{FileNotice, Format};
use crate::picture::SampleType;
use crate::steps::StepNotice;

/// Something that the user should know of a job that succeeded.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// What reading or writing a file changed or left out.
    File(FileNotice),
    Step(StepNotice),
    Clipped {
        count: u64,
        sample_type: SampleType,
    },
    MovedOffMarker {
        count: u64,
    },
    MissingBecameZero {
        count: u64,
        sample_type: SampleType,
    },
    /// By `remove-outliers`.
    Replaced {
        count: u64,
    },
    /// The frames that this step could not place, by name.
    Unplaced {
        step: &'static str,
        frames: Vec<String>,
        /// Whether only the first frame is left.
        are_all_others: bool,
    },
    /// The result is f32 and not this type, whose rounding would change its total.
    GaveFloats(SampleType),
    /// What is suspicious about the result of a user's kernel, as a sentence.
    KernelWarning(String),
    /// With the kernel's name.
    UncheckedKernel(String),
    BrokenDriver(Fallback),
    NoCpuDriver,
    /// With the output that exists already.
    Skipped(PathBuf),
}

impl Notice {
    /// Whether it tells of something that the result does not have of its input.
    pub fn is_loss(&self) -> bool {
        !matches!(
            self,
            Self::Replaced { .. }
                | Self::GaveFloats(_)
                | Self::UncheckedKernel(_)
                | Self::BrokenDriver(_)
                | Self::NoCpuDriver
                | Self::Skipped(_)
        )
    }

    /// Whether it is a loss that comes of the output's format or type, so that another choice could avoid it.
    pub fn is_loss_by_saving(&self) -> bool {
        use FileNotice::{CannotHold, Lossy, MarkerNotStated, NumberedPages, OldPagesRemain, Scaled, ShownInverted};
        matches!(
            self,
            Self::Clipped { .. }
                | Self::MovedOffMarker { .. }
                | Self::MissingBecameZero { .. }
                | Self::File(CannotHold { .. } | Lossy { .. } | MarkerNotStated { .. } | NumberedPages { .. })
                | Self::File(OldPagesRemain(_) | Scaled(_) | ShownInverted)
        )
    }

    pub fn counts_pixels(&self) -> bool {
        matches!(
            self,
            Self::Clipped { .. } | Self::MovedOffMarker { .. } | Self::MissingBecameZero { .. } | Self::Replaced { .. }
        )
    }

    /// With advice that can be followed by someone who is writing this file.
    pub fn sentence_for(&self, output: &Path) -> String {
        let holds_floats = Format::named_by(output).is_none_or(|format| format.holds(SampleType::F32));
        match self {
            Self::Clipped { count, sample_type } if sample_type.is_integer() && !holds_floats => {
                clipped(*count, *sample_type, "; a TIFF or FITS of the type f32 keeps them")
            }
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(notice) => notice.fmt(formatter),
            Self::Step(notice) => notice.fmt(formatter),
            Self::Clipped { count, sample_type } => {
                let advice = if sample_type.is_integer() { "; the type f32 keeps them" } else { "" };
                formatter.write_str(&clipped(*count, *sample_type, advice))
            }
            Self::MovedOffMarker { count } => {
                write!(
                    formatter,
                    "{} changed by 1, so as not to equal the value that marks missing ones.",
                    pixels_were(*count)
                )
            }
            Self::MissingBecameZero { count, sample_type } => {
                let pixels = pixels_were(*count);
                write!(formatter, "{pixels} missing and became 0, because {sample_type} cannot mark them.")
            }
            Self::Replaced { count } => write!(formatter, "{} replaced by remove-outliers.", pixels_were(*count)),
            Self::Unplaced { step, frames, are_all_others } => {
                const MOST_NAMED: usize = 20;
                write!(
                    formatter,
                    "{step} found no sure match for {}",
                    frames[..frames.len().min(MOST_NAMED)].join(", ")
                )?;
                if frames.len() > MOST_NAMED {
                    write!(formatter, " and {} more", frames.len() - MOST_NAMED)?;
                }
                write!(formatter, ", and left {} out.", if frames.len() == 1 { "it" } else { "them" })?;
                let advice = " Only the first frame is left: if that one is poor, drop it with select, and if the \
                    frames have turned, give model=rigid.";
                formatter.write_str(if *are_all_others { advice } else { "" })
            }
            Self::GaveFloats(sample_type) => write!(
                formatter,
                "The result is f32, because the counts are so low that rounding to {sample_type} would change their total."
            ),
            Self::KernelWarning(sentence) => formatter.write_str(sentence),
            Self::UncheckedKernel(name) => {
                write!(formatter, "{name} is a user's kernel. It has no reference, so its result is unchecked.")
            }
            Self::BrokenDriver(fallback) => formatter.write_str(&fallback.detail),
            Self::NoCpuDriver => formatter.write_str(CPU_DRIVER_ADVICE),
            Self::Skipped(path) => write!(formatter, "Skipped: {} already exists.", path.display()),
        }
    }
}

fn clipped(count: u64, sample_type: SampleType, advice: &str) -> String {
    format!("{} clipped to the range of {sample_type}{advice}.", pixels_were(count))
}

fn pixels_were(count: u64) -> String {
    if count == 1 { "1 pixel was".into() } else { format!("{count} pixels were") }
}
