//! What the user can ask of the devices themselves.

use std::sync::Arc;
use std::time::Duration;

use super::background::Outbox;
use super::display::{Levels, Side};
use super::settings::Tab;
use super::state::{DeviceEntry, Difference, State};
use crate::devices::{Device, Kind};
use crate::engine::{DeviceReport, Engine, Options, SelfTest};
use crate::figure::Spread;
use crate::picture::{Axis, Region};
use crate::user_kernel::UserKernel;

impl State {
    pub fn compare_devices(&mut self) {
        let Some(request) = self.request() else { return };
        let catalog = self.catalog.clone();
        self.open_tab(Tab::Timing);
        self.start_task("Comparing devices", false, move |engine, control, outbox| {
            let mut comparison = request.comparison(engine, control)?;
            let devices = catalog.full_listing(control.cancel_flag()).devices;
            for device in &devices {
                let report = comparison.measure(device, &control.part(1.0 / devices.len() as f64))?;
                let request = request.clone();
                outbox.send(move |state| state.record_device(report, Some(&request)));
            }
            Ok(())
        });
    }

    pub fn show_difference(&mut self, device: Device) {
        let Some(request) = self.request() else { return };
        let channel = self.preview.outline.as_ref().map_or(0, |outline| self.result_channel(outline));
        self.start_task("Finding the difference", false, move |engine, control, outbox| {
            let mut comparison = request.comparison(engine, control)?;
            let (difference, against) = comparison.difference(&device)?;
            // The compared part has only the pages that the steps need, so this is the nearest to the one that is shown.
            let compared = difference.region();
            let mut page = request.page.with(Axis::C, channel);
            for axis in Axis::OF_PAGES {
                page = page.with(axis, page.along(axis).min(compared.along(axis).end - 1));
            }
            let plane = difference.cut_to(Region::in_page(page, compared.rect()))?.plane().clone();
            let levels = Levels::of_difference(Spread::of_plane(&plane));
            let is_same = levels.spread.range == (0.0, 0.0) && plane.summary().missing == 0;
            let title = format!("{} less {against}{}", device.name(), if is_same { ": no pixel differs" } else { "" });
            outbox.send(move |state| {
                if state.request() == Some(request) {
                    state.difference = Some(Difference { title, plane });
                    state.display.levels.insert((Side::Difference, 0), levels);
                }
            });
            Ok(())
        });
    }

    pub fn build_everywhere(&mut self, kernel: Arc<UserKernel>) {
        let catalog = self.catalog.clone();
        self.start_task("Building", false, move |engine, control, outbox| {
            let mut devices = catalog.full_listing(control.cancel_flag()).devices;
            devices.retain(|device| device.kind != Kind::Builtin);
            let reports = engine.build(&kernel, &devices, &Options::default(), control)?;
            outbox.send(|state| reports.into_iter().for_each(|report| state.record_device(report, None)));
            Ok(())
        });
    }

    /// The devices that have run the image and the steps as they are now.
    pub fn current_reports(&self) -> Vec<&DeviceReport> {
        let now = self.request();
        let is_current = |entry: &&DeviceEntry| {
            entry.request.as_ref().zip(now.as_ref()).is_some_and(|(ran, now)| ran.is_same_work(now))
        };
        let entries =
            self.catalog.listing().devices.into_iter().filter_map(|device| self.device_entries.get(&device.id));
        entries.filter(is_current).map(|entry| &entry.report).collect()
    }

    pub fn timing_rows(&self) -> Vec<Vec<String>> {
        let steps = self.request().map_or(self.recipe(), |request| request.recipe).without_folders().steps;
        let times = ["build", "upload", "kernel", "download", "total"].map(String::from).into_iter();
        let times = times.chain(steps.iter().map(ToString::to_string)).map(|name| format!("{name} (ms)"));
        let heading =
            ["id", "device", "status", "largest error", "differing pixels"].map(String::from).into_iter().chain(times);
        let row = |report: &DeviceReport| {
            let (device, timing) = (&report.device, report.timing);
            let errors = [report.max_error, report.differing_pixels.map(|count| count as f64)];
            let times =
                [timing.build, timing.upload, timing.kernel, timing.download, timing.total].map(Some).into_iter();
            let times = times.chain((0..steps.len()).map(|step| report.step_times.get(step).copied()));
            let milliseconds = |time: Option<Duration>| {
                time.filter(|_| report.failure.is_none()).map(|time| time.as_micros() as f64 / 1e3)
            };
            let numbers = errors
                .into_iter()
                .chain(times.map(milliseconds))
                .map(|number| number.map_or(String::new(), |number| number.to_string()));
            [device.id.clone(), device.name().into(), report.status()].into_iter().chain(numbers).collect()
        };
        [heading.collect()].into_iter().chain(self.current_reports().into_iter().map(row)).collect()
    }

    pub fn self_test(&mut self, device: Device) {
        self.self_tests.remove(&device.id);
        self.start_task("Self-test", false, move |engine, control, outbox| {
            let table = SelfTest::table(&device, &engine.self_test(&device, &Options::default(), control)?);
            outbox.send(move |state| drop(state.self_tests.insert(device.id, table)));
            Ok(())
        });
    }

    /// Runs the steps again, also on a device that was set aside.
    pub fn retry(&mut self) {
        let retry = |engine: &Engine, _: &Outbox| {
            engine.retry_devices();
            Ok(())
        };
        self.background.with_engine(retry, State::show_if_error);
        self.cuts.resume();
        self.preview.start_afresh();
    }

    /// Compiles the steps from source on this device, which need not be the chosen one.
    pub fn rebuild(&mut self, device: Device) {
        let Some(request) = self.request() else { return };
        self.start_task("Rebuilding", false, move |engine, control, outbox| {
            engine.rebuild(&device);
            let report = request.comparison(engine, control)?.measure(&device, control)?;
            outbox.send(move |state| state.record_device(report, Some(&request)));
            Ok(())
        });
    }
}
