//! Where align or drizzle found each frame.

use eframe::egui::{Color32, Ui};
use egui_plot::{Line, Points, VLine};

use super::profile_tab::low_plot;
use crate::app::state::State;
use crate::engine::{FrameMotion, MeasuredMotion};

/// Its name, its colour and its value.
type Curve = (&'static str, Color32, fn(MeasuredMotion) -> f64);

const RIGHT: Curve = ("Right, in pixels", Color32::from_rgb(50, 150, 240), |motion| motion.x);
const DOWN: Curve = ("Down, in pixels", Color32::from_rgb(230, 150, 40), |motion| motion.y);
const TURN: Curve = ("Clockwise, in degrees", Color32::from_rgb(80, 180, 120), |motion| motion.degrees);

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(frames) = state.preview.report.motions.chunk_by(|frame, next| frame.step == next.step).next() else {
        ui.weak("Add align or drizzle to see how each frame has moved.");
        return;
    };
    if frames.iter().filter_map(|frame| frame.motion).all(|motion| motion.degrees == 0.0) {
        return plot(ui, "shift", frames, &[RIGHT, DOWN]);
    }
    ui.columns_const(|[left, right]| {
        plot(left, "shift", frames, &[RIGHT, DOWN]);
        plot(right, "turn", frames, &[TURN]);
    });
}

fn plot(ui: &mut Ui, id: &str, frames: &[FrameMotion], curves: &[Curve]) {
    let unplaced_colour = ui.visuals().error_fg_color;
    let whole_number = |mark: egui_plot::GridMark, _: &_| match mark.value.fract() == 0.0 {
        true => mark.value.to_string(),
        false => String::new(),
    };
    low_plot(id).x_axis_label("Frame").x_axis_formatter(whole_number).show(ui, |plot| {
        for &(name, colour, value) in curves {
            let point = |frame: &FrameMotion| Some([frame.frame as f64, value(frame.motion?)]);
            let points: Vec<[f64; 2]> = frames.iter().filter_map(point).collect();
            plot.line(Line::new(name, points.clone()).color(colour));
            plot.points(Points::new(name, points).color(colour).radius(2.5));
        }
        for frame in frames.iter().filter(|frame| frame.motion.is_none()) {
            plot.vline(VLine::new("Left out", frame.frame as f64).color(unplaced_colour));
        }
    });
}
