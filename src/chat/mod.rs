pub mod backoff;
pub mod hearing;
pub mod messenger;
pub mod text;
