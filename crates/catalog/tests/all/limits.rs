//! A skill past a limit is refused by name, and the rest are served.

use skillwire_catalog::Limits;

use crate::*;

fn assert_refused(fixture: &Fixture, limits: Limits) {
    let snapshot = sound(fixture.skill("good").builder().limits(limits));
    assert_eq!((paths(&snapshot), codes(&snapshot)), (vec!["good"], vec!["over-limit"]));
    assert!(snapshot.diagnostics()[0].path().starts_with(fixture.path("tea")));
}

#[test]
fn frontmatter_is_bounded_in_size_aliases_and_depth() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let aliases = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    let nested = |depth| format!("x: {}{}\n", "[".repeat(depth), "]".repeat(depth));
    let (long_line, many_lines) = (format!("x: {}\n", "a".repeat(70_000)), "x: y\n".repeat(20_000));
    let grows_when_mended = format!("x: a: {}\n", "\"".repeat(40_000));
    for yaml in [long_line, many_lines, grows_when_mended, aliases, nested(30), nested(20_000)] {
        assert_refused(
            Fixture::new().write("tea/SKILL.md", format!("---\nname: tea\n{yaml}---\n{BODY}")),
            Limits::default(),
        );
    }
}

#[test]
fn files_bytes_and_folders_are_bounded() {
    let mut limits = Limits::default();
    (limits.files, limits.skill_bytes) = (3, 1000);
    assert_refused(
        Fixture::of(&["tea"]).write("tea/a", "").write("tea/b", "").write("tea/c/d", ""),
        limits.clone(),
    );
    assert_refused(
        Fixture::of(&["tea"]).write("tea/a", [0; 500]).write("tea/b", [0; 500]),
        limits.clone(),
    );
    assert_refused(
        Fixture::of(&["tea"]).write(&format!("tea/{}a", "d/".repeat(33)), ""),
        limits.clone(),
    );
    assert_refused(&Fixture::of(&[&format!("tea/{}a", "d/".repeat(33))]), limits.clone());

    let at_the_limits = Fixture::of(&["tea"]);
    at_the_limits.write("tea/a", "").write(&format!("tea/{}a", "d/".repeat(32)), "");
    assert_eq!(files(&sound(at_the_limits.builder().limits(limits)), "tea").len(), 3);
}

#[test]
fn large_files_get_a_warning_and_huge_ones_are_left_out() {
    let fixture = Fixture::of(&["tea"]);
    for (name, size) in [("tea/large", 16 << 20), ("tea/huge", (16 << 20) + 1)] {
        fs::File::create(fixture.path(name)).unwrap().set_len(size).unwrap();
    }
    let snapshot = fixture.scan();
    assert_eq!(files(&snapshot, "tea"), ["SKILL.md", "large"]);
    assert_eq!(codes(&snapshot), ["large-skill", "file-left-out", "large-file"]);
}

#[test]
fn a_file_that_is_hashed_in_pieces_reads_back() {
    let (fixture, mut rng) = (Fixture::new(), fastrand::Rng::with_seed(1));
    fixture.write("tea/SKILL.md", skill("tea"));
    let files = [0, 65_535, 65_536, 65_537, 200_000].map(|size| {
        let bytes: Vec<_> = (0..size).map(|_| rng.u8(..)).collect();
        fixture.write(&format!("tea/{size}"), &bytes);
        bytes
    });
    let snapshot = fixture.scan();
    for bytes in files {
        let file = snapshot.find("tea").unwrap().file(&bytes.len().to_string()).unwrap();
        assert!(file.read().unwrap() == bytes);
    }
}
