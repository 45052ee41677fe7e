use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// Each environment variable that the build sets, with the paths whose hash it holds.
const HASHED_PATHS: [(&str, &[&str]); 2] = [
    // What decides the cached summaries and IR.
    ("FRONT_END_HASH", &["src/syntax", "src/languages", "src/index"]),
    // What decides a cached report, or cached definitions and tokens. Watching `registry` also lets `include_dir!` notice an added file.
    ("BUILD_HASH", &["src", "queries", "registry", "Cargo.toml", "Cargo.lock"]),
];

fn main() -> io::Result<()> {
    for (variable, paths) in HASHED_PATHS {
        let mut hasher = DefaultHasher::new();
        for path in paths {
            println!("cargo::rerun-if-changed={path}");
            hash_path(Path::new(path), &mut hasher)?;
        }
        println!("cargo::rustc-env={variable}={:016x}", hasher.finish());
    }
    Ok(())
}

/// Hashes the content of the file at `path`, or of every file below it.
fn hash_path(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|content| content.hash(hasher));
    }
    let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children.iter().try_for_each(|child| hash_path(child, hasher))
}
