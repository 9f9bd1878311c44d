//! Copies of one skill, and flat names for different skills that share a name.
//!
//! Repositories often hold one skill several times, once for each host. Skills of one source with
//! the same name and the same description are *copies*: a model cannot tell them apart. Different
//! skills that share a name are *namesakes*.

use std::collections::{HashMap, HashSet};

use skillwire_protocol::{Digest, extension::MAX_NAME};

use crate::{document::name::slug, files::names::is_hidden};

/// What these rules need to know about a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listed<'a> {
    /// Its legal name.
    pub name: &'a str,
    /// Its description.
    pub description: &'a str,
    /// Its path in its source, with `/` between folders. The last segment is the skill's own.
    pub path: &'a str,
}

/// Groups the skills of one source into sets of copies, as positions in `skills`.
///
/// Each set starts with its *first* copy: the one outside hidden folders, then with the fewest
/// folders in its path, then first in order of path. The sets are in order of appearance.
///
/// ```
/// use skillwire_skill::listing::copies::{Listed, group};
///
/// let tea = |path| Listed { name: "tea", description: "Brews tea.", path };
/// assert_eq!(group(&[tea(".claude/tea"), tea("skills/tea")]), [[1, 0]]);
/// ```
pub fn group(skills: &[Listed]) -> Vec<Vec<usize>> {
    let mut sets = group_by(skills, |skill| (skill.name, skill.description));
    for set in &mut sets {
        set.sort_by_cached_key(|at| {
            let path = skills[*at].path;
            (path.split('/').any(is_hidden), path.split('/').count(), path)
        });
    }
    sets
}

/// Gives each of the different `skills` of one source a name of its own, for a place with one level.
///
/// A skill keeps its name unless it has namesakes. Each of those is `PREFIX-NAME`, from as much of
/// its path as tells them apart, within 64 characters. A name that `is_taken` is never given: the
/// prefix is then a longer one, or the label of the `source`, or else a hash of the path.
///
/// ```
/// use skillwire_skill::listing::copies::{Listed, flat_names};
///
/// let tea = |description, path| Listed { name: "tea", description, path };
/// let skills = [tea("Hot.", "hot/skills/tea"), tea("Iced.", "iced/skills/tea")];
/// assert_eq!(flat_names(&skills, "cafe", |_| false), ["hot-tea", "iced-tea"]);
/// ```
pub fn flat_names(skills: &[Listed], source: &str, is_taken: impl Fn(&str) -> bool) -> Vec<String> {
    let mut sets = group_by(skills, |skill| skill.name);
    // A skill's own name must not go to another skill as a prefixed one.
    sets.sort_by_key(|set| set.len() > 1);
    let (mut names, mut given) = (vec![String::new(); skills.len()], HashSet::new());
    for set in sets {
        let paths: Vec<_> = set.iter().map(|at| skills[*at].path).collect();
        for (at, prefixes) in set.into_iter().zip(distinct_prefixes(&paths)) {
            let Listed { name, path, .. } = skills[at];
            let readable = prefixes.iter().map(String::as_str).chain([source]);
            let hashed = (0_u64..).map(|attempt| {
                let hash = Digest::of(format!("{source}/{path}/{attempt}")).hex();
                let name: String =
                    format!("{}-{name}", &hash[..6]).chars().take(MAX_NAME).collect();
                name.trim_end_matches('-').to_owned()
            });
            names[at] = readable
                .filter_map(|prefix| with_prefix(prefix, name))
                .chain(hashed)
                .find(|name| !is_taken(name) && given.insert(name.clone()))
                .expect("the hashes do not run out");
        }
    }
    names
}

