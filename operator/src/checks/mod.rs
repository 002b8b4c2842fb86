//! What is checked before anything is made. Each failure says what to ask for, and where.

pub mod permissions;
pub mod quota;
pub mod zone;
