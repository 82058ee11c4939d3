//! What the user can ask of the devices themselves.

use super::drawer::Tab;
use super::state::State;
use crate::devices::Device;
use crate::engine::{Options, SelfTest};

impl State {
    pub fn compare_devices(&mut self) {
        let (Some(request), Some(input)) = (self.request(), &self.input) else { return };
        let (plane, catalog) = (input.shown.plane.clone(), self.catalog.clone());
        self.tab = Tab::Timing;
        self.start_task("Comparing devices", move |engine, control, outbox| {
            for device in catalog.full_listing(control.cancel_flag()).devices {
                let report = engine.compare(&device, &plane, &request.recipe, &request.options, control)?;
                let request = request.clone();
                outbox.send(move |state| state.record_device(report, &request));
            }
            Ok(())
        });
    }

    pub fn self_test(&mut self, device: Device) {
        self.self_tests.remove(&device.id);
        self.start_task("Self-test", move |engine, control, outbox| {
            let table = SelfTest::table(&device, &engine.self_test(&device, &Options::default(), control)?);
            outbox.send(move |state| drop(state.self_tests.insert(device.id, table)));
            Ok(())
        });
    }

    /// Runs the steps again, also on a device that was set aside.
    pub fn retry(&mut self) {
        self.background.with_engine(|engine, _| engine.retry_devices());
        self.preview.requested = None;
    }

    /// Compiles the steps from source on this device, which need not be the chosen one.
    pub fn rebuild(&mut self, device: Device) {
        let (Some(request), Some(input)) = (self.request(), &self.input) else { return };
        let plane = input.shown.plane.clone();
        self.start_task("Rebuilding", move |engine, control, outbox| {
            engine.rebuild(&device);
            let report = engine.compare(&device, &plane, &request.recipe, &request.options, control)?;
            outbox.send(move |state| state.record_device(report, &request));
            Ok(())
        });
    }
}
