//! The coding harness and the Jev utilities.

fn main() {}
