//! A device's own clock leaves out the driver's latency. But some drivers make it up, and Apple's runs 42 times too
//! slowly, so it is held against the wall clock.

use std::time::{Duration, Instant};

use opencl3::event::Event;

const LONGEST_LATENCY: Duration = Duration::from_micros(500);
const SHORTEST_KERNEL: Duration = Duration::from_nanos(500);
/// Two readings tell the clock's rate once they are this many times further apart than they are uncertain.
const LEAST_CERTAINTY: u32 = 10;
/// A clock whose rate is nearer than this to the wall clock's is taken to be right.
const GREATEST_RATIO: f64 = 4.0;

/// The two clocks at the moment when a plan's first launch was queued.
#[derive(Clone, Copy)]
pub struct Reading {
    pub before: Instant,
    pub after: Instant,
}

#[derive(Default)]
pub struct Clock {
    /// The most certain reading so far, with the device's nanoseconds.
    anchor: Option<(Reading, u64)>,
    /// The real length of the device's second, once it is known.
    scale: Option<f64>,
}

impl Clock {
    /// The time from the first launch's start to the last one's end, and each launch's time if that can be trusted.
    pub fn times(&mut self, events: &[Event], queued: Reading, overlaps: bool) -> (Duration, Vec<Duration>) {
        let wall = queued.before.elapsed();
        let (Some(first), Some(last)) = (events.first(), events.last()) else { return (wall, Vec::new()) };
        if let Ok(nanoseconds) = first.profiling_command_queued() {
            self.calibrate(queued, nanoseconds);
        }
        let between = |first: &Event, last: &Event| {
            let nanoseconds = last.profiling_command_end().ok()?.checked_sub(first.profiling_command_start().ok()?)?;
            let time = Duration::try_from_secs_f64(nanoseconds as f64 * 1e-9 * self.scale.unwrap_or(1.0)).ok()?;
            // A scale that was measured is a little uncertain.
            (SHORTEST_KERNEL..=wall + wall / 4).contains(&time).then_some(time.min(wall))
        };
        let Some(span) = between(first, last) else { return (wall, Vec::new()) };
        let fills_the_wait = wall - span <= LONGEST_LATENCY.max(wall / 10);
        if self.scale.is_none() && !fills_the_wait {
            return (wall, Vec::new());
        }
        let launches: Option<Vec<Duration>> = events.iter().map(|event| between(event, event)).collect();
        // Where plans overlap, the wall clock also counts the other plan's transfers.
        (if overlaps || fills_the_wait { span } else { wall }, launches.unwrap_or_default())
    }

    fn calibrate(&mut self, reading: Reading, nanoseconds: u64) {
        let (anchor, anchor_nanoseconds) = *self.anchor.get_or_insert((reading, nanoseconds));
        let on_wall = reading.before - anchor.before;
        let on_device = Duration::from_nanos(nanoseconds.saturating_sub(anchor_nanoseconds));
        if !on_device.is_zero() && on_wall > LEAST_CERTAINTY * (anchor.uncertainty() + reading.uncertainty()) {
            let scale = on_wall.as_secs_f64() / on_device.as_secs_f64();
            let is_right = (1.0 / GREATEST_RATIO..GREATEST_RATIO).contains(&scale);
            self.scale = Some(if is_right { 1.0 } else { scale });
        }
        // Some drivers compile in the first call that launches a kernel, which makes that reading a poor one.
        if LEAST_CERTAINTY * reading.uncertainty() < anchor.uncertainty() {
            self.anchor = Some((reading, nanoseconds));
        }
    }
}

impl Reading {
    fn uncertainty(self) -> Duration {
        self.after - self.before
    }
}
