//! Skills that are built into the program.

/// The skills of a folder, read at compile time, as a `Vec` of [`Draft`](crate::Draft)s.
///
/// Give the path from your crate's folder: `embed!("$CARGO_MANIFEST_DIR/skills")`. The binary gets
/// just the files that a server would serve from there: none that git ignores, and no likely secret.
/// A skill that a server would skip is a compile error, and so is an archive.
///
/// Cargo notices an edit by itself; for it to notice a new file, print
/// `cargo::rerun-if-changed=skills` in `build.rs`.
#[macro_export]
macro_rules! embed {
    ($folder:tt) => {{
        type Files = &'static [(&'static str, &'static [u8], bool)];
        static SKILLS: &[(&str, Files)] = $crate::skill_files!($folder);
        let draft = |&(folder, files): &(&str, Files)| {
            let empty = $crate::Draft::from_markdown(folder, "");
            files.iter().fold(empty, |draft, &(path, bytes, is_executable)| {
                let draft = draft.file(path, bytes);
                if is_executable { draft.executable(path) } else { draft }
            })
        };
        SKILLS.iter().map(draft).collect::<::std::vec::Vec<_>>()
    }};
}
