//! A page in few words.
