//! The name that people know a device by, from the one that its driver gives.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::opencl::DeviceFacts;

/// PoCL's way of running, and then LLVM's name for the processor, as in "pthread-skylake-avx512-".
static POCL_PREFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?<way>pthread|basic|cpu-minimal|cpu)-(?:[a-z0-9_]+-)*").expect("it is valid"));
/// Trade marks, clocks, counts of cores, and Mesa's list of versions.
static CLUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\((?:R|TM)\)| CPU\b| @ [\d.]+ ?GHz| \d+-Cores?\b| Processor\b| \([^()]*\b(?:LLVM|DRM)\b[^()]*\)")
        .expect("it is valid")
});

/// Several drivers can offer one processor, so the name says which this is, unless it is the maker's own.
pub fn familiar_name(facts: &DeviceFacts) -> String {
    let mut name = if facts.board_name.is_empty() { &facts.name[..] } else { &facts.board_name };
    let mut driver = match facts.platform.to_lowercase().as_str() {
        "rusticl" => Some("Rusticl"),
        "clover" => Some("Clover"),
        platform if platform.starts_with("intel") && facts.claims_cpu => Some("Intel's driver"),
        _ => None,
    };
    if let Some(prefix) = POCL_PREFIX.captures(name) {
        driver = Some(if ["basic", "cpu-minimal"].contains(&&prefix["way"]) { "PoCL on one core" } else { "PoCL" });
        name = &name[prefix[0].len()..];
    }
    let plain = CLUTTER.replace_all(name, "").split_whitespace().collect::<Vec<_>>().join(" ");
    match driver {
        _ if plain.is_empty() => facts.name.clone(),
        Some(driver) => format!("{plain}, {driver}"),
        None => plain,
    }
}
