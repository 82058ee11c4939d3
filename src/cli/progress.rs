use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::control::Control;

const STEPS: u64 = 1000;
const INTERVAL: Duration = Duration::from_millis(200);

/// Shows the control's progress on a terminal while `work` runs. That can set the bar's prefix, or print above it.
pub fn with_bar<T: Send>(control: &Control, work: impl FnOnce(&ProgressBar) -> T + Send) -> T {
    let style = |template: &str| ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(STEPS).with_style(style("{wide_bar} {percent}% {prefix}{msg}"));
    let result = thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let worker = scope.spawn(|| {
            let _running = running;
            work(&bar)
        });
        while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let position = (control.progress() * STEPS as f32) as u64;
            // Until something is done, nothing can be said of the time that is left.
            if position > 0 && bar.position() == 0 {
                bar.set_style(style("{wide_bar} {percent}% {prefix}{msg}, {eta} left"));
            }
            bar.set_message(control.compiling().map_or(String::new(), |compiling| format!(" ({compiling})")));
            bar.set_position(position);
        }
        worker.join()
    });
    bar.finish_and_clear();
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
