//! Recent answers, in memory only and under a hash of their request.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::Answers;
use crate::support::sync::lock;

const CAPACITY: usize = 128;
const LIFETIME: Duration = Duration::from_secs(300);

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<VecDeque<([u8; 32], Instant, Answers)>>);

impl Cache {
    pub(super) fn get(&self, request: &str) -> Option<Answers> {
        let wanted: [u8; 32] = Sha256::digest(request).into();
        let entries = lock(&self.0);
        let found = entries.iter().find(|(key, at, _)| *key == wanted && at.elapsed() < LIFETIME);
        found.map(|(_, _, answers)| answers.clone())
    }

    pub(super) fn put(&self, request: &str, answers: &Answers) {
        let mut entries = lock(&self.0);
        entries.push_front((Sha256::digest(request).into(), Instant::now(), answers.clone()));
        entries.truncate(CAPACITY);
    }
}
