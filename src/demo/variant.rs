//! The defects that can be planted in the demo app.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

/// Which defect the app has. In each, the page reports success.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Variant {
    /// No defect
    Healthy,
    /// The server answers 503, and the page invents the row
    FakeSuccess,
    /// The page sends a damaged title, and shows the intended one
    IncorrectPayload,
    /// The server answers 201, and rolls the insert back
    LostSave,
}

impl Variant {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    /// A faulty variant gets a database of its own, so that it cannot damage the healthy one.
    pub(super) fn database(self, healthy: &Path) -> PathBuf {
        match (self, healthy.extension()) {
            (Self::Healthy, _) => healthy.to_owned(),
            (_, None) => healthy.with_extension(self.name()),
            (_, Some(extension)) => {
                healthy.with_extension(self.name()).with_added_extension(extension)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_variant_has_its_own_database() {
        let database = |variant: Variant, path| variant.database(Path::new(path));
        assert_eq!(database(Variant::Healthy, "a/todo.db"), Path::new("a/todo.db"));
        assert_eq!(database(Variant::LostSave, "a/to.do.db"), Path::new("a/to.do.lost-save.db"));
        assert_eq!(database(Variant::LostSave, "todo"), Path::new("todo.lost-save"));
    }
}
