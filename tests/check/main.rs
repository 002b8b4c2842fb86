//! Black-box tests of `check` and `config lint`.

mod advice;
mod lint;
mod reading;
mod support;
mod verdicts;