fn group_by<'a, K: Eq + std::hash::Hash>(
    skills: &[Listed<'a>],
    key: impl Fn(&Listed<'a>) -> K,
) -> Vec<Vec<usize>> {
    let (mut sets, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (at, skill) in skills.iter().enumerate() {
        let set = *known.entry(key(skill)).or_insert_with(|| {
            sets.push(Vec::new());
            sets.len() - 1
        });
        sets[set].push(at);
    }
    sets
}

/// For each path, the prefixes that no other path has, shortest first.
fn distinct_prefixes(paths: &[&str]) -> Vec<Vec<String>> {
    let mut folders: Vec<Vec<&str>> = paths.iter().map(|it| it.split('/').collect()).collect();
    folders.iter_mut().for_each(|path| _ = path.pop());
    // A folder that all of them lie in, such as `skills`, tells nothing apart.
    while let Some(last) = folders[0].last().copied()
        && folders.iter().all(|path| path.last() == Some(&last))
    {
        folders.iter_mut().for_each(|path| _ = path.pop());
    }
    let mut prefixes = vec![Vec::new(); paths.len()];
    for length in 1..=folders.iter().map(Vec::len).max().unwrap_or(0).max(1) {
        let ends: Vec<_> =
            folders.iter().map(|path| &path[path.len().saturating_sub(length)..]).collect();
        let mut counts = HashMap::<_, usize>::new();
        ends.iter().for_each(|end| *counts.entry(end).or_default() += 1);
        for (at, end) in ends.iter().enumerate().filter(|(_, end)| counts[end] == 1) {
            prefixes[at].push(end.join("-"));
        }
    }
    prefixes
}

/// `PREFIX-NAME`, with the prefix cut to fit. `None` if nothing legal is left of the prefix.
fn with_prefix(prefix: &str, name: &str) -> Option<String> {
    if prefix.is_empty() {
        return Some(name.to_owned());
    }
    let mut prefix = slug(prefix)?;
    prefix.truncate(MAX_NAME.saturating_sub(name.chars().count() + 1));
    let prefix = prefix.trim_end_matches('-');
    (!prefix.is_empty()).then(|| format!("{prefix}-{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(path: &str) -> Listed<'_> {
        Listed { name: path.rsplit('/').next().unwrap(), description: "", path }
    }

    fn flat(paths: &[&str], taken: &[&str]) -> Vec<String> {
        let skills: Vec<_> = paths.iter().map(|path| listed(path)).collect();
        flat_names(&skills, "My Cafe", |name| taken.contains(&name))
    }

    #[test]
    fn the_first_copy_is_visible_then_shallow_then_first_in_order() {
        let mut skills = [".a/tea", "a/b/tea", "c/tea", "bb/tea", "jam", "tea"].map(listed);
        skills[5].description = "Another.";
        assert_eq!(group(&skills), [vec![3, 2, 1, 0], vec![4], vec![5]]);
    }

    #[test]
    fn a_prefix_is_as_much_of_the_path_as_tells_namesakes_apart() {
        assert_eq!(flat(&["a/jam", "tea", "a/Hot/tea"], &[]), ["jam", "tea", "hot-tea"]);
        assert_eq!(flat(&["a/x/tea", "b/x/tea", "b/y/tea"], &[]), ["a-x-tea", "b-x-tea", "y-tea"]);
    }

    #[test]
    fn a_name_that_is_in_use_is_not_given() {
        assert_eq!(flat(&["skills/tea"], &["tea"]), ["my-cafe-tea"]);
        assert_eq!(flat(&["a/x/tea", "y/tea", "x-tea"], &[]), ["a-x-tea", "y-tea", "x-tea"]);
    }

    #[test]
    fn flat_names_are_legal_and_distinct_whatever_the_paths() {
        let (long, longest) = ("n".repeat(60), "n".repeat(64));
        let paths: Vec<_> = ["ab-c1", "ab-c2", "ab-c3", "茶", "чай"]
            .iter()
            .flat_map(|folder| ["tea", &long, &longest].map(|name| format!("{folder}/{name}")))
            .collect();
        let names = flat(&paths.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        assert_eq!(names.iter().collect::<HashSet<_>>().len(), paths.len());
        assert!(names.iter().all(|name| slug(name).as_ref() == Some(name)), "{names:?}");
    }
}
