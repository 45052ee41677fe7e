//! XML manifests as a [`DocumentNode`] tree. Attributes and child elements are both children.

use anyhow::{Context, Result, ensure};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::document::DocumentNode;

const MAX_DEPTH: usize = 100;

/// Returns the root element of `text`. Entities are not expanded.
pub fn parse_xml(text: &str) -> Result<DocumentNode> {
    let mut reader = Reader::from_str(text);
    let mut open = Vec::<DocumentNode>::new();
    loop {
        let offset = reader.buffer_position() as usize;
        let closed = match reader.read_event()? {
            Event::Start(element) => {
                ensure!(open.len() < MAX_DEPTH, "its elements nest deeper than {MAX_DEPTH}");
                open.push(create_node(&element, offset)?);
                continue;
            }
            Event::Text(content) if !content.trim().is_empty() => {
                open.last_mut()
                    .into_iter()
                    .for_each(|element| element.scalar.get_or_insert_default().push_str(content.trim()));
                continue;
            }
            Event::Empty(element) => Some(create_node(&element, offset)?),
            Event::End(_) => open.pop(),
            Event::Eof => None,
            _ => continue,
        };
        let closed = closed.context("its root element is missing or not closed")?;
        match open.last_mut() {
            Some(parent) => parent.children.push(closed),
            None => return Ok(closed),
        }
    }
}

fn create_node(element: &BytesStart, offset: usize) -> Result<DocumentNode> {
    let mut node = DocumentNode { key: element.local_name().as_ref().to_owned(), offset, ..DocumentNode::default() };
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute?;
        let (key, scalar) = (attribute.key.local_name().as_ref().to_owned(), Some(attribute.value.into_owned()));
        node.children.push(DocumentNode { key, offset, scalar, children: Vec::new() });
    }
    Ok(node)
}
