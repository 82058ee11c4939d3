use std::time::Duration;

use crate::devices::DeviceChoice;
use crate::picture::SampleType;
use crate::steps::ScheduleKind;

#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub device: DeviceChoice,
    pub allow_fallback: bool,
    pub output_type: Option<SampleType>,
    /// Bounds the device's buffers, the staging buffers and each block of the image, in bytes.
    pub memory: Option<usize>,
    /// The longest that a device may go without progress.
    pub timeout: Duration,
    /// In place of the one that suits the device.
    pub schedule: Option<ScheduleKind>,
    /// Has the reference recompute everything, and not only patches.
    pub checks_every_pixel: bool,
    /// Lets a GPU's kernels run during its transfers. Without that, each can be timed by itself.
    pub overlaps_transfers: bool,
}

impl Options {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: DeviceChoice::Auto,
            allow_fallback: true,
            output_type: None,
            memory: None,
            timeout: Self::DEFAULT_TIMEOUT,
            schedule: None,
            checks_every_pixel: false,
            overlaps_transfers: true,
        }
    }
}
