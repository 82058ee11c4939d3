//! Colours, spacing and the icons' font.

use std::sync::Arc;

use eframe::egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, FontTweak, Stroke, TextStyle, Theme,
    Visuals,
    style::{HandleShape, ScrollStyle},
    vec2,
};

/// Of the one button that is the likeliest to be wanted. White can be read on it in both themes.
pub const ACCENT: Color32 = Color32::from_rgb(28, 108, 200);
pub const SUCCESS: Color32 = Color32::from_rgb(50, 160, 90);
/// The height of a row of controls.
pub const ROW: f32 = 22.0;

/// From the window's own colour to the strongest text.
struct Greys {
    window: u8,
    well: u8,
    card: u8,
    line: u8,
    button: u8,
    hovered: u8,
    weak_text: u8,
    text: u8,
    strong_text: u8,
}

const DARK: Greys = Greys {
    window: 34,
    well: 18,
    card: 44,
    line: 58,
    button: 62,
    hovered: 78,
    weak_text: 160,
    text: 218,
    strong_text: 255,
};
const LIGHT: Greys = Greys {
    window: 241,
    well: 255,
    card: 231,
    line: 205,
    button: 213,
    hovered: 199,
    weak_text: 92,
    text: 24,
    strong_text: 0,
};

pub fn apply(context: &Context) {
    let mut fonts = FontDefinitions::default();
    // The icons stand on the baseline, and so look high beside letters.
    let lowered = FontTweak { y_offset_factor: 0.1, ..FontTweak::default() };
    fonts
        .font_data
        .insert("icons".into(), Arc::new(FontData::from_static(lucide_icons::LUCIDE_FONT_BYTES).tweak(lowered)));
    fonts.families.entry(FontFamily::Proportional).or_default().insert(1, "icons".into());
    context.set_fonts(fonts);

    context.style_mut_of(Theme::Dark, |style| {
        paint(&mut style.visuals, &DARK);
        style.visuals.error_fg_color = Color32::from_rgb(255, 115, 105);
        style.visuals.warn_fg_color = Color32::from_rgb(240, 175, 70);
        style.visuals.selection.bg_fill = Color32::from_rgb(38, 82, 135);
        style.visuals.selection.stroke.color = Color32::from_rgb(200, 226, 255);
    });
    context.style_mut_of(Theme::Light, |style| {
        paint(&mut style.visuals, &LIGHT);
        style.visuals.error_fg_color = Color32::from_rgb(195, 20, 20);
        style.visuals.warn_fg_color = Color32::from_rgb(150, 78, 0);
        style.visuals.hyperlink_color = ACCENT;
        style.visuals.selection.bg_fill = Color32::from_rgb(184, 214, 250);
        style.visuals.selection.stroke.color = Color32::from_rgb(10, 66, 135);
    });
    context.all_styles_mut(|style| {
        style.text_styles.insert(TextStyle::Heading, FontId::proportional(16.0));
        style.text_styles.insert(TextStyle::Small, FontId::proportional(11.5));
        style.spacing.scroll = ScrollStyle::thin();
        style.spacing.item_spacing = vec2(6.0, 4.0);
        style.spacing.button_padding = vec2(7.0, 3.0);
        style.spacing.interact_size.y = ROW;
        style.spacing.slider_rail_height = 4.0;
        style.spacing.combo_height = 340.0;
    });
}

fn paint(visuals: &mut Visuals, greys: &Greys) {
    let grey = Color32::from_gray;
    visuals.window_fill = grey(greys.window);
    visuals.window_stroke = Stroke::new(1.0, grey(greys.line));
    // Where the window is drawn in software, clearing it is far quicker than filling its panels.
    visuals.panel_fill = Color32::TRANSPARENT;
    visuals.extreme_bg_color = grey(greys.well);
    visuals.faint_bg_color = grey(greys.card);
    visuals.weak_text_color = Some(grey(greys.weak_text));
    visuals.handle_shape = HandleShape::Rect { aspect_ratio: 0.5 };
    visuals.slider_trailing_fill = true;
    let widgets = &mut visuals.widgets;
    widgets.noninteractive.bg_stroke.color = grey(greys.line);
    widgets.noninteractive.fg_stroke.color = grey(greys.text);
    for (widget, fill, text) in [
        (&mut widgets.inactive, greys.button, greys.text),
        (&mut widgets.open, greys.hovered, greys.text),
        (&mut widgets.hovered, greys.hovered, greys.strong_text),
        (&mut widgets.active, greys.hovered, greys.strong_text),
    ] {
        widget.bg_fill = grey(fill);
        widget.weak_bg_fill = grey(fill);
        widget.fg_stroke.color = grey(text);
        widget.corner_radius = CornerRadius::same(4);
    }
}
