//! The front end of each dialect, with the embedded queries and a user's.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tree_sitter::Query;

use super::{FrontEnd, Language};
use crate::source::resolves_outside;
use crate::syntax::grammar::Grammar;
use crate::syntax::ir::FileIr;
use crate::syntax::tags::Capture;

#[derive(Default)]
pub struct Extractor {
    front_ends: Vec<Arc<FrontEnd>>,
}

impl Extractor {
    /// Loads the embedded queries, each followed by the patterns in `<rules>/queries/<language>/facts.scm`.
    pub fn new(rules: Option<&Path>) -> Result<Self> {
        let mut front_ends = Vec::new();
        for language in Language::ALL {
            for dialect in language.support().dialects() {
                let mut source = String::new();
                for (directory, text) in dialect.queries {
                    source += text;
                    let user_query =
                        rules.map(|rules| (rules, rules.join("queries").join(directory).join("facts.scm")));
                    if let Some((rules, path)) = user_query.filter(|(_, path)| path.exists()) {
                        ensure!(
                            !resolves_outside(rules, &path),
                            "{} is a link that leads out of the rules",
                            path.display()
                        );
                        source += &load_user_query(&path, dialect.grammar)?;
                    }
                }
                front_ends.push(Arc::new(FrontEnd::new(language, dialect, source)));
            }
        }
        Ok(Self { front_ends })
    }

    pub fn get_front_end(&self, path: &str) -> Result<&Arc<FrontEnd>, &'static str> {
        self.front_ends.iter().find(|front_end| front_end.dialect.matches(path)).ok_or("its language is not analysed")
    }

    /// Returns the IR of the whole file at `path`, or the reason why it has none.
    pub fn extract_ir(&self, path: &str, text: &str) -> Result<FileIr, &'static str> {
        Ok(self.get_front_end(path)?.extract_whole(path, text)?.ir)
    }
}

/// Covers the queries and the grammars, which decide the IR together with the code of the front end.
impl Hash for Extractor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for front_end in &self.front_ends {
            let grammar = front_end.dialect.grammar.language();
            let version = grammar.metadata().map(|it| (it.major_version, it.minor_version, it.patch_version));
            (&front_end.query_source, version, grammar.node_kind_count(), grammar.parse_state_count()).hash(state);
        }
    }
}

/// Reads a user's query, and compiles it alone so that an error names a line of that file.
fn load_user_query(path: &Path, grammar: Grammar) -> Result<String> {
    let display_path = path.display();
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {display_path}"))?;
    let text = format!("{}\n", text.trim_start_matches('\u{feff}'));
    let query =
        Query::new(&grammar.language(), &text).map_err(|error| anyhow!("{display_path}:{}: {error}", error.row + 1))?;
    let is_unknown = |name: &&&str| !name.starts_with('_') && Capture::from_name(name).is_none();
    if let Some(name) = query.capture_names().iter().find(is_unknown) {
        let line = text.lines().position(|line| line.contains(&format!("@{name}"))).unwrap_or(0) + 1;
        bail!("{display_path}:{line}: @{name} is not a known capture; start a capture of your own with `_`");
    }
    Ok(text)
}
