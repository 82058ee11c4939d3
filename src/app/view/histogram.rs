//! A channel's histogram, with handles for its display range.

use std::sync::{Arc, Weak};

use eframe::egui::{Color32, CursorIcon, Rect, Sense, Stroke, Ui, lerp, pos2, vec2};

use crate::app::display::Levels;
use crate::figure::{DisplayWindow, Palette, Spread};

const MOST_BINS: usize = 128;

/// The values that the histogram spans, and the handle that is being dragged: black, white, or with none, both.
#[derive(Clone, Copy)]
struct Grip {
    span: (f64, f64),
    handle: Option<usize>,
}

pub fn show(ui: &mut Ui, levels: &mut Levels, palette: &Palette) {
    let (whole, response) = ui.allocate_exact_size(vec2(ui.available_width(), 58.0), Sense::drag());
    let (area, ramp) = whole.split_top_bottom_at_y(whole.bottom() - 8.0);
    // A few hot pixels must not squeeze all the others into a corner.
    let ((low, high), DisplayWindow { black, white, .. }) = (levels.spread.bulk, levels.window);
    let margin = (high - low) / 2.0;
    let span = (
        (low - margin).max(levels.spread.range.0).min(black).min(white),
        (high + margin).min(levels.spread.range.1).max(black).max(white),
    );
    let grip =
        ui.data(|data| data.get_temp::<Grip>(response.id)).filter(|_| response.dragged() && !response.drag_started());
    let (least, most) = grip.map_or(span, |grip| grip.span);

    // Each bin of an integer image takes the same number of values, or the bars would be a comb.
    let length = if most > least { most - least } else { 1.0 };
    let is_integer = levels.spread.sample_type.is_integer();
    let bin_width =
        if is_integer { ((length + 1.0) / MOST_BINS as f64).ceil() } else { length / (MOST_BINS - 1) as f64 };
    let bins = (length / bin_width) as usize + 1;
    let most = least + bin_width * bins as f64;
    let x_of = |value: f64| lerp(area.x_range(), ((value - least) / (most - least)).clamp(0.0, 1.0) as f32);
    let value_at = |x: f32| lerp(least..=most, f64::from((x - area.left()) / area.width()).clamp(0.0, 1.0));

    let handle_at = |x: f32| {
        let [to_black, to_white] = [black, white].map(|level| x - x_of(level));
        let is_between = to_black > 10.0 && to_white < -10.0;
        (!is_between).then(|| usize::from(to_white.abs() < to_black.abs() || to_white > 0.0))
    };
    if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.dragged()) {
        let grip = grip.unwrap_or(Grip { span, handle: handle_at(pointer.x) });
        ui.data_mut(|data| data.insert_temp(response.id, grip));
        let (window, moved) = (&mut levels.window, f64::from(response.drag_delta().x / area.width()) * (most - least));
        match grip.handle {
            Some(0) => window.black = value_at(pointer.x),
            Some(_) => window.white = value_at(pointer.x),
            None => (window.black, window.white) = (black + moved, white + moved),
        }
    } else if let Some(pointer) = response.hover_pos() {
        ui.ctx().set_cursor_icon(if handle_at(pointer.x).is_some() {
            CursorIcon::ResizeHorizontal
        } else {
            CursorIcon::Grab
        });
    }

    let (painter, visuals, window) = (ui.painter_at(whole), ui.visuals(), levels.window);
    painter.rect_filled(area, 2.0, visuals.extreme_bg_color);
    let inside = Rect::from_two_pos(pos2(x_of(window.black), area.top()), pos2(x_of(window.white), area.bottom()));
    painter.rect_filled(inside, 0.0, visuals.selection.bg_fill.gamma_multiply(0.25));
    let heights = heights(ui, &levels.spread, least, most, bins);
    let tallest = heights.iter().copied().fold(1.0, f32::max);
    let colour = |value: f64| {
        let [red, green, blue] = palette.colour(value).unwrap_or_default();
        Color32::from_rgb(red, green, blue)
    };
    for (bin, height) in heights.iter().enumerate() {
        let [left, right] = [bin, bin + 1].map(|edge| x_of(least + bin_width * edge as f64));
        let top = area.bottom() - area.height() * height / tallest;
        painter.rect_filled(Rect::from_x_y_ranges(left..=right, top..=area.bottom()), 0.0, visuals.weak_text_color());
        painter.rect_filled(
            Rect::from_x_y_ranges(left..=right + 0.5, ramp.y_range()),
            0.0,
            colour(value_at(left.midpoint(right))),
        );
    }
    for level in [window.black, window.white] {
        let x = x_of(level).clamp(area.left() + 1.0, area.right() - 1.0);
        painter.vline(x, area.y_range(), Stroke::new(2.0, visuals.selection.stroke.color));
    }
}

/// Counting takes a millisecond, so the bars are kept from one frame to the next.
fn heights(ui: &Ui, spread: &Arc<Spread>, least: f64, most: f64, bins: usize) -> Vec<f32> {
    #[derive(Clone)]
    struct Bars(Weak<Spread>, [f64; 2], Vec<f32>);
    let id = ui.scope_id().with("bars");
    let own = Arc::downgrade(spread);
    let kept = ui.data(|data| data.get_temp::<Bars>(id));
    if let Some(Bars(.., heights)) = kept.filter(|Bars(of, span, _)| of.ptr_eq(&own) && *span == [least, most]) {
        return heights;
    }
    let counts = spread.histogram.counts(least, most, bins);
    let heights: Vec<f32> = counts.iter().map(|&count| (count as f32).ln_1p()).collect();
    ui.data_mut(|data| data.insert_temp(id, Bars(own, [least, most], heights.clone())));
    heights
}
