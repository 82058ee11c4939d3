//! Builds a user's kernel on a device, and reads what the driver made of it.

use std::sync::Arc;
use std::thread;

use super::{Control, DeviceReport, Engine, KernelReport, Options};
use crate::devices::{Build, Device, Halt, Link, Timeout, Trust};
use crate::error::{Error, Result};
use crate::opencl::{Failure, Reason};
use crate::user_kernel::{Diagnostic, Severity, UserKernel};

impl Engine {
    /// Builds on all the devices side by side. A compiler's crash or hang is its own device's result.
    pub fn build(
        &self,
        kernel: &Arc<UserKernel>,
        devices: &[Device],
        options: &Options,
        control: &Control,
    ) -> Result<Vec<DeviceReport>> {
        let timeout = Timeout { length: options.timeout, cancel: control.cancel_flag() };
        let build_on = |link: &mut Link| {
            let mut report = DeviceReport::new(link.device().clone());
            match build(link, kernel, timeout, &mut report) {
                Ok(_) => Ok(report),
                Err(Halt::Failed(failure)) => Ok(DeviceReport { failure: Some(failure), ..report }),
                Err(Halt::Cancelled) => Err(Error::Cancelled),
            }
        };
        control.set_compiling(&[&kernel.name()]);
        let reports = thread::scope(|scope| {
            let mut builds = Vec::new();
            for device in devices {
                let link = self.link(device, Trust::User);
                builds.push(scope.spawn(move || build_on(&mut link.lock().unwrap())));
            }
            builds.into_iter().map(|build| build.join().expect("a build does not panic")).collect()
        });
        control.set_compiling(&[]);
        reports
    }
}

/// Returns the program's key. The report gains the log and a `KernelReport`, however it ends.
pub fn build(
    link: &mut Link,
    kernel: &Arc<UserKernel>,
    timeout: Timeout,
    report: &mut DeviceReport,
) -> std::result::Result<String, Halt> {
    report.kernels.push(KernelReport::new(kernel.clone()));
    let own = report.kernels.last_mut().expect("just added");
    let name = kernel.name();
    let compilable = kernel.compilable.as_ref().map_err(|unreadable| {
        own.diagnostics.push(unreadable.clone());
        report.build_log += &format!("{}\n", unreadable.with_source());
        Failure::new(Reason::Build, format!("was not asked to build {name}, which cannot be read"))
    })?;
    link.device().suits(std::slice::from_ref(&compilable.needs))?;
    let mut built = Build::default();
    let mut result = link.connect(timeout).and_then(|()| {
        let key = link.prepare(&name, &compilable.program, timeout, &mut built, &|_, _| Ok(()))?;
        own.facts = Some(link.describe(&key, timeout)?);
        Ok(key)
    });
    let (log, diagnostics) = kernel.read_log(&built.log);
    let first_error = diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error);
    if let (Err(Halt::Failed(Failure { reason: Reason::Build, detail })), Some(error)) = (&mut result, first_error) {
        *detail += &format!(", for an error at {}", error.place());
    }
    own.diagnostics = diagnostics;
    report.timing.build += built.time;
    report.add_build(&name, &compilable.program, &Build { log, ..built }, "", result.as_ref().err());
    if result.as_ref().is_err_and(|halt| !matches!(halt, Halt::Failed(Failure { reason: Reason::Build, .. }))) {
        report.add_last_words(&link.disconnect());
    }
    result
}

impl DeviceReport {
    /// The build log, in which what an earlier device has said too is only pointed to.
    pub fn log_after(&self, earlier: &[Self]) -> String {
        let mut log = self.build_log.trim().to_owned();
        for diagnostic in self.diagnostics() {
            if earlier.iter().flat_map(Self::diagnostics).any(|said| said == diagnostic) {
                log = log.replace(&diagnostic.with_source(), &format!("{}: as above", diagnostic.place()));
            }
        }
        log
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.kernels.iter().flat_map(|kernel| &kernel.diagnostics)
    }
}
