//! Finds entries in the indented lockfiles of pnpm and yarn without parsing the rest, which can be megabytes.

/// One `key: value` or `key value` line, with the deeper lines below it. All parts are slices of the text.
#[derive(Debug, Clone, Copy)]
pub struct OutlineBlock<'a> {
    pub key: &'a str,
    pub value: &'a str,
    body: &'a str,
}

impl<'a> OutlineBlock<'a> {
    pub fn from_text(text: &'a str) -> Self {
        Self { key: "", value: "", body: text }
    }

    pub fn children(self) -> impl Iterator<Item = OutlineBlock<'a>> {
        let mut rest = self.body;
        std::iter::from_fn(move || {
            let mut lines = rest.split_inclusive('\n');
            let blank: usize = lines.clone().take_while(|line| is_blank(line)).map(str::len).sum();
            let head = lines.find(|line| !is_blank(line))?;
            let deeper = lines.take_while(|line| get_indent_width(line) > get_indent_width(head) || is_blank(line));
            let (body, after) = rest[blank + head.len()..].split_at(deeper.map(str::len).sum());
            rest = after;
            let head = head.trim();
            let split = head.strip_suffix(':').map(|key| (key, &head[head.len()..]));
            let (key, value) =
                split.or_else(|| head.split_once(": ")).or_else(|| head.split_once(' ')).unwrap_or((head, head));
            Some(OutlineBlock { key: strip_quotes(key), value: strip_quotes(value), body })
        })
    }

    pub fn get(self, key: &str) -> Option<OutlineBlock<'a>> {
        self.children().find(|child| child.key == key)
    }
}

pub fn strip_quotes(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

fn get_indent_width(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

fn is_blank(line: &str) -> bool {
    matches!(line.trim_ascii_start().as_bytes().first(), None | Some(b'#'))
}
