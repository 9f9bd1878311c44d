//! Reading Skill Content, and Integrity and Verification.

use super::common;
use crate::{
    Check,
    check::{Verdict, must, some},
    server::evidence::File,
    wire::digest,
};

const NOT_READ: &str = "no file of a manifest was read";

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "ext.file-readable",
            "Serve `SKILL.md` and each file in `resources` by `resources/read`.",
            common::readable,
        ),
        must("ext.file-size", "Give as `size` the length of the file in bytes.", size),
        must("ext.file-digest", "Give as `digest` the SHA-256 of the file's bytes.", hash),
    ]
}

fn size(file: &File) -> Verdict {
    let (bytes, listed) = some(file.bytes.as_ref().zip(file.item["size"].as_f64()), NOT_READ)?;
    match bytes.len() {
        length if length as f64 == listed => Ok(()),
        length => file.read.wrong(format!("{listed} bytes, as the manifest says"), length),
    }
}

fn hash(file: &File) -> Verdict {
    let (bytes, listed) = some(file.bytes.as_ref().zip(file.item["digest"].as_str()), NOT_READ)?;
    match digest(bytes) {
        actual if actual == listed => Ok(()),
        actual => {
            file.read.wrong(format!("bytes that hash to {listed}, as the manifest says"), actual)
        }
    }
}
