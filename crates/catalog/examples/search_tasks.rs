//! Measures search on the tasks of SkillsBench, with each task's text as the request. See
//! docs/performance.md.
//!
//! Usage: `search_tasks CHECKOUT`

use std::{error::Error, fs, path::Path};

use skillwire_catalog::{Catalog, Distinct, Skill};

fn main() -> Result<(), Box<dyn Error>> {
    let checkout = std::env::args().nth(1).ok_or("usage: search_tasks CHECKOUT")?;
    let tasks = Path::new(&checkout).join("tasks");
    let snapshot = Catalog::builder().root(&tasks).scan()?;
    let distinct = Distinct::new(snapshot.clone());
    let task_of = |skill: &Skill| skill.folder().split('/').next().unwrap_or_default().to_owned();
    let mut names: Vec<_> = snapshot.skills().map(task_of).collect();
    names.sort();
    names.dedup();

    // The tasks are dealt in turn into the half that was tuned on and the half that was not.
    let mut halves = [Vec::new(), Vec::new()];
    for (number, task) in names.iter().enumerate() {
        let request = fs::read_to_string(tasks.join(task).join("instruction.md"))?;
        // Several tasks come with the same skill, so it is known by its name.
        let own: Vec<_> =
            snapshot.skills().filter(|it| task_of(it) == *task).map(Skill::name).collect();
        let hits = snapshot.search(&request).filter(|hit| distinct.is_first(hit));
        let position = hits.take(10).position(|hit| own.contains(&hit.name()));
        halves[number % 2].push(position.map_or(0.0, |at| 100.0 / (at + 1) as f64));
    }
    let all = halves.concat();
    for (title, ranks) in [("Tuning", &halves[0]), ("Held out", &halves[1]), ("All", &all)] {
        let mean = ranks.iter().sum::<f64>() / ranks.len() as f64;
        println!("{title}: {} tasks, MRR {mean:.1}", ranks.len());
    }
    Ok(())
}
