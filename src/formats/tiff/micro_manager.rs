//! Micro-Manager's NDTiff, which has no description of the whole. Each page says in JSON where it belongs.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tiff::tags::Tag;

use super::layout::Layout;
use super::series::{Series, StoredPage};
use super::tags::TiffFile;
use crate::picture::{Axis, Calibration, Channel};

/// In ImageJ's order of pages, the fastest first. Any other axis, such as a position or a tile's row, parts images.
const AXIS_NAMES: [(Axis, &str); 3] = [(Axis::C, "channel"), (Axis::Z, "z"), (Axis::T, "time")];
pub const PAGE_METADATA: Tag = Tag::Unknown(51123);

#[derive(Deserialize)]
struct PageMetadata {
    /// Each place is a number or a name.
    #[serde(rename = "Axes")]
    places: BTreeMap<String, Value>,
    /// It is 0 where the microscope was not calibrated.
    #[serde(rename = "PixelSizeUm")]
    microns: Option<f64>,
}

struct PlacedPage {
    page: StoredPage,
    /// Along each of `AXIS_NAMES`.
    places: [Value; 3],
    microns: Option<f64>,
}

/// None unless every page states its place, and the places fill whole images.
pub fn series(tiff: TiffFile, path: Option<&Path>, layouts: &[Arc<Layout>]) -> Option<Vec<Series>> {
    let reduction = path.and_then(reduction_of).unwrap_or(1.0);
    let mut images: Vec<(String, Vec<PlacedPage>)> = Vec::new();
    let mut index_by_name = BTreeMap::new();
    for layout in layouts {
        let text = tiff.tags_at(layout.offset).ok()?.text(PAGE_METADATA).ok()?;
        let mut metadata: PageMetadata = serde_json::from_str(&text).ok()?;
        let places = AXIS_NAMES.map(|(_, name)| metadata.places.remove(name).unwrap_or_default());
        let others: Vec<String> = metadata.places.iter().map(|(axis, place)| format!("{axis} {place}")).collect();
        let name = others.join(", ").replace('"', "");
        let index = *index_by_name.entry(name.clone()).or_insert(images.len());
        if index == images.len() {
            images.push((name, Vec::new()));
        }
        let [page] = StoredPage::all_in(layout, false).try_into().ok()?;
        let microns = metadata.microns.map(|microns| microns * reduction);
        images[index].1.push(PlacedPage { page, places, microns });
    }
    images.into_iter().map(|(name, pages)| image(name, &pages)).collect()
}

/// Every level of a pyramid repeats the camera's pixel size. Only its folder's name tells how much coarser it is.
fn reduction_of(path: &Path) -> Option<f64> {
    path.canonicalize().ok()?.parent()?.file_name()?.to_str()?.strip_prefix("Downsampled_x")?.parse().ok()
}

fn image(name: String, pages: &[PlacedPage]) -> Option<Series> {
    let places = [0, 1, 2].map(|axis| distinct_places(pages, axis));
    let ranks: [BTreeMap<String, usize>; 3] =
        places.each_ref().map(|places| places.iter().map(|place| place.to_string()).zip(0..).collect());
    let mut by_rank = BTreeMap::new();
    for page in pages {
        let slowest_first = [2, 1, 0].map(|axis| ranks[axis][&page.places[axis].to_string()]);
        by_rank.insert(slowest_first, page.page.clone());
    }
    if by_rank.len() != pages.len() || !pages.iter().all(|other| other.page.is_like(&pages[0].page)) {
        return None;
    }
    let mut series = Series::plain(by_rank.into_values().collect());
    if !series.set_axes(&[0, 1, 2].map(|axis| (AXIS_NAMES[axis].0, places[axis].len()))) {
        return None;
    }
    let metadata = &mut series.info.metadata;
    metadata.name = name;
    if let Some(names) = places[0].iter().map(|place| place.as_str()).collect::<Option<Vec<&str>>>() {
        metadata.channels = names.iter().map(|&name| Channel { name: name.into(), ..Channel::default() }).collect();
    }
    metadata.calibration = pages[0].microns.and_then(|microns| Calibration::new(microns, microns, "µm"));
    series.has_stated_size = true;
    Some(series)
}

/// Numbers are in their own order, and names in that of the file.
fn distinct_places(pages: &[PlacedPage], axis: usize) -> Vec<&Value> {
    let mut seen = HashSet::new();
    let mut places: Vec<&Value> = pages.iter().map(|page| &page.places[axis]).collect();
    places.retain(|place| seen.insert(*place));
    places.sort_by_key(|place| place.as_i64());
    places
}
