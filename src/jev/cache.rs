//! Recent answers, in memory only and under a hash of their request.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::Answers;

const CAPACITY: usize = 128;
const LIFETIME: Duration = Duration::from_secs(300);

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<VecDeque<([u8; 32], Instant, Answers)>>);

impl Cache {
    pub(super) fn get(&self, request: &str) -> Option<Answers> {
        let wanted: [u8; 32] = Sha256::digest(request).into();
        let entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = entries.iter().find(|(key, at, _)| *key == wanted && at.elapsed() < LIFETIME);
        found.map(|(_, _, answers)| answers.clone())
    }

    pub(super) fn put(&self, request: &str, answers: &Answers) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.push_front((Sha256::digest(request).into(), Instant::now(), answers.clone()));
        entries.truncate(CAPACITY);
    }
}
