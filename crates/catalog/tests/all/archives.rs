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
    assert_eq!(files(&snapshot, "a/tea"), [".gitignore", "SKILL.md", "x/茶.txt"]);
    assert_eq!(
        codes(&snapshot),
        ["ignored", "illegal-name", "likely-secret", "bad-archive", "not-a-skill"]
    );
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

#[test]
fn members_keep_their_mode_and_pass_the_same_screen_as_files() {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, mode, content) in [
        ("SKILL.md", 0o644, &*skill("tea")),
        ("_rels/.rels", 0o644, ""),
        ("boil.sh", 0o755, ""),
        ("deploy", 0o644, private::KEY),
        ("drafts/a", 0o644, ""),
        (".git/config", 0o644, ""),
    ] {
        writer
            .start_file(
                path,
                SimpleFileOptions::default().system(zip::System::Unix).unix_permissions(mode),
            )
            .unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    let fixture = Fixture::new();
    let snapshot = sound(
        fixture.write("tea.zip", writer.finish().unwrap().into_inner()).builder().exclude("drafts"),
    );
    let served =
        snapshot.get("tea").unwrap().files().iter().map(|it| (it.path(), it.is_executable()));
    assert_eq!(
        served.collect::<Vec<_>>(),
        [("SKILL.md", false), ("_rels/.rels", false), ("boil.sh", true)]
    );
}

#[test]
fn a_name_that_is_not_utf_8_is_not_guessed_at() {
    let mut bytes = zip(&[("SKILL.md", &skill("tea")), ("QQ.txt", "")]);
    for at in (0..bytes.len() - 6).filter(|at| &bytes[*at..at + 6] == b"QQ.txt").collect::<Vec<_>>()
    {
        // The character for tea, in GBK.
        bytes[at..at + 2].copy_from_slice(b"\xb2\xe8");
    }
    let fixture = Fixture::new();
    let snapshot = fixture.write("tea.zip", bytes).scan();
    assert_eq!(files(&snapshot, "tea"), ["SKILL.md"]);
    assert!(snapshot.diagnostics()[0].message().contains("not UTF-8"));
}
