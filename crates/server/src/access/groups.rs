//! The groups that a token names, and how they are matched with those of an access file.

use skillwire_skill::discovery::filters::composed;

/// The groups that someone is in.
pub(super) struct Groups {
    /// As the token writes them. Only these can allow anything.
    pub(super) exact: Vec<String>,
    /// Each as [`loose_form`] gives it.
    loose: Vec<String>,
}

impl Groups {
    pub(super) fn new(exact: Vec<String>) -> Self {
        Self { loose: exact.iter().map(|name| loose_form(name)).collect(), exact }
    }

    /// Whether one of them may be the group with this [`loose_form`], or lie inside it.
    pub(super) fn may_include(&self, group: &str) -> bool {
        self.loose.iter().any(|own| own.contains(group))
    }
}

/// A group's name in lower case, between slashes.
///
/// Keycloak writes `contractors` as `/contractors` or `/staff/contractors`, and names only the
/// subgroup for a member of `/contractors/eu`. A `deny` has to hold for all of these.
pub(super) fn loose_form(name: &str) -> String {
    format!("/{}/", composed(name.trim().trim_matches('/')).to_lowercase())
}
