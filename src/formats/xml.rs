//! Finds elements and numbers in instruments' XML.

use roxmltree::{Document, Node};

use super::cause::Caused;

/// Parsing goes one call deeper for each level, and real descriptions have about twenty.
const MOST_DEPTH: usize = 200;

pub fn parse(text: &str) -> Caused<Document<'_>> {
    let mut depth = 0usize;
    for tag in text.split('<').skip(1) {
        let is_empty = tag.trim_end().ends_with("/>");
        match tag.bytes().next() {
            Some(b'/') => depth = depth.saturating_sub(1),
            Some(b'?' | b'!') => {}
            _ => depth += usize::from(!is_empty),
        }
        if depth > MOST_DEPTH {
            return Err(format!("its description is nested more than {MOST_DEPTH} deep, which is the limit").into());
        }
    }
    Document::parse(text.trim_end_matches('\0')).map_err(|error| format!("its description is damaged: {error}").into())
}

/// The elements that a path such as "Data/Image" leads to.
pub fn all_at<'a, 'text>(node: Node<'a, 'text>, path: &str) -> Vec<Node<'a, 'text>> {
    let mut found = vec![node];
    for name in path.split('/') {
        found = found.iter().flat_map(Node::children).filter(|child| child.has_tag_name(name)).collect();
    }
    found
}

pub fn first_at<'a, 'text>(node: Node<'a, 'text>, path: &str) -> Option<Node<'a, 'text>> {
    all_at(node, path).into_iter().next()
}

pub fn text_at<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    Some(first_at(node, path)?.text()?.trim())
}

pub fn number_in<T: std::str::FromStr>(node: Node, attribute: &str) -> Option<T> {
    node.attribute(attribute)?.trim().parse().ok()
}
