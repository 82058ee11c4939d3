//! What the user must not miss: a fallback, an error, or a finished save.

use eframe::egui::{Align, Color32, Frame, Label, Layout, Panel, RichText, Ui};

use crate::app::settings::Tab;
use crate::app::state::{Message, State};

const MOST_LINES: usize = 8;

pub fn show(ui: &mut Ui, state: &mut State) {
    if let Some(story) = state.preview.report.fallback_story().filter(|_| state.preview.error.is_none()) {
        let [retry, show_log] = banner(ui, "fallback", ui.visuals().warn_fg_color, &story, ["Retry", "Show log"]);
        if show_log {
            let mut with_logs = state.device_entries.values().map(|entry| &entry.report.device);
            let passed_over = with_logs.find(|device| device.name() == state.preview.report.fallbacks[0].device);
            state.inspected_device = passed_over.map(|device| device.id.clone());
            state.open_tab(Tab::BuildLog);
        }
        if retry {
            state.retry();
        }
    }
    let (colour, mut lines): (_, Vec<&str>) = match &state.message {
        None => return,
        Some(Message::Error(text)) => (ui.visuals().error_fg_color, text.lines().collect()),
        Some(Message::Done(text, notices)) => {
            (Color32::from_rgb(60, 170, 90), [text].into_iter().chain(notices).map(String::as_str).collect())
        }
    };
    let more = format!("There are {} more lines.", lines.len().saturating_sub(MOST_LINES));
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., [&*more]);
    }
    if banner(ui, "message", colour, &lines.join("\n"), ["Dismiss"]) == [true] {
        state.message = None;
    }
}

/// Returns which buttons were clicked. They are laid out from the right.
fn banner<const BUTTONS: usize>(
    ui: &mut Ui,
    id: &str,
    colour: Color32,
    text: &str,
    buttons: [&str; BUTTONS],
) -> [bool; BUTTONS] {
    let frame =
        Frame::side_top_panel(ui.style()).fill(ui.visuals().window_fill.lerp_to_gamma(colour, 0.22)).inner_margin(8.0);
    let contents = |ui: &mut Ui| {
        let clicked = buttons.map(|name| ui.button(name).clicked());
        let text = RichText::new(text).strong();
        ui.with_layout(Layout::top_down(Align::Min), |ui| ui.add(Label::new(text).wrap()));
        clicked
    };
    Panel::top(id)
        .frame(frame)
        .show(ui, |ui| ui.horizontal_top(|ui| ui.with_layout(Layout::right_to_left(Align::Min), contents).inner).inner)
        .inner
}
