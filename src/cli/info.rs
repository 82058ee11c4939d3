use std::path::Path;

use serde_json::json;

use super::{Answer, table, tell};
use crate::error::Result;
use crate::formats::Picture;
use crate::picture::Summary;

/// The size and type are the first page's. The values are those of all pages, less the missing ones.
pub fn describe(path: &Path) -> Result<Answer> {
    let mut picture = Picture::open(path)?;
    let page = picture.page(0)?;
    let (size, sample_type, calibration) = (page.plane.size(), page.plane.sample_type(), page.metadata.calibration);
    let mut all = page.plane.summary();
    drop(page.plane);
    for index in 1..picture.page_count() {
        all = all.merged(picture.page(index)?.plane.summary());
    }
    page.notices.iter().for_each(tell);

    let Summary { min, max, missing, .. } = all;
    let values = format!("{} to {}, mean {}", min as f32, max as f32, all.mean() as f32);
    let mut rows = vec![
        ("Format", picture.format.name.into()),
        ("Size", size.to_string()),
        ("Pages", picture.page_count().to_string()),
        ("Type", sample_type.to_string()),
        ("Values", if all.present > 0 { values } else { "none".into() }),
        ("Calibration", calibration.as_ref().map_or("none".into(), ToString::to_string)),
    ];
    rows.extend((missing > 0).then(|| ("Missing", format!("{missing} pixels"))));
    rows.extend(page.metadata.history.iter().map(|line| ("History", line.replace(char::is_control, " "))));
    let json = json!({
        "width": size.width, "height": size.height, "pages": picture.page_count(), "type": sample_type.to_string(),
        "min": min, "max": max, "mean": all.mean(), "calibration": calibration,
        "format": picture.format.name, "missing": missing, "history": page.metadata.history, "notices": page.notices,
    });
    Ok(Answer {
        text: table(&rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect::<Vec<_>>()),
        json,
        status: 0,
    })
}
