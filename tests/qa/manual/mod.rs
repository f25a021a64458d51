//! The manual is true: its examples are valid, its links resolve, and its tutorial works.

mod examples;
mod links;
mod markdown;
mod tutorial;
