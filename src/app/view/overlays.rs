//! What is drawn over the images: the scale bar, the line and the rectangle.

use eframe::egui::{Align2, Color32, Painter, Rect, Stroke, StrokeKind, vec2};

use super::canvas::Pane;
use super::widgets::{brief, caption, round_number};
use crate::app::frame::Frame;
use crate::app::state::State;

pub const SPLIT_COLOUR: Color32 = Color32::from_rgb(120, 190, 255);
const MEASURE_COLOUR: Color32 = Color32::from_rgb(255, 215, 60);
const LONGEST_BAR: f64 = 150.0;

pub fn measures(painter: &Painter, state: &State, pane: Pane) {
    let on_screen = |ends: [[f64; 2]; 2]| ends.map(|end| pane.input.to_screen(end));
    for stroke in [Stroke::new(3.0, Color32::from_black_alpha(150)), Stroke::new(1.5, MEASURE_COLOUR)] {
        if let Some(ends) = state.measuring.line.map(on_screen) {
            painter.line_segment(ends, stroke);
            painter.circle_filled(ends[0], 1.5 + stroke.width, stroke.color);
        }
        if let Some([first, last]) = state.measuring.rectangle.map(on_screen) {
            painter.rect_stroke(Rect::from_two_pos(first, last), 0.0, stroke, StrokeKind::Middle);
        }
    }
}

/// In pixels of the input, where it has no calibration.
pub fn scale_bar(painter: &Painter, state: &State, pane: Pane, result_from_input: Frame) {
    let Some(size) = state.input.as_ref().map(|input| input.size) else { return };
    let ([x, y], unit) = state.calibration().map_or(([1.0; 2], "px".into()), |pixel| ([pixel.x, pixel.y], pixel.unit));
    let is_turned = result_from_input.map([1.0, 0.0])[0] == result_from_input.map([0.0; 2])[0];
    let per_point = [x * size.width as f64, y * size.height as f64][usize::from(is_turned)]
        / pane.input.lengths()[usize::from(is_turned)];
    let length = round_number(LONGEST_BAR * per_point);
    let corner = pane.area.left_bottom() + vec2(12.0, -16.0);
    let bar = Rect::from_min_size(corner, vec2((length / per_point) as f32, 4.0));
    painter.rect(bar, 0.0, Color32::WHITE, Stroke::new(1.0, Color32::BLACK), StrokeKind::Outside);
    caption(painter, corner + vec2(3.0, -8.0), Align2::LEFT_BOTTOM, &format!("{} {unit}", brief(length)));
}
