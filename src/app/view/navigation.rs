//! What the pointer does on the canvas: pan, zoom, draw, or set the window and level.

use eframe::egui::{CursorIcon, PointerButton, Pos2, Response, Ui, Vec2};

use super::canvas::Pane;
use crate::app::measuring::Tool;
use crate::app::paging::View;
use crate::app::settings::Tab;
use crate::app::state::State;

/// A right-drag this long moves the level by the window's width, or makes the window e times as wide.
const WINDOW_DRAG: f64 = 300.0;

/// The camera belongs to the second pane.
pub fn navigate(ui: &Ui, state: &mut State, response: &Response, panes: [Pane; 2]) {
    let pane_at = |point: Pos2| panes[usize::from(!panes[0].area.contains(point))];
    let hovered = ui.ctx().pointer_hover_pos().filter(|_| response.contains_pointer());
    state.measuring.pointer = hovered.map(|point| pane_at(point).input.to_image(point));
    let tool = state.measuring.tool;
    let moves_crosshair = state.view == View::Planes && tool == Tool::Pan;
    if hovered.is_some() && (tool != Tool::Pan || moves_crosshair) {
        ui.ctx().set_cursor_icon(CursorIcon::Crosshair);
    }
    if response.is_pointer_button_down_on() {
        state.cuts.resume();
    }
    let pressed = ui.input(|input| input.pointer.press_origin());
    let mut panned = Vec2::ZERO;
    match (pressed, response.interact_pointer_pos()) {
        _ if response.double_clicked() => return state.camera.fit(),
        _ if response.dragged_by(PointerButton::Secondary) => drag_window(state, response.drag_delta()),
        (_, Some(now)) if moves_crosshair && is_pressed(ui, response) => {
            state.measuring.crosshair = Some(within(panes[1], now))
        }
        (Some(start), Some(now)) if tool != Tool::Pan && response.dragged_by(PointerButton::Primary) => {
            let ends = [start, now].map(|point| within(pane_at(start), point));
            match (tool, &state.input) {
                (Tool::Rectangle, Some(input)) => state.measuring.set_rectangle(ends, input.size()),
                _ => {
                    state.measuring.line = Some(ends);
                    state.measuring.along = None;
                }
            }
            ui.ctx().request_repaint();
        }
        _ if response.drag_stopped_by(PointerButton::Primary) && tool != Tool::Pan => state.open_tab(Tab::Profile),
        _ => panned = response.drag_delta(),
    }
    let zoom =
        ui.input(|input| f64::from(input.zoom_delta()) * (f64::from(input.smooth_scroll_delta().y) / 400.0).exp());
    let (zoom, offset) = hovered.map_or((1.0, Vec2::ZERO), |point| (zoom, point - pane_at(point).area.center()));
    if zoom != 1.0 || panned != Vec2::ZERO {
        state.camera.nudge(panes[1].result, zoom, offset, panned);
    }
}

/// From the moment that the main button goes down on it.
pub fn is_pressed(ui: &Ui, response: &Response) -> bool {
    response.clicked() || response.is_pointer_button_down_on() && ui.input(|input| input.pointer.primary_down())
}

/// The input's point that is nearest to this one of the screen.
pub fn within(pane: Pane, point: Pos2) -> [f64; 2] {
    pane.input.to_image(point).map(|part| part.clamp(0.0, 1.0 - 1e-9))
}

fn drag_window(state: &mut State, moved: Vec2) {
    let Some(levels) = state.adjusted_key().and_then(|key| state.display.levels.get_mut(&key)) else { return };
    let window = &mut levels.window;
    let width = if window.white == window.black { 1.0 } else { window.white - window.black };
    let level = window.black.midpoint(window.white) + width * f64::from(moved.y) / WINDOW_DRAG;
    let half = width / 2.0 * (f64::from(moved.x) / WINDOW_DRAG).exp();
    window.black = level - half;
    window.white = level + half;
}
