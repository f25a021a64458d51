//! The command lines: arguments in, one library call, output out.
