//! The HTTP methods that a scenario or a policy may name.

pub(crate) const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub(super) fn is_method(method: &str) -> bool {
    METHODS.contains(&method.to_uppercase().as_str())
}

pub(crate) fn is_read_method(method: &str) -> bool {
    ["GET", "HEAD", "OPTIONS"].iter().any(|read| read.eq_ignore_ascii_case(method))
}
