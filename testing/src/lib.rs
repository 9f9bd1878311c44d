//! What the tests need to run on every system.

use std::{
    io::{self, Write},
    path::Path,
    process::Command,
    sync::LazyLock,
};

/// Ends the test, and says that it was skipped, unless the system has each [`Need`] that is named.
#[macro_export]
macro_rules! needs {
    ($($need:ident),+) => {
        if $($crate::Need::$need.is_lacking())||+ {
            return;
        }
    };
}

/// What a test may need, and a system may lack.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// The program `git`.
    Git,
    /// Symbolic links, which on Windows take a privilege.
    Links,
    /// The executable bit of a file.
    Modes,
}

impl Need {
    /// Whether this system lacks it. If so, that is reported, in a form that `interop/run` counts.
    pub fn is_lacking(self) -> bool {
        let is_lacking = !self.is_met();
        if is_lacking {
            let test = std::thread::current();
            // The test runner would hide what `eprintln!` writes.
            let line =
                format!("SKIPPED for want of {self:?}: {}\n", test.name().unwrap_or_default());
            let _ = io::stderr().write_all(line.as_bytes());
        }
        is_lacking
    }

    /// Whether this system has it.
    pub fn is_met(self) -> bool {
        static HAS_GIT: LazyLock<bool> =
            LazyLock::new(|| Command::new("git").arg("--version").output().is_ok());
        // Linux and macOS have all three, and no test is to be skipped there by mistake.
        cfg!(unix)
            || match self {
                Self::Git => *HAS_GIT,
                Self::Links => tempfile::tempdir().is_ok_and(|folder| {
                    let path = folder.path().join("link");
                    link(".", &path).is_ok() && path.is_symlink()
                }),
                Self::Modes => false,
            }
    }
}

/// Makes a symbolic link at `path`.
///
/// # Errors
///
/// If the system refuses.
pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    {
        let target: std::path::PathBuf = target.as_ref().components().collect();
        match path.as_ref().with_file_name(&target).is_file() {
            true => std::os::windows::fs::symlink_file(target, path),
            false => std::os::windows::fs::symlink_dir(target, path),
        }
    }
}

/// Gives a file this mode, on a system that has modes.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    #[cfg(windows)]
    let _ = (path, mode);
}

/// The mode of a file. Only a test that needs [`Need::Modes`] may ask.
pub fn mode(path: impl AsRef<Path>) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(&path.as_ref().metadata().unwrap()) & 0o777;
    #[cfg(windows)]
    panic!("{} has no mode; say `needs!(Modes)`", path.as_ref().display())
}
