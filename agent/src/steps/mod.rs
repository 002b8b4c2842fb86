//! What workflows share.

pub mod judge;
pub mod lint;
pub mod vet;
