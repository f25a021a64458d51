//! Finds import circles between files, and between sibling folders.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::imports::{Graph, Imports, child_of, list};

pub fn between_files(imports: &Imports) -> Vec<String> {
    describe_circles(&imports.graph)
}

pub fn between_folders(imports: &Imports) -> Vec<String> {
    let folders = imports.folders();
    let mut graph = Graph::new();
    for parent in &folders {
        let subfolder = |file| {
            let child = format!("{parent}/{}", child_of(parent, file)?);
            folders.contains(child.as_str()).then_some(child)
        };
        for (user, file, names) in imports.edges() {
            if let (Some(from), Some(to)) = (subfolder(user), subfolder(file))
                && from != to
            {
                let causes = names.iter().map(|name| format!("{name} in {user}"));
                graph.entry(from).or_default().entry(to).or_default().extend(causes);
            }
        }
    }
    describe_circles(&graph)
}

/// Describes the shortest circle of each group whose members all reach each other.
fn describe_circles(graph: &Graph) -> Vec<String> {
    let reach: BTreeMap<_, _> = graph.keys().map(|it| (it.as_str(), reach(graph, it))).collect();
    let reaches = |from: &str, to: &str| reach.get(from).is_some_and(|it| it.contains_key(to));
    let group_of = |node: &str| -> Vec<&str> {
        reach[node].keys().copied().filter(|other| reaches(other, node)).collect()
    };
    let groups: BTreeSet<_> = reach.keys().map(|node| group_of(node)).collect();
    let mut descriptions = Vec::new();
    for group in groups {
        let circles = group.iter().map(|start| circle_through(start, &reach[start]));
        let Some(circle) = circles.min_by_key(Vec::len) else { continue };
        let mut lines = vec!["These imports form a circle:".to_owned()];
        for (user, imported) in circle.iter().zip(&circle[1..]) {
            lines.push(format!("  {user} -> {imported} ({})", list(&graph[*user][*imported])));
        }
        let others: Vec<_> = group.iter().filter(|node| !circle.contains(node)).collect();
        if !others.is_empty() {
            lines.push(format!("  Longer circles also pass through {}.", list(others)));
        }
        descriptions.push(lines.join("\n"));
    }
    descriptions
}

/// Maps each node that `start` reaches to the node before it on a shortest way there.
fn reach<'a>(graph: &'a Graph, start: &'a str) -> BTreeMap<&'a str, &'a str> {
    let mut previous = BTreeMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        for next in graph.get(node).into_iter().flat_map(BTreeMap::keys) {
            if !previous.contains_key(next.as_str()) {
                previous.insert(next.as_str(), node);
                queue.push_back(next);
            }
        }
    }
    previous
}

/// Returns the nodes of the shortest circle in order, with `start` at both ends.
fn circle_through<'a>(start: &'a str, previous: &BTreeMap<&'a str, &'a str>) -> Vec<&'a str> {
    let mut circle = vec![start];
    let mut node = previous[start];
    while node != start {
        circle.push(node);
        node = previous[node];
    }
    circle.push(start);
    circle.reverse();
    circle
}
