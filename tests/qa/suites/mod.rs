//! `run`, `merge` and `demo`: the acceptance table, suites, reports and faults.

mod acceptance;
mod endings;
mod faults;
mod grid;
mod html_trace;
mod outputs;
mod outside_chrome;
mod pages;
mod project;
mod reports;
mod secrets;
mod selection;
mod serving;
mod shards;
mod sweep;
mod trace;
