//! The histogram, the display window and the colours.

use eframe::egui::{self, ComboBox, CursorIcon, DragValue, Grid, Rect, Sense, Stroke, Ui, lerp, pos2, vec2};

use super::widgets::{brief, dropdown};
use crate::app::display::{ColourMap, DisplayWindow, Look, Palette, Shown, Stretch};
use crate::app::state::State;

const MOST_BINS: usize = 128;

pub fn show(ui: &mut Ui, state: &mut State) {
    let look = state.after().map_or(state.look, |(_, palette)| palette.look);
    let Some(shown) = state.adjustable() else { return };
    ui.add_space(4.0);
    let (bulk, range, first) = (shown.bulk(), shown.range, shown.first_window);
    ui.horizontal(|ui| {
        ui.heading("Display")
            .on_hover_text("Changes how the image looks, never its values. A right-drag on it sets window and level.");
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            for (name, levels, help) in [
                ("Reset", (first.black, first.white), "The file's own window, or the one that it opened with."),
                ("Full", range, "From the least value to the greatest."),
                ("Auto", bulk, "From the 0.1 to the 99.9 percentile."),
            ] {
                if ui.button(name).on_hover_text(help).clicked() {
                    (shown.window.black, shown.window.white) = levels;
                }
            }
        });
    });
    histogram(ui, shown, look);
    levels(ui, &mut shown.window, (bulk.1 - bulk.0) / 300.0);
    ui.horizontal(|ui| {
        let Look { stretch, map, missing } = &mut state.look;
        choose(ui, "Stretch", stretch, &Stretch::ALL, "Log and asinh bring out faint detail.");
        choose(ui, "Colour map", map, &ColourMap::ALL, "The colours from black to white.");
        let label = ui.label("Missing").on_hover_text("The colour of NaN and infinity.");
        let mut rgb = [missing.r(), missing.g(), missing.b()];
        ui.color_edit_button_srgb(&mut rgb).labelled_by(label.id);
        *missing = egui::Color32::from_rgb(rgb[0], rgb[1], rgb[2]);
    });
    ui.separator();
}

fn choose<T: Copy + PartialEq + std::fmt::Debug>(ui: &mut Ui, name: &str, chosen: &mut T, all: &[T], help: &str) {
    let combo_box = ComboBox::from_id_salt(name).width(76.0);
    dropdown(ui, combo_box, chosen, all.iter().copied(), |one| format!("{one:?}"))
        .accessible_name(name)
        .on_hover_text(help);
}

fn levels(ui: &mut Ui, window: &mut DisplayWindow, speed: f64) {
    let number = |ui: &mut Ui, name: &str, value: &mut f64| {
        let (label, before) = (ui.label(name), *value);
        ui.add(DragValue::new(value).speed(speed).custom_formatter(|value, _| brief(value))).labelled_by(label.id);
        *value = if value.is_finite() { *value } else { before };
        *value != before
    };
    Grid::new("levels").min_col_width(44.0).show(ui, |ui| {
        number(ui, "Black", &mut window.black);
        number(ui, "White", &mut window.white);
        ui.checkbox(&mut window.inverted, "Invert");
        ui.end_row();
        let (mut level, mut width) = (window.black.midpoint(window.white), window.white - window.black);
        if number(ui, "Level", &mut level) | number(ui, "Width", &mut width) {
            (window.black, window.white) = (level - width / 2.0, level + width / 2.0);
        }
        ui.end_row();
    });
}

/// The values that the histogram spans, and the handle that is being dragged: black, white, or with none, both.
#[derive(Clone, Copy)]
struct Grip {
    span: (f64, f64),
    handle: Option<usize>,
}

fn histogram(ui: &mut Ui, shown: &mut Shown, look: Look) {
    let (whole, response) = ui.allocate_exact_size(vec2(ui.available_width(), 70.0), Sense::drag());
    let (area, ramp) = whole.split_top_bottom_at_y(whole.bottom() - 8.0);
    // A few hot pixels must not squeeze all the others into a corner.
    let ((low, high), DisplayWindow { black, white, .. }) = (shown.bulk(), shown.window);
    let margin = (high - low) / 2.0;
    let span = (
        (low - margin).max(shown.range.0).min(black).min(white),
        (high + margin).min(shown.range.1).max(black).max(white),
    );
    let grip =
        ui.data(|data| data.get_temp::<Grip>(response.id)).filter(|_| response.dragged() && !response.drag_started());
    let (least, most) = grip.map_or(span, |grip| grip.span);

    // Each bin of an integer image takes the same number of values, or the bars would be a comb.
    let length = if most > least { most - least } else { 1.0 };
    let is_integer = shown.plane.sample_type().is_integer();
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
        let (window, moved) = (&mut shown.window, f64::from(response.drag_delta().x / area.width()) * (most - least));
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

    let (painter, visuals, window) = (ui.painter_at(whole), ui.visuals(), shown.window);
    painter.rect_filled(area, 2.0, visuals.extreme_bg_color);
    let inside = Rect::from_two_pos(pos2(x_of(window.black), area.top()), pos2(x_of(window.white), area.bottom()));
    painter.rect_filled(inside, 0.0, visuals.selection.bg_fill.gamma_multiply(0.25));
    let heights: Vec<f32> =
        shown.histogram.counts(least, most, bins).iter().map(|&count| (count as f32).ln_1p()).collect();
    let (tallest, colour) = (heights.iter().copied().fold(1.0, f32::max), Palette { window, look }.colourer());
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
