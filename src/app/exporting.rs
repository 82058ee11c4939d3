//! The figure that shows what the canvas shows.

use std::path::PathBuf;

use super::state::{Message, State};
use crate::error::{Error, Result};
use crate::figure::{ChannelStyle, Figure, origin_of_channel, remarks_on};
use crate::picture::Axis;

impl State {
    /// The user's choices in the dialog, with the page, the colours and the ranges that are on the canvas.
    pub fn figure_as_shown(&self) -> Result<Figure> {
        let Some(result) = self.current_result() else {
            return Err(Error::Failed("The result is not ready, so nothing was exported.".into()));
        };
        let outline = &result.outline;
        let mut figure = Figure {
            slice: Some(outline.page.z),
            frame: Some(outline.page.t),
            stretch: self.display.stretch,
            ..self.figure.clone()
        };
        let goes_through_channels = figure.axis_in(&outline.info) == Some(Axis::C);
        let all = 0..outline.info.extent.along(Axis::C);
        for channel in if goes_through_channels { all } else { outline.channels.clone() } {
            let origin = origin_of_channel(&outline.placements, channel);
            let window = self.display.levels.get(&self.after_key(outline, channel)).map(|levels| levels.window);
            if self.is_channel_on(origin) {
                figure.channels.push(ChannelStyle {
                    channel,
                    map: origin.and_then(|origin| self.display.looks[origin].map),
                    range: window.map(|window| (window.black, window.white)),
                    is_inverted: window.map(|window| window.inverted),
                });
            }
        }
        if figure.channels.is_empty() {
            return Err(Error::Failed("Every channel is switched off, so nothing was exported.".into()));
        }
        Ok(figure)
    }

    pub fn write_figure(&mut self, path: PathBuf, overwrite: bool) -> Result<()> {
        let figure = self.figure_as_shown()?;
        let request = self.request().expect("there is a result");
        let input = request.pixels()?;
        let bound = self.preview.bound.clone();
        let steps = self.steps.clone();
        self.start_task("Exporting", true, move |engine, control, outbox| {
            let report = bound.with_result(engine, &request, control, |result| {
                figure.save(&*input, result, &request.recipe, &path, overwrite, control)
            })?;
            outbox.send(move |state| {
                state.message = Some(Message::saved(&[path], remarks_on(&report)));
                state.saved_steps = steps;
            });
            Ok(())
        });
        Ok(())
    }
}
