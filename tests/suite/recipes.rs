use greyscope::engine::SelfTest;
use greyscope::steps::Recipe;

use crate::support::*;

const VERSION_1: &str = "# Denoise, then enlarge.\nversion = 1\n\n[[step]]\nname = \"median\"\nradius = 2\n\n\
    [[step]]\nname = \"resize\"\nscale = 1.5\nfilter = \"bicubic\"\nconserve = true\n";

#[test]
fn a_recipe_loads_however_it_was_saved() {
    let (sandbox, expected) = (Sandbox::new(), recipe("median:radius=2 resize:scale=1.5,filter=bicubic,conserve=true"));
    for text in
        [VERSION_1.into(), format!("\u{feff}{VERSION_1}"), VERSION_1.replace('\n', "\r\n"), VERSION_1.trim().into()]
    {
        sandbox.write("recipe.toml", text);
        assert_eq!(Recipe::load(&sandbox.path("recipe.toml")).unwrap(), expected);
    }
}

#[test]
fn every_step_survives_saving() {
    let recipe = Recipe { steps: SelfTest::steps() };
    assert_eq!(Recipe::from_toml(&recipe.to_toml(), "saved").unwrap(), recipe);
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    for (right, wrong, message) in [
        ("radius = 2", "radius = 200", "line 6: median's radius must be"),
        ("radius = 2", "raduis = 2", "line 6: median has no parameter \"raduis\""),
        ("\"resize\"", "\"enlarge\"", "line 9: There is no step called"),
        ("1.5", "1,5", "line 10: "),
        ("name = \"median\"\n", "", "line 4: This step has no `name`"),
        ("[[step]]\nname = \"resize", "[[steps]]\nname = \"resize", "line 8: unknown field `steps`"),
        ("version = 1", "", "line 1: A recipe starts with `version = 1`"),
        ("version = 1", "version = 2\nnovelty = 3", "line 2: This recipe has version 2"),
    ] {
        let error = Recipe::from_toml(&VERSION_1.replace(right, wrong), "r.toml").unwrap_err().to_string();
        assert!(error.starts_with(&format!("r.toml, {message}")), "{error}");
    }
}
