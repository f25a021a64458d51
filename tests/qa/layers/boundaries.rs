//! Rules that keep one kind of code inside or outside a folder.

use super::imports::{Imports, child_of};

/// Describes each file outside `folder` that names the crate, even through a re-export.
pub fn uses_of_crate_outside(imports: &Imports, name: &str, folder: &str) -> Vec<String> {
    let users = imports.outside_names.iter().filter(|(_, names)| names.contains(name));
    users
        .filter(|(file, _)| child_of(folder, file).is_none())
        .map(|(file, _)| format!("{file} uses {name}. Move that code into {folder}."))
        .collect()
}

/// Describes each `impl` in `folder` that adds methods to the type of another file.
pub fn foreign_impls_in(imports: &Imports, folder: &str) -> Vec<String> {
    let impls = imports.foreign_impls.iter().filter(|it| child_of(folder, &it.file).is_some());
    impls
        .map(|it| {
            format!(
                "{} has an `impl {}`, but does not define that type. \
                 Write a function that takes what it needs.",
                it.file, it.type_name
            )
        })
        .collect()
}
