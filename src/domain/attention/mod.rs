//! Who is rung, where and when.

pub mod ring_list;
pub mod fallback;
pub mod quiet;
pub mod ring;
pub mod rota;
