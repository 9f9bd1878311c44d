//! Times search, and the building of its index, on 10,000 skills. See docs/search.md.
//!
//! Usage: `search_speed CHECKOUT...`. Their skills are copied in turn until there are enough.

use std::{
    error::Error,
    fs,
    path::Path,
    time::{Duration, Instant},
};

use peak_alloc::PeakAlloc;
use skillwire_catalog::{Catalog, Snapshot};

const SKILLS: usize = 10_000;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

fn copy_skills(into: &Path) -> Result<(), Box<dyn Error>> {
    let found = std::env::args().skip(1).fold(Catalog::builder(), |all, path| all.root(path));
    let (found, mut bytes) = (found.scan()?, 0);
    if found.skills().next().is_none() {
        return Err("usage: search_speed CHECKOUT...".into());
    }
    for (at, skill) in found.skills().cycle().take(SKILLS).enumerate() {
        let (name, description) = (skill.name(), serde_json::to_string(skill.description())?);
        let body = skill.instructions()?;
        let folder = into.join(at.to_string()).join(name);
        fs::create_dir_all(&folder)?;
        let text = format!("---\nname: \"{name}\"\ndescription: {description}\n---\n{body}");
        bytes += text.len();
        fs::write(folder.join("SKILL.md"), text)?;
    }
    println!("{} skills found; {} MiB of copies", found.skills().count(), bytes >> 20);
    Ok(())
}

/// As long as one page of `list_skills` takes.
fn time(snapshot: &Snapshot, query: &str) -> Duration {
    let start = Instant::now();
    std::hint::black_box(snapshot.search(query).take(10).count());
    start.elapsed()
}

/// The heap now, and at its largest since the last call.
fn heap() -> String {
    let (now, peak) = (HEAP.current_usage_as_mb(), HEAP.peak_usage_as_mb());
    HEAP.reset_peak_usage();
    format!("heap {now:.0} MiB, peak {peak:.0} MiB")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    copy_skills(root.path())?;
    HEAP.reset_peak_usage();
    let catalog = Catalog::builder().root(root.path()).watch(false).open()?;
    let snapshot = catalog.snapshot().await;
    println!("{} skills served; {}", snapshot.skills().count(), heap());
    println!("first search: {:.0?}; {}", time(&snapshot, "tea"), heap());

    let requests = include_str!("search_quality/requests.tsv").lines();
    let queries = requests.filter_map(|line| line.split('\t').nth(2));
    let mut times: Vec<_> = queries.map(|query| time(&snapshot, query)).collect();
    times.sort();
    println!(
        "query: median {:.2?}, slowest {:.2?}",
        times[times.len() / 2],
        times[times.len() - 1]
    );

    let edited = snapshot.skills().next().ok_or("no skill is served")?.location().join("SKILL.md");
    drop(snapshot);
    for _ in 0..5 {
        fs::write(&edited, fs::read_to_string(&edited)? + "\nOne more line.\n")?;
        catalog.reload();
        let took = time(&catalog.snapshot().await, "tea");
        println!("first search after an edit: {took:.0?}; {}", heap());
    }
    Ok(())
}
