//! Numbers, times and sources, in words for people.

use std::time::SystemTime;

use skillwire_catalog::SourceStatus;

/// Such as `12,345`.
pub(super) fn number(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().flat_map(str::from_utf8);
    groups.collect::<Vec<_>>().join(",")
}

/// Such as `1 skill` and `2 skills`.
pub(super) fn count(how_many: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many), if how_many == 1 { "" } else { "s" })
}

pub(super) fn size(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub(super) fn ago(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs() as usize;
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", count(seconds / length, unit)),
        None => "Just now".into(),
    }
}

/// Where a source is, unless that is a path of this machine and the visitor is no admin.
pub(super) fn source_address(source: &SourceStatus, is_admin: bool) -> Option<&str> {
    let starts = ["https://", "http://", "ssh://", "git://", "git@"];
    let is_elsewhere =
        starts.iter().any(|it| source.name.trim_start_matches("git+").starts_with(it));
    (is_elsewhere || is_admin).then_some(&source.name)
}

/// What to call the source at `position`. A skill past the last source is a provider's.
pub(super) fn source_label(sources: &[SourceStatus], position: usize, is_admin: bool) -> String {
    let known = sources.get(position);
    let label = known.and_then(|it| it.prefix.as_deref().or_else(|| source_address(it, is_admin)));
    label.unwrap_or("This server").into()
}
