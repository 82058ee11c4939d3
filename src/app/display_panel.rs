//! The histogram and the display window.

use eframe::egui::{DragValue, Rect, Sense, Stroke, Ui, lerp, vec2};

use super::display::Shown;
use super::state::State;

const MOST_BINS: usize = 128;

pub fn show(ui: &mut Ui, state: &mut State) {
    let Some(shown) = state.adjustable() else { return };
    ui.add_space(4.0);
    ui.heading("Display").on_hover_text("Changes how the image looks, never its values.");
    histogram(ui, shown);
    let (bulk, range, window) = (shown.bulk(), shown.range, &mut shown.window);
    ui.horizontal_wrapped(|ui| {
        let speed = (bulk.1 - bulk.0) / 300.0;
        for (name, value) in [("Black", &mut window.black), ("White", &mut window.white)] {
            let label = ui.label(name);
            ui.add(DragValue::new(value).speed(speed).custom_formatter(|value, _| brief(value))).labelled_by(label.id);
        }
        for (name, levels, help) in [
            ("Auto", bulk, "From the 0.1 to the 99.9 percentile."),
            ("Full", range, "From the least value to the greatest."),
        ] {
            if ui.button(name).on_hover_text(help).clicked() {
                (window.black, window.white) = levels;
            }
        }
    });
    ui.separator();
}

/// To four digits or so.
fn brief(value: f64) -> String {
    match value.abs() {
        0.0 | 1e3..1e7 => format!("{value:.0}"),
        1e-3..1e3 => format!("{:.3e}", value).parse::<f64>().unwrap_or(value).to_string(),
        _ => format!("{value:.3e}"),
    }
}

fn histogram(ui: &mut Ui, shown: &mut Shown) {
    let (area, response) = ui.allocate_exact_size(vec2(ui.available_width(), 64.0), Sense::drag());
    let (painter, visuals, (least, most)) = (ui.painter_at(area), ui.visuals(), shown.range);
    painter.rect_filled(area, 2.0, visuals.extreme_bg_color);
    // Each bin of an integer image takes the same number of values, or the bars would be a comb.
    let span = if most > least { most - least } else { 1.0 };
    let bin_width = if shown.plane.sample_type().is_integer() {
        ((span + 1.0) / MOST_BINS as f64).ceil()
    } else {
        span / (MOST_BINS - 1) as f64
    };
    let bins = (span / bin_width) as usize + 1;
    let most = least + bin_width * bins as f64;
    let x_of = |value: f64| lerp(area.x_range(), ((value - least) / (most - least)).clamp(0.0, 1.0) as f32);

    let heights: Vec<f32> =
        shown.histogram.counts(least, most, bins).iter().map(|&count| (count as f32).ln_1p()).collect();
    let tallest = heights.iter().copied().fold(1.0, f32::max);
    for (bin, height) in heights.iter().enumerate() {
        let [left, right] = [bin, bin + 1].map(|edge| x_of(least + bin_width * edge as f64));
        let top = area.bottom() - area.height() * height / tallest;
        painter.rect_filled(Rect::from_x_y_ranges(left..=right, top..=area.bottom()), 0.0, visuals.weak_text_color());
    }
    let window = &mut shown.window;
    if let Some(pointer) = response.interact_pointer_pos() {
        let value = lerp(least..=most, f64::from((pointer.x - area.left()) / area.width()).clamp(0.0, 1.0));
        let nearer = if pointer.x < (x_of(window.black) + x_of(window.white)) / 2.0 {
            &mut window.black
        } else {
            &mut window.white
        };
        *nearer = value;
    }
    for level in [window.black, window.white] {
        painter.vline(
            x_of(level).clamp(area.left() + 1.0, area.right() - 1.0),
            area.y_range(),
            Stroke::new(2.0, visuals.selection.stroke.color),
        );
    }
}
