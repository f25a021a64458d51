//! The one System One client.
