//! Keeps printed text from being run as a command by a CI runner that reads the log.

use std::sync::LazyLock;

use regex::Regex;

/// Escapes `##[name]`, which a runner accepts anywhere in a line.
pub fn escape_inline_commands(text: &str) -> String {
    text.replace("##[", "##\\[")
}

/// Also escapes `::name::`, which a runner accepts after a line's indent. Styles may precede it, and be stripped later.
pub fn escape_commands(text: &str) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let indent = r"(?:[^\S\n]|\x1b\[[0-9;]*m|\x1b\]8;;[^\x1b]*\x1b\\)*";
        let names = r"error|warning|notice|debug|group|endgroup|echo|stop-commands|(?:add|set|save|remove)-\w+";
        Regex::new(&format!(r"(?im)^({indent})::({names})\b")).expect("a valid pattern")
    });
    escape_inline_commands(&COMMAND.replace_all(text, r"$1\::$2"))
}
