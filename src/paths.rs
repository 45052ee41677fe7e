//! Paths within a snapshot: `/` between segments, and the empty string for the root.

pub fn get_file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn get_parent_directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

pub fn join_name(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.into() } else { format!("{directory}/{name}") }
}

/// Returns `directory` and its ancestors, up to the root.
pub fn get_directory_and_ancestors(directory: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(directory), |directory| (!directory.is_empty()).then(|| get_parent_directory(directory)))
}

pub fn get_ancestor_directories(path: &str) -> impl Iterator<Item = &str> {
    get_directory_and_ancestors(get_parent_directory(path))
}

/// Returns `path` relative to `directory`, or `None` if it is outside `directory`.
pub fn strip_directory<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn is_within(path: &str, directory: &str) -> bool {
    strip_directory(path, directory).is_some()
}

/// Counts the leading segments that `a` and `b` have in common.
pub fn count_common_segments(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// Resolves the path `relative` against `directory`. Returns `None` if the result is outside the root.
pub fn resolve_relative_path(directory: &str, relative: &str) -> Option<String> {
    let mut segments = Vec::new();
    for segment in directory.split('/').chain(relative.split(['/', '\\'])) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

/// Whether `path` contains `mcp`, in any case.
pub fn mentions_mcp(path: &str) -> bool {
    path.as_bytes().array_windows().any(|window: &[u8; 3]| window.eq_ignore_ascii_case(b"mcp"))
}

/// The text after the last dot of `path`, or nothing.
pub fn get_extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}
