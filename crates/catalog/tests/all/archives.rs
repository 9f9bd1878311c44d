//! Skills in `.zip` and `.skill` files.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::*;

pub(crate) fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in members {
        writer.start_file(*path, SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn the_skill_is_at_the_top_or_in_the_only_folder() {
    let fixture = Fixture::new();
    fixture.write(
        "a/one.ZIP",
        zip(&[
            ("skill.md", &skill("Tea")),
            ("x\\茶.txt", "x"),
            (".env", ""),
            (".gitignore", "*.log"),
            ("a.log", ""),
        ]),
    );
    fixture.write(
        "two.skill",
        zip(&[
            ("mate/SKILL.md", &skill("mate")),
            ("__MACOSX/mate/._SKILL.md", ""),
            (".DS_Store", ""),
        ]),
    );
    fixture
        .write("photos.zip", zip(&[("a/SKILL.md", ""), ("b/SKILL.md", "")]))
        .write("cut.zip", &zip(&[("SKILL.md", "")])[..40]);
    let snapshot = fixture.scan();
    assert_eq!(paths(&snapshot), ["a/tea", "mate"]);
    assert_eq!(files(&snapshot, "a/tea"), ["SKILL.md", "x/茶.txt"]);
    assert_eq!(codes(&snapshot), ["illegal-name", "bad-archive", "not-a-skill"]);
}

#[test]
fn a_folder_of_the_same_name_wins_and_an_archive_inside_a_skill_is_a_file() {
    let fixture = Fixture::of(&["hot/tea"]);
    fixture
        .write("tea.zip", zip(&[("SKILL.md", &skill("tea"))]))
        .write("hot/tea/b.zip", zip(&[("SKILL.md", &skill("b"))]));
    let snapshot = fixture.scan();
    assert_eq!((paths(&snapshot), codes(&snapshot)), (vec!["hot/tea"], vec!["shadowed"]));
}

#[test]
fn unsafe_members_are_left_out() {
    let members = [
        ("SKILL.md", &*skill("tea")),
        ("../up", ""),
        ("/abs", ""),
        ("C:\\drive", ""),
        ("a", ""),
        ("a/b", ""),
    ];
    let fixture = Fixture::new();
    let snapshot = fixture.write("tea.zip", zip(&members)).scan();
    assert_eq!(
        (files(&snapshot, "tea"), codes(&snapshot)),
        (vec!["SKILL.md", "a"], vec!["file-left-out"; 4])
    );
}

#[test]
fn size_is_counted_as_unpacked_whatever_is_declared() {
    let honest = zip(&[("SKILL.md", &skill("tea")), ("bulk", &"0".repeat(70_001))]);
    let mut lying = honest.clone();
    for at in (0..lying.len() - 4).filter(|at| honest[*at..at + 4] == 70_001_u32.to_le_bytes()) {
        lying[at + 2] = 0;
    }
    let mut limits = skillwire_catalog::Limits::default();
    limits.skill_bytes = 50_000;
    let fixture = Fixture::new();
    let snapshot =
        sound(fixture.write("a.zip", honest).write("b.zip", lying).builder().limits(limits));
    assert_eq!((paths(&snapshot), codes(&snapshot)), (vec![], vec!["over-limit", "bad-archive"]));
}
