//! Holds the children of a folder to a table that says which of them may import which.

use std::collections::BTreeSet;

use super::imports::{Imports, child_of, list};

pub struct Table {
    pub folder: &'static str,
    /// Each row has a child, and the earlier children that it may import from, with spaces between.
    ///
    /// Every subfolder needs a row. A file may have one. If it has none, what it imports counts as
    /// an import by each child that uses it.
    pub rows: &'static [(&'static str, &'static str)],
}

impl Table {
    /// Describes each mistake in the table, and each import that it does not allow.
    pub fn violations(&self, imports: &Imports) -> Vec<String> {
        let mut violations = self.mistakes(imports);
        for (user, file, names) in imports.edges() {
            let Some((child, allowed)) = self.row_of(user) else { continue };
            let import = format!("{user} -> {file} ({})", list(names));
            for (reached, way) in self.rows_reached(imports, file, import, &mut BTreeSet::new()) {
                if reached != child && !allowed.split(' ').any(|it| it == reached) {
                    let folder = self.folder;
                    violations.push(format!("In {folder}, {child} may not use {reached}: {way}"));
                }
            }
        }
        violations
    }

    fn row_of(&self, file: &str) -> Option<(&'static str, &'static str)> {
        let child = child_of(self.folder, file)?;
        self.rows.iter().copied().find(|(name, _)| *name == child)
    }

    /// Follows imports from `file` until they come to a row. Returns each row and the way there.
    fn rows_reached<'a>(
        &self,
        imports: &'a Imports,
        file: &'a str,
        way: String,
        seen: &mut BTreeSet<&'a str>,
    ) -> Vec<(&'static str, String)> {
        if child_of(self.folder, file).is_none() || !seen.insert(file) {
            return Vec::new();
        }
        if let Some((child, _)) = self.row_of(file) {
            return vec![(child, way)];
        }
        let mut reached = Vec::new();
        for (next, names) in imports.graph.get(file).into_iter().flatten() {
            let way = format!("{way} -> {next} ({})", list(names));
            reached.extend(self.rows_reached(imports, next, way, seen));
        }
        reached
    }

    fn mistakes(&self, imports: &Imports) -> Vec<String> {
        let folder = self.folder;
        let folders = imports.folders();
        let children: BTreeSet<_> =
            imports.files.iter().filter_map(|file| child_of(folder, file)).collect();
        let mut mistakes = Vec::new();
        let mut listed = BTreeSet::new();
        for (child, allowed) in self.rows {
            if !children.contains(child) {
                mistakes.push(format!("{folder}/{child} does not exist. Remove its row."));
            }
            for other in allowed.split_whitespace().filter(|other| !listed.contains(other)) {
                mistakes
                    .push(format!("{folder}/{child} may use {other}, which has no row above it."));
            }
            listed.insert(*child);
        }
        for child in children.difference(&listed) {
            if folders.contains(format!("{folder}/{child}").as_str()) {
                mistakes.push(format!("{folder}/{child} is a new folder. Give it a row."));
            }
        }
        mistakes
    }
}
