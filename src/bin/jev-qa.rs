//! Browser QA.

fn main() {}
