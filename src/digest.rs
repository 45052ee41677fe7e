//! Short hashes for ids that users store.

/// Returns a hash of `text` in twelve hex digits, stable across releases.
pub fn compute_digest(text: &str) -> String {
    let id = git2::Oid::hash_object(git2::ObjectType::Blob, text.as_bytes());
    id.map(|id| id.to_string()[..12].to_owned()).unwrap_or_default()
}
