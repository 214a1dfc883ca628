mod audio;
pub mod backoff;
pub mod discord;
pub mod hearing;
pub mod messenger;
pub mod network;
pub mod telegram;
pub mod text;
