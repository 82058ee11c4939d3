//! The units in which files give the time from frame to frame.

/// OME's symbol first, and then the other spellings.
const UNITS: [(&[&str], f64); 7] = [
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms", "msec", "millisecond", "milliseconds"], 1e-3),
    (&["µs", "μs", "us", "usec", "µsec", "microsecond", "microseconds"], 1e-6),
    (&["ns", "nsec", "nanosecond", "nanoseconds"], 1e-9),
    (&["min", "mins", "minute", "minutes"], 60.0),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
    (&["d", "day", "days"], 86400.0),
];

pub struct TimeUnit {
    pub symbol: &'static str,
    pub seconds: f64,
}

impl TimeUnit {
    pub const SECOND: Self = Self { symbol: "s", seconds: 1.0 };

    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let (spellings, seconds) = UNITS.iter().find(|(spellings, _)| spellings.contains(&name.as_str()))?;
        Some(Self { symbol: spellings[0], seconds: *seconds })
    }

    /// None unless it is a real length of time.
    pub fn to_seconds(&self, count: f64) -> Option<f64> {
        Some(count * self.seconds).filter(|seconds| seconds.is_normal() && *seconds > 0.0)
    }

    /// It is rounded to 15 digits, so that a number which went to seconds and back is what the user wrote.
    pub fn count_in(&self, seconds: f64) -> f64 {
        format!("{:.14e}", seconds / self.seconds).parse().expect("a number that was just printed")
    }
}

/// The time from frame to frame, unless some step differs from it by more than a tenth.
pub fn even_interval(times: &[f64]) -> Option<f64> {
    let interval = (times.last()? - times.first()?) / (times.len() - 1) as f64;
    let is_even = times.windows(2).all(|pair| (pair[1] - pair[0] - interval).abs() <= 0.1 * interval);
    super::fields::if_positive(interval).filter(|_| is_even)
}
