//! The only code that speaks CDP.
