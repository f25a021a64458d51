//! Parses just enough GraphQL to tell which operations a document defines.

#[derive(Debug, PartialEq)]
pub(crate) struct DefinedOperation {
    pub name: Option<String>,
    pub is_query: bool,
}

pub(crate) fn operations(document: &str) -> Vec<DefinedOperation> {
    let mut operations = Vec::new();
    let mut depth = 0_usize;
    // The text of the definition so far, outside any brackets.
    let mut heading = String::new();
    let mut characters = document.chars();
    while let Some(character) = characters.next() {
        match character {
            '#' => _ = characters.find(|c| *c == '\n'),
            '"' => {
                while let Some(inner) = characters.next().filter(|c| *c != '"') {
                    if inner == '\\' {
                        characters.next();
                    }
                }
            }
            '{' | '(' => {
                if depth == 0 && character == '{' {
                    operations.extend(operation(&std::mem::take(&mut heading)));
                }
                depth += 1;
            }
            '}' | ')' => depth = depth.saturating_sub(1),
            other if depth == 0 => heading.push(other),
            _ => {}
        }
    }
    operations
}

fn operation(heading: &str) -> Option<DefinedOperation> {
    let mut words = heading.split('@').next().unwrap_or_default().split_whitespace();
    let is_query = match words.next() {
        None | Some("query") => true,
        Some("mutation" | "subscription") => false,
        Some(_) => return None,
    };
    Some(DefinedOperation { name: words.next().map(String::from), is_query })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fragments_comments_and_strings_define_no_operation() {
        let document = r#"# mutation No {
            fragment F on Todo { id } query List($a: In = {b: "\"} mutation {"}) @live { ...F }
            mutation Add{ add { id } } { anonymous }"#;
        let found: Vec<_> =
            operations(document).into_iter().map(|o| (o.name, o.is_query)).collect();
        assert_eq!(found, [(Some("List".into()), true), (Some("Add".into()), false), (None, true)]);
    }
}
