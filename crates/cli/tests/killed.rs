//! `pull` and `check --fix` are killed midway, and leave no file half written.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

const BINARY: &str = env!("CARGO_BIN_EXE_skillwire");
const SKILLS: usize = 24;
/// Large enough that writing a file takes a while.
const BYTES: usize = 256 << 10;

fn skillwire(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(args.split(' ')).current_dir(folder);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Kills the command as soon as `is_time`. That is asked without rest, so it also sees the states
/// that a kill at any earlier moment would have left.
fn kill_when(mut command: Command, mut is_time: impl FnMut() -> bool) {
    let mut child = command.spawn().unwrap();
    while child.try_wait().unwrap().is_none() && !is_time() {}
    child.kill().unwrap();
    child.wait().unwrap();
}

fn names() -> impl Iterator<Item = String> {
    (0..SKILLS).map(|number| format!("s{number:02}"))
}

fn entries(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = folder.read_dir().unwrap().flatten().map(name).collect();
    names.sort();
    names
}

fn size(file: &Path) -> Option<usize> {
    file.metadata().ok().map(|metadata| metadata.len() as usize)
}

/// The files of a skill, in order. Each edition has sizes of its own.
fn edition(name: &str, number: usize) -> [(&'static str, String); 3] {
    let text = number.to_string().repeat(BYTES + number);
    let main = format!("---\nname: {name}\ndescription: Edition {number}.\n---\nRead on.\n");
    [("SKILL.md", main), ("a.txt", text.clone()), ("b.txt", text)]
}

/// Which edition each skill is, if it is there. Any mixture is a failure.
fn pulled(into: &Path, latest: usize) -> Vec<Option<usize>> {
    let whole = |name: String| {
        let folder = into.join(&name);
        let mut files = folder.exists().then(|| entries(&folder))?;
        if latest > 1 {
            assert_eq!(fs::read_to_string(folder.join(".env")).unwrap(), name);
            files.retain(|file| file != ".env");
        }
        let read = |file| (file, fs::read_to_string(folder.join(file)).unwrap());
        let found: Vec<_> = files.iter().map(String::as_str).map(read).collect();
        let number = (1..=latest).find(|number| found == edition(&name, *number));
        Some(number.unwrap_or_else(|| panic!("{name} is half written: {files:?}")))
    };
    names().map(whole).collect()
}

#[test]
fn a_killed_pull_leaves_each_skill_whole_and_the_next_one_finishes() {
    let folder = tempfile::tempdir().unwrap();
    let (into, mut interrupted) = (folder.path().join("into"), 0);
    let pull = |flags: &str| skillwire(folder.path(), &format!("pull from --into into{flags}"));
    // The first edition goes into an empty folder, and each later one replaces another.
    for number in 1..=9 {
        // On a busy machine every kill may come too late, and then more editions follow.
        if number > 3 && interrupted > 0 {
            break;
        }
        for name in names() {
            let skill = folder.path().join("from").join(&name);
            fs::create_dir_all(&skill).unwrap();
            for (file, text) in edition(&name, number) {
                fs::write(skill.join(file), text).unwrap();
            }
        }
        for name in names().step_by(SKILLS / 3) {
            let file = into.join(name).join("a.txt");
            let before = size(&file);
            kill_when(pull(""), || {
                let now = size(&file);
                let is_whole = now.is_none() || now == before || now == Some(BYTES + number);
                assert!(is_whole, "{file:?} was cut short for a moment");
                now == Some(BYTES + number)
            });
            let editions = pulled(&into, number);
            let is_midway =
                editions.contains(&Some(number)) && editions.iter().any(|it| *it != Some(number));
            // Only a kill while skills are replaced puts the user's files at risk.
            interrupted += usize::from(is_midway && number > 1);
            if let Ok(lock) = fs::read_to_string(into.join("skillwire.lock")) {
                assert!(
                    lock.matches("[skills.").count() == SKILLS && lock.ends_with("}\n"),
                    "{lock}"
                );
            }
        }
        assert!(pull("").status().unwrap().success());
        assert_eq!(pulled(&into, number), [Some(number); SKILLS]);
        assert_eq!(entries(&into), names().chain(["skillwire.lock".into()]).collect::<Vec<_>>());
        assert!(pull(" --locked").status().unwrap().success());
        // From here on, the user's own file has to be there after every kill.
        names().for_each(|name| fs::write(into.join(&name).join(".env"), &name).unwrap());
    }
    assert!(interrupted > 0, "no kill came midway");
}

#[test]
fn a_killed_fix_leaves_each_file_as_it_was_or_mended() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join("skills").join(name).join("SKILL.md");
    let text = |name: &str, description: &str| {
        format!("---\nname: {name}\ndescription: {description}\n---\n{}\n", "a".repeat(BYTES))
    };
    let broken = |name: &str| text(name, "Use when: it rains");
    let is_mended = |name: &String| {
        let found = fs::read_to_string(file(name)).unwrap();
        assert!(found == broken(name) || found == text(name, "\"Use when: it rains\""), "{name}");
        found != broken(name)
    };
    let (fix, mut interrupted) = (|| skillwire(folder.path(), "check --fix skills"), 0);
    // On a busy machine every kill may come too late, and then all is done again.
    for _ in 0..20 {
        for name in names() {
            fs::create_dir_all(file(&name).parent().unwrap()).unwrap();
            fs::write(file(&name), broken(&name)).unwrap();
        }
        for name in names().step_by(SKILLS / 6) {
            let (watched, before) = (file(&name), broken(&name).len());
            kill_when(fix(), || {
                let now = size(&watched);
                assert!(now >= Some(before), "{name} was cut short for a moment");
                now != Some(before)
            });
            interrupted += usize::from((1..SKILLS).contains(&names().filter(is_mended).count()));
        }
        if interrupted > 0 {
            break;
        }
    }
    assert!(interrupted > 0, "no kill came midway");

    fix().status().unwrap();
    assert_eq!(names().filter(is_mended).count(), SKILLS);
    // A draft that a kill left behind is hidden, and so is never served.
    for name in names() {
        let mut visible = entries(file(&name).parent().unwrap());
        visible.retain(|entry| !entry.starts_with('.'));
        assert_eq!(visible, ["SKILL.md"]);
    }
}
