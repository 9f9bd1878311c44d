//! `embed!` builds in what a server would serve, and nothing else.

use skillwire_server::{Catalog, embed};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/embedded");

#[test]
fn embedded_skills_are_served_as_they_are_from_disk() {
    let on_disk = Catalog::builder().root(FOLDER).scan().unwrap();
    let embedded = Catalog::builder().skills(embed!("$CARGO_MANIFEST_DIR/tests/embedded"));
    let embedded = embedded.scan().unwrap();
    assert_eq!(format!("{embedded:?}"), r#"["coffee", "hot/green-tea"]"#);
    assert!(on_disk.skills().eq(embedded.skills()));
}

#[test]
fn a_file_that_is_left_out_is_not_built_into_the_program() {
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let is_inside = |path| {
        let bytes = std::fs::read(format!("{FOLDER}/{path}")).unwrap();
        memchr::memmem::find(&program, &bytes).is_some()
    };
    assert!(is_inside("hot/tea/notes/water.md"));
    assert!(!is_inside("hot/tea/_netrc") && !is_inside("hot/suppliers.txt"));
}
