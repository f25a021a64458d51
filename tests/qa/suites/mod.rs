//! `run`, `merge` and `demo`: the acceptance table, suites, reports and faults.

mod acceptance;
mod faults;
mod grid;
mod processes;
mod project;
mod reports;
mod selection;
mod serving;
mod shards;
mod site;
mod sweep;
