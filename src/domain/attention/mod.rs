//! Who is rung, where and when.

pub mod fallback;
pub mod quiet;
pub mod ring;
pub mod ring_list;
pub mod rota;
pub mod siren;
