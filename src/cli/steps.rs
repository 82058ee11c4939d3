use serde_json::json;

use super::Answer;
use crate::steps::{Declaration, Parameter, STEPS};

/// The text is Markdown, and is also the list in `docs/steps.md`.
pub fn list() -> Answer {
    let section = |step: &&Declaration| {
        let line = |parameter: &Parameter| {
            let default = Some(parameter.default.to_string()).filter(|default| !default.is_empty());
            let default = default.map_or(String::new(), |default| format!("; the default is {default}"));
            format!("- `{}`: {} Takes {}{default}.\n", parameter.name, parameter.help, parameter.accepts())
        };
        let parameters: String = step.parameters.iter().map(line).collect();
        format!("## {}\n\n{}\n{}{parameters}", step.name, step.help, if parameters.is_empty() { "" } else { "\n" })
    };
    let entry = |step: &&Declaration| {
        let entry = |parameter: &Parameter| json!({ "name": parameter.name, "help": parameter.help, "accepts": parameter.accepts(), "default": parameter.default.to_string() });
        json!({ "name": step.name, "help": step.help, "parameters": step.parameters.iter().map(entry).collect::<Vec<_>>() })
    };
    let text = STEPS.iter().map(section).collect::<Vec<_>>().join("\n");
    Answer { text, json: json!({ "steps": STEPS.iter().map(entry).collect::<Vec<_>>() }), status: 0 }
}
