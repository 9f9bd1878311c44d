//! The procedural macro behind `skillwire_server::embed!`. Use that, and not this crate.
//!
//! It scans a folder while the program is compiled, just as a server would. So a file that a server
//! would leave out never reaches the binary.

use std::error::Error;

use proc_macro::TokenStream;
use quote::{ToTokens, quote};
use skillwire_catalog::{Catalog, File, Severity, Skill};
use syn::{LitStr, parse_macro_input};

/// Expands to each skill's folder and files, as `&[(&str, &[(&str, &[u8], bool)])]`. A file is its
/// path, its bytes, and whether it is executable.
#[proc_macro]
pub fn skill_files(input: TokenStream) -> TokenStream {
    let folder = parse_macro_input!(input as LitStr);
    match scan(&folder.value()) {
        Ok(skills) => skills.into_token_stream().into(),
        Err(error) => syn::Error::new(folder.span(), error).into_compile_error().into(),
    }
}

fn scan(folder: &str) -> Result<impl ToTokens, Box<dyn Error>> {
    let snapshot = Catalog::builder().root(expand_variables(folder)?).scan()?;
    for found in snapshot.diagnostics() {
        let is_archive = found.path().extension().is_some_and(|it| it == "zip" || it == "skill");
        if found.severity() == Severity::Error {
            return Err(found.clone().into());
        } else if found.code() == "not-a-skill" && is_archive {
            return Err(archive_error(found.path().display()));
        }
    }
    let skills = snapshot.skills().map(|skill| {
        let files = skill.files().iter().map(|file| include(skill, file));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let folder = if skill.folder().is_empty() { skill.name() } else { skill.folder() };
        Ok(quote! { (#folder, &[#(#files),*]) })
    });
    let skills = skills.collect::<Result<Vec<_>, Box<dyn Error>>>()?;
    Ok(quote! { &[#(#skills),*] })
}

/// With `include_bytes!`, Cargo compiles the program again when the file is edited.
fn include(skill: &Skill, file: &File) -> Result<impl ToTokens + use<>, Box<dyn Error>> {
    let real = file.real_path().ok_or_else(|| archive_error(skill.location().display()))?;
    let real = real.to_str().ok_or_else(|| format!("{} is not Unicode", real.display()))?;
    let (path, is_executable) = (file.path(), file.is_executable());
    Ok(quote! { (#path, ::core::include_bytes!(#real), #is_executable) })
}

fn archive_error(path: impl std::fmt::Display) -> Box<dyn Error> {
    format!("{path}: an archive cannot be embedded; unpack it").into()
}

/// Replaces each `$NAME` with the value of that variable.
fn expand_variables(text: &str) -> Result<String, String> {
    let mut parts = text.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(start, |done, part| {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = part.split_at(end.unwrap_or(part.len()));
        let value = std::env::var(name).map_err(|error| format!("${name}: {error}"))?;
        Ok(done + &value + rest)
    })
}
