//! A short measurement that ranks GPUs. Their queries cannot: each vendor counts compute units in its own way.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use super::cache::{Entry, ProgramCache, program_key};
use super::{Build, Catalog, Device, Halt, Kind, Link, Timeout, Trust};
use crate::opencl::{Argument, Buffer, Failure, Launch, Plan, Program, Readback, Reason, Rows};

const SOURCE: &str = include_str!("speed.cl");
/// The image grows until a launch takes this long, so that a slow device is soon done and a fast one is kept busy.
const SHORTEST_LAUNCH: Duration = Duration::from_millis(2);
const SIDES: [usize; 5] = [256, 512, 1024, 2048, 4096];
const RUNS: usize = 3;

/// Like cards are as fast as each other, and so keep their driver's order.
pub fn is_same_model(one: &Device, other: &Device) -> bool {
    one.driver == other.driver && one.facts.name == other.facts.name
}

/// One usable GPU of each model, or none if there is no choice between models.
pub fn models_to_rank(devices: &[Device]) -> Vec<Device> {
    let mut models: Vec<Device> = Vec::new();
    for device in devices {
        let is_usable_gpu = device.kind == Kind::Gpu && !device.is_emulated() && device.objection().is_none();
        if is_usable_gpu && !models.iter().any(|model| is_same_model(model, device)) {
            models.push(device.clone());
        }
    }
    if models.len() > 1 { models } else { Vec::new() }
}

/// Pixels a second, measured side by side. A device that fails has none.
pub fn of_all(catalog: &Arc<Catalog>, devices: &[Device], timeout: Duration) -> Vec<Option<u64>> {
    thread::scope(|scope| {
        let measurements: Vec<_> = devices.iter().map(|device| scope.spawn(|| of(catalog, device, timeout))).collect();
        measurements.into_iter().map(|measurement| measurement.join().expect("it does not panic")).collect()
    })
}

/// A device is measured once for each version of its driver.
fn of(catalog: &Arc<Catalog>, device: &Device, timeout: Duration) -> Option<u64> {
    let program = Program { source: SOURCE.into(), options: "-cl-std=CL1.2".into(), module: Vec::new() };
    let cache = catalog.launcher().cache_folder.clone().map(|folder| ProgramCache { folder });
    let key = format!("speed-{}", program_key(&device.facts, &program));
    if let Some(known) = cache.as_ref().and_then(|cache| cache.load(&key)?.log.parse().ok()) {
        return Some(known);
    }
    let mut link = Link::new(catalog.clone(), device.clone(), Trust::BuiltIn);
    let speed = measure(&mut link, &program, Timeout { length: timeout, cancel: &AtomicBool::new(false) }).ok()?;
    if let Some(cache) = cache {
        cache.store(&key, &Entry { log: speed.to_string(), binary: Vec::new() }).ok();
    }
    Some(speed)
}

fn measure(link: &mut Link, program: &Program, timeout: Timeout) -> Result<u64, Halt> {
    link.connect(timeout)?;
    let key = link.prepare("the measure of speed", program, timeout, &mut Build::default(), &|_, _| Ok(()))?;
    let largest_buffer = link.device().facts.largest_allocation as usize;
    let mut speed = 0.0;
    for side in SIDES.into_iter().filter(|side| size_of::<f32>() * side * side <= largest_buffer) {
        let mut fastest = Duration::MAX;
        for run in 0..RUNS {
            fastest = fastest.min(time_one_run(link, &key, side, (side + run) as f32, timeout)?);
        }
        speed = (side * side) as f64 / fastest.as_secs_f64();
        if fastest > SHORTEST_LAUNCH {
            break;
        }
    }
    Ok(speed as u64)
}

/// Fills an image with `level` and blurs it.
fn time_one_run(link: &mut Link, key: &str, side: usize, level: f32, timeout: Timeout) -> Result<Duration, Halt> {
    let bytes = size_of::<f32>() * side * side;
    let mut plan = Plan { memory_limit: usize::MAX, ..Plan::default() };
    let flat = plan.add_buffer(Buffer::Scratch { bytes });
    let blurred = plan.add_buffer(Buffer::Scratch { bytes });
    let launch = |kernel: &str, second: Argument| Launch {
        program: key.into(),
        kernel: kernel.into(),
        arguments: vec![Argument::Buffer(flat), second],
        groups: [side, side, 1],
        group_size: None,
    };
    plan.launches = vec![launch("fill", Argument::Float(level)), launch("blur", Argument::Buffer(blurred))];
    let length = size_of::<f32>();
    let last_pixel = Rows { offset: bytes - length, pitch: length * side, length, count: 1 };
    plan.readbacks.push(Readback { buffer: blurred, rows: last_pixel, before_launch: None });
    link.submit(plan);
    let outcome = link.collect(timeout, &|_| {})?;

    // A device that does nothing would be the fastest of all.
    let found = outcome.readbacks.first().and_then(|bytes| bytemuck::try_pod_read_unaligned::<f32>(bytes).ok());
    if !found.is_some_and(|found| (found - level).abs() < 0.25) {
        return Err(Failure::new(Reason::WrongResult, "gave a wrong pixel while its speed was measured").into());
    }
    Ok(outcome.kernel)
}
