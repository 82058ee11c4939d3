//! What the passes of one image note down as they run, on whichever threads. The `Report` is made from it.

use std::time::Duration;

use super::replaced::Replaced;
use super::{ChosenValue, DeviceReport, Notice, Report};
use crate::devices::Printed;
use crate::picture::SampleType;

/// Pixels of the result that its type could not hold.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    pub clipped: u64,
    pub missing_made_zero: u64,
    pub moved_off_marker: u64,
}

#[derive(Default)]
struct PassRecord {
    attempts: Report,
    /// Gathering statistics, which counts as kernel time.
    statistics: Duration,
    /// Looking for missing pixels, filling them and marking them.
    other_host_time: Duration,
    /// It is from an earlier read. It stands for the pass until that runs again, since its pages may have been kept.
    is_stale: bool,
}

#[derive(Default)]
pub struct Records {
    /// All but what the passes and the losses add to it.
    pub report: Report,
    pub losses: Losses,
    pub replaced: Replaced,
    passes: Vec<PassRecord>,
}

impl Records {
    /// The times and counts that follow replace the earlier ones.
    pub fn begin_read(&mut self) {
        self.losses = Losses::default();
        self.replaced = Replaced::default();
        self.report.printed = Printed::default();
        for pass in &mut self.passes {
            pass.is_stale = true;
        }
    }

    fn pass(&mut self, index: usize) -> &mut PassRecord {
        if self.passes.len() <= index {
            self.passes.resize_with(index + 1, PassRecord::default);
        }
        if self.passes[index].is_stale {
            self.passes[index] = PassRecord::default();
        }
        &mut self.passes[index]
    }

    pub fn add_attempt(&mut self, pass: usize, attempt: DeviceReport) {
        if attempt.failure.is_none() {
            for kernel in &attempt.kernels {
                self.report.add_notice(Notice::UncheckedKernel(kernel.kernel.name()));
                if let Some(warning) = &kernel.warning {
                    self.report.add_notice(Notice::KernelWarning(warning.clone()));
                }
                self.report.printed.add(&kernel.printed);
            }
        }
        self.pass(pass).attempts.add_attempt(attempt);
    }

    pub fn add_statistics(&mut self, pass: usize, time: Duration, chosen: Vec<ChosenValue>) {
        self.pass(pass).statistics += time;
        for value in chosen {
            let same_parameter = |known: &ChosenValue| ChosenValue { value: value.value, ..known.clone() } == value;
            self.report.chosen.retain(|known| !same_parameter(known));
            self.report.chosen.push(value);
        }
        self.report.chosen.sort_by_key(|value| (value.step, value.channel));
    }

    pub fn add_host_time(&mut self, pass: usize, time: Duration) {
        self.pass(pass).other_host_time += time;
    }

    /// What the compilers said of users' kernels, to follow an error.
    pub fn kernel_logs(&self) -> String {
        let mut logs = String::new();
        let attempts: Vec<DeviceReport> = self.passes.iter().flat_map(|pass| pass.attempts.attempts.clone()).collect();
        for (index, attempt) in attempts.iter().enumerate() {
            if !attempt.kernels.is_empty() {
                logs +=
                    &format!("\n\nThe log of {}:\n{}", attempt.device.name(), attempt.log_after(&attempts[..index]));
            }
        }
        logs
    }

    /// `sample_type` is the result's.
    pub fn to_report(&self, sample_type: SampleType) -> Report {
        let mut report = self.report.clone();
        for pass in &self.passes {
            for attempt in &pass.attempts.attempts {
                let mut attempt = attempt.clone();
                if Some(&attempt.device) == report.device.as_ref() {
                    attempt.timing.kernel += pass.statistics;
                    attempt.timing.total += pass.statistics + pass.other_host_time;
                }
                report.add_attempt(attempt);
            }
        }
        if self.replaced.count > 0 {
            report.add_notice(Notice::Replaced { count: self.replaced.count });
        }
        if self.losses.clipped > 0 {
            report.add_notice(Notice::Clipped { count: self.losses.clipped, sample_type });
        }
        if self.losses.moved_off_marker > 0 {
            report.add_notice(Notice::MovedOffMarker { count: self.losses.moved_off_marker });
        }
        if self.losses.missing_made_zero > 0 {
            report.add_notice(Notice::MissingBecameZero { count: self.losses.missing_made_zero, sample_type });
        }
        report
    }
}
