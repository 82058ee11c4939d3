//! Builds a user's kernel on a device, and reads what the driver made of it.

use std::sync::Arc;
use std::thread;

use super::{Control, DeviceReport, Engine, KernelReport, Options};
use crate::devices::{Build, Device, Halt, Link, Patience, Trust};
use crate::error::{Error, Result};
use crate::opencl::{Failure, Reason};
use crate::user_kernel::{Severity, UserKernel};

impl Engine {
    /// Builds on all the devices side by side. A compiler's crash or hang is its own device's result.
    pub fn build(
        &self,
        kernel: &Arc<UserKernel>,
        devices: &[Device],
        options: &Options,
        control: &Control,
    ) -> Result<Vec<DeviceReport>> {
        let patience = Patience { timeout: options.timeout, cancel: control.cancel_flag() };
        let build_on = |link: &mut Link| {
            let mut report = DeviceReport::new(link.device().clone());
            match build(link, kernel, patience, &mut report) {
                Ok(_) => Ok(report),
                Err(Halt::Failed(failure)) => Ok(DeviceReport { failure: Some(failure), ..report }),
                Err(Halt::Cancelled) => Err(Error::Cancelled),
            }
        };
        thread::scope(|scope| {
            let mut builds = Vec::new();
            for device in devices {
                let link = self.link(device, Trust::User);
                builds.push(scope.spawn(move || build_on(&mut link.lock().unwrap())));
            }
            builds.into_iter().map(|build| build.join().expect("a build does not panic")).collect()
        })
    }
}

/// Returns the program's key. The report gains the log and a `KernelReport`, however it ends.
pub fn build(
    link: &mut Link,
    kernel: &Arc<UserKernel>,
    patience: Patience,
    report: &mut DeviceReport,
) -> std::result::Result<String, Halt> {
    report.kernels.push(KernelReport::new(kernel.clone()));
    let (own, name) = (report.kernels.last_mut().expect("just added"), kernel.name());
    let interface = kernel.interface.as_ref().map_err(|mistake| {
        own.diagnostics.push(mistake.clone());
        report.build_log += &format!("{mistake}\n");
        Failure::new(Reason::Build, format!("was not asked to build {name}: {mistake}"))
    })?;
    link.device().suits(std::slice::from_ref(&interface.needs))?;
    let mut built = Build::default();
    let mut result = link.connect(patience).and_then(|()| {
        let key = link.prepare(&name, &interface.program, patience, &mut built, &|_, _| Ok(()))?;
        own.facts = Some(link.describe(&key, &interface.name, patience)?);
        Ok(key)
    });
    let log;
    (log, own.diagnostics) = kernel.read_log(&built.log);
    let first_error = own.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
    if let (Err(Halt::Failed(Failure { reason: Reason::Build, detail })), Some(error)) = (&mut result, first_error) {
        *detail = format!("could not build {error}");
    }
    report.timing.build += built.time;
    report.add_build(&name, &interface.program, &Build { log, ..built }, "", result.as_ref().err());
    if result.as_ref().is_err_and(|halt| !matches!(halt, Halt::Failed(Failure { reason: Reason::Build, .. }))) {
        report.add_last_words(&link.disconnect());
    }
    result
}
