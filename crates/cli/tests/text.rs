//! An author's text on its way to a model or a terminal.

use std::{fs, process::Command};

/// What a command prints of a root with one skill, read directly and through a server.
fn outputs(frontmatter: &str, before: &[&str], after: &[&str]) -> Vec<String> {
    let (root, binary) = (tempfile::tempdir().unwrap(), env!("CARGO_BIN_EXE_skillwire"));
    fs::create_dir(root.path().join("a")).unwrap();
    fs::write(root.path().join("a/SKILL.md"), format!("---\n{frontmatter}\n---\nBoil.\rPour.\r"))
        .unwrap();
    let server = format!("stdio:{} serve .", shlex::try_quote(binary).unwrap());
    let run = |source: &[&str]| {
        let mut command = Command::new(binary);
        let output = command
            .current_dir(root.path())
            .args(before)
            .args(source)
            .args(after)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    [&["."][..], &[&server], &[&server, "--dialect", "proposal"]].map(run).into()
}

#[test]
fn a_skill_loads_by_a_name_in_any_script_and_its_lines_end_in_line_feeds() {
    for name in ["绿茶", "Зелёный чай", "чай-2"] {
        let frontmatter = format!("name: {name}\ndescription: Brews tea.");
        assert_eq!(outputs(&frontmatter, &["get"], &[name]), ["Boil.\nPour.\n"; 3]);
    }
}

#[test]
fn invisible_text_reaches_neither_the_index_nor_a_terminal() {
    let description = "Brews\u{e006f}\u{e006b} \u{202e}tea.";
    let frontmatter = format!("name: tea\ndescription: {description}");
    for index in outputs(&frontmatter, &["prompt"], &[]) {
        assert!(index.contains(">Brews tea.<"), "{index}");
    }
    for json in outputs(&frontmatter, &["list", "--json"], &[]) {
        let entries: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert!(json.is_ascii() && entries[0]["description"] == description, "{json}");
    }
}
