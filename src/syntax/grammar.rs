//! Which grammar reads a file, and a parse that cannot run away.

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

/// Larger files are not parsed.
pub const MAX_PARSED_BYTES: usize = 4 << 20;

/// The parser reports progress about once in a hundred operations. Real code needs under a tenth of this.
const PROGRESS_REPORTS_PER_KB: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Grammar {
    Python,
    TypeScript,
    /// Also reads JavaScript.
    Tsx,
    Rust,
    Go,
    Zig,
    CSharp,
    Java,
}

impl Grammar {
    pub const COUNT: usize = Self::Java as usize + 1;

    pub fn from_path(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" | "pyi" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "zig" => Self::Zig,
            "cs" => Self::CSharp,
            "java" => Self::Java,
            _ => return None,
        })
    }

    pub fn language(self) -> Language {
        Language::new(match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Zig => tree_sitter_zig::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
        })
    }

    /// `None` for text past the size limit or the parser's budget, which is counted in steps so that results repeat.
    pub fn parse(self, text: &str) -> Option<Tree> {
        if text.len() > MAX_PARSED_BYTES {
            return None;
        }
        thread_local! {
            /// A parser keeps pools of nodes, which a short text would spend most of its time filling.
            static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
        }
        let mut consume_budget = create_budget_callback(text);
        let mut progress = |_: &ParseState| consume_budget();
        let mut input = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        PARSER.with_borrow_mut(|parser| {
            // This also discards a parse that ran out of budget.
            parser.set_language(&self.language()).ok()?;
            parser.parse_with_options(&mut input, None, Some(ParseOptions::new().progress_callback(&mut progress)))
        })
    }
}

/// A progress callback that breaks once the work is out of all proportion to `text`.
fn create_budget_callback(text: &str) -> impl FnMut() -> ControlFlow<()> + use<> {
    let mut remaining_reports = (text.len() / 1024 + 8) * PROGRESS_REPORTS_PER_KB;
    move || {
        remaining_reports = remaining_reports.saturating_sub(1);
        if remaining_reports == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
