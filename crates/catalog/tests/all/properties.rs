//! Seeded properties. `sound` holds each scan to the extension's rules and reads every URI back.

use fastrand::Rng;

use crate::*;

const KEYS: &[&str] = &[
    "name",
    "description",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
    "version",
    "disable-model-invocation",
    "x",
    "\"a b\"",
    "1",
    "on",
    "<<",
    "__proto__",
    "? k\n",
    "- item",
    "  nested",
    "\ttab",
];
const VALUES: &[&str] = &[
    "",
    "tea",
    "Green Tea",
    "茶",
    "yes",
    "~",
    "010",
    "1.10",
    "0.5",
    "7",
    "2026-01-05",
    "a: b",
    "[a] [b]",
    "[a, 1]",
    "[]",
    "{k: v}",
    "{k}",
    "[a,\n  b]",
    "\"q\"",
    "\"",
    "'",
    "\"\\0\"",
    "\"a\n  b\"",
    "&a x",
    "*a",
    "!t x",
    "|\n  a\n\n  b",
    ">-\n  a",
    "\n  k: 1\n  l: [1]",
    "\n  - a\n  - k: v",
    "# c",
    "\u{1b}",
    "\u{85}",
    "\u{feff}",
    "\\",
    "---",
    "\r",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn frontmatter(rng: &mut Rng) -> String {
    let mut yaml = format!("name: {}\n", pick(rng, &["tea", "tea", "Green Tea", "b"]));
    for _ in 0..rng.usize(..5) {
        let value: Vec<_> = (0..rng.usize(1..3)).map(|_| pick(rng, VALUES)).collect();
        let long = if rng.u8(..20) == 0 { "long ".repeat(250) } else { String::new() };
        yaml += &format!("{}: {long}{}\n", pick(rng, KEYS), value.join(" "));
    }
    yaml
}

#[test]
fn repair_keeps_the_body_and_is_done_in_one_pass() {
    let (fixture, again, mut rng) = (Fixture::new(), Fixture::new(), Rng::with_seed(1));
    let count = 1500;
    for at in 0..count {
        let yaml = frontmatter(&mut rng).replace("\r ---", "");
        let text = format!("{}---\n{yaml}---\n{BODY}", pick(&mut rng, &["", "", "\u{feff}", "\n"]));
        fixture.write(&format!("{at}/tea/SKILL.md"), text);
    }
    let snapshot = fixture.scan();
    assert_eq!(snapshot.skills().count() + snapshot.skipped(), count);
    assert!(snapshot.skipped() < count / 20, "{} were skipped", snapshot.skipped());
    for skill in snapshot.skills() {
        let written = fs::read_to_string(skill.location().join("SKILL.md")).unwrap();
        assert!(skill.instructions().unwrap() == BODY || written.contains("# c"), "{written:?}");
        assert!(written.ends_with(&skill.instructions().unwrap()));
        again.write(
            &format!("{}/SKILL.md", skill.path()),
            skill.file("SKILL.md").unwrap().read().unwrap(),
        );
    }
    let twice = again.scan();
    assert_eq!(twice.diagnostics(), []);
    assert!(
        twice
            .skills()
            .map(|s| s.extension_entry())
            .eq(snapshot.skills().map(|s| s.extension_entry()))
    );

    skillwire_lint::fix(fixture.builder()).unwrap();
    let fixed = fixture.scan();
    assert!(fixed.repaired() < snapshot.repaired());
    assert!(fixed.skills().map(|s| s.description()).eq(snapshot.skills().map(|s| s.description())));
    assert_eq!(skillwire_lint::fix(fixture.builder()).unwrap(), [] as [PathBuf; 0]);
}

#[test]
fn every_skill_of_any_tree_gets_a_sound_uri_of_its_own() {
    const FOLDERS: &[&str] = &["a", "b", "tea", ".h", "a b", "a~b"];
    for seed in 0..150 {
        let (fixture, mut rng, mut skills) =
            (Fixture::new(), Rng::with_seed(seed), std::collections::HashSet::new());
        for _ in 0..rng.usize(1..12) {
            let folder: String =
                (0..rng.usize(..4)).map(|_| pick(&mut rng, FOLDERS).to_owned() + "/").collect();
            match rng.u8(..6) {
                0 => fixture.write(
                    &format!("{folder}.gitignore"),
                    pick(&mut rng, &["*.txt", "a/", "SKILL.md"]),
                ),
                1 => fixture.write(&format!("{folder}50% #1.txt"), &folder),
                _ => {
                    let text = pick(&mut rng, &["", "\n"]).to_owned()
                        + &skill(pick(&mut rng, &FOLDERS[..3]));
                    skills.insert(folder.clone());
                    fixture.write(&format!("{folder}SKILL.md"), text)
                }
            };
        }
        let snapshot = fixture.scan();
        let ignored = codes(&snapshot).iter().filter(|code| **code == "ignored").count();
        assert_eq!(paths(&snapshot).len() + ignored, skills.len(), "seed {seed}");
        assert!(paths(&snapshot).windows(2).all(|pair| pair[0] < pair[1]), "seed {seed}");
        assert_eq!(paths(&snapshot), paths(&fixture.scan()), "seed {seed}");
    }
}
