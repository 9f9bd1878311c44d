//! After each random edit of a root, a running server, a restarted one and one with no cache give
//! the same listing, URIs and digests included.

use std::{
    fs,
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::json;

use crate::{Serving, Site, seeds::seeds};

/// Few, so that skills nest, share names and contest URIs.
const NAMES: [&str; 4] = ["tea", "jam", "pot", "Big Pot"];

fn listing(server: &Serving) -> String {
    let response = server.call("", "skills/list", json!({}));
    response.split_once("\r\n\r\n").unwrap().1.replace("{\"name\"", "\n{\"name\"")
}

/// Makes one edit, which may find nothing to work on, and says what it was.
fn edit(site: &Site, rng: &mut Rng, number: u32) -> String {
    let name = |rng: &mut Rng| NAMES[rng.usize(..NAMES.len())];
    let path =
        |rng: &mut Rng| (0..rng.usize(1..4)).map(|_| name(rng)).collect::<Vec<_>>().join("/");
    let (here, there, word) = (path(rng), path(rng), name(rng));
    let (at, choice) = (|path: &str| site.at("remote").join(path), rng.u8(..20));
    let write = |path: &str, text: &str| {
        let _ =
            fs::create_dir_all(at(path).parent().unwrap()).and_then(|()| fs::write(at(path), text));
    };
    let skill =
        |name: &str| format!("---\nname: {name}\ndescription: Edition {number}.\n---\nBrew.\n");
    let top = here.split('/').next().unwrap();
    match choice {
        0..3 => write(&format!("{here}/SKILL.md"), &skill(here.rsplit('/').next().unwrap())),
        3..6 => write(&format!("{here}/SKILL.md"), &skill(word)),
        6 => write(&format!("{here}/SKILL.md"), ""),
        7 => write(
            &format!("{here}/{}", ["notes.txt", ".hidden"][rng.usize(..2)]),
            &number.to_string(),
        ),
        8 => write(&format!("{top}.md"), &skill(word)),
        9 => _ = fs::remove_file(at(&format!("{here}/SKILL.md"))),
        10 => _ = fs::remove_dir_all(at(&here)),
        11..13 => {
            _ = fs::rename(at(top), at(&there)).or_else(|_| fs::rename(at(&here), at(&there)))
        }
        13 => _ = std::os::unix::fs::symlink(at(&there), at(&here)),
        14 => {
            _ = std::os::unix::fs::symlink(
                at(&format!("{there}/SKILL.md")),
                at(&format!("{here}/linked.md")),
            )
        }
        15 => write(
            &format!("{}/.gitignore", [".", top][rng.usize(..2)]),
            &format!("{word}\nnotes.txt\n"),
        ),
        16 => {
            _ = fs::remove_file(at(".gitignore"))
                .or_else(|_| fs::remove_file(at(&format!("{top}/.gitignore"))))
        }
        17 => {
            let name = NAMES[rng.usize(..3)];
            site.put(&format!("drafts/{name}/SKILL.md"), &skill(name));
            let out = format!("--out=remote/{}", [".", top][rng.usize(..2)]);
            site.skillwire(&["pack", &format!("drafts/{name}"), &out]).output().unwrap();
        }
        18 => site.commit(""),
        _ => {
            site.commit("");
            site.git("checkout --force --detach HEAD~1");
        }
    }
    format!("edit {choice}: {here:?}, {there:?}, {word:?}\n")
}

#[test]
fn a_running_server_a_restarted_one_and_a_fresh_one_agree_after_every_edit() {
    for seed in seeds(4) {
        let (site, mut rng, mut log) =
            (Site::new(), Rng::with_seed(seed), format!("seed {seed}\n"));
        let running = site.serve(&["remote"]);
        for number in 0..25 {
            log += &edit(&site, &mut rng, number);
            let mut uncached = site.skillwire(&["serve", "remote", "--transport=http", "--port=0"]);
            uncached.env("SKILLWIRE_CACHE_DIR", site.at(&format!("cache-{number}")));
            let fresh = listing(&site.start(&mut uncached));
            let restarted = listing(&site.serve(&["remote"]));
            assert!(restarted == fresh, "{log}restarted: {restarted}\nfresh: {fresh}");
            let started = Instant::now();
            while let Some(seen) = Some(listing(&running)).filter(|seen| *seen != fresh) {
                assert!(
                    started.elapsed() < Duration::from_secs(20),
                    "{log}running: {seen}\nfresh: {fresh}"
                );
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    }
}
