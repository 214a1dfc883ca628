//! Has SQLite plan each statement once, whatever values are bound to it.
//!
//! By default it looks at the value in `column = $1`, and so discards the plan when sqlx clears the bindings: nearly
//! every statement would be compiled anew on every run. Neither sqlx nor a pragma reaches the switch for that.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

const SQLITE_DBCONFIG_ENABLE_QPSG: c_int = 1007;

type OnOpen = unsafe extern "C" fn(*mut c_void, *mut *mut c_char, *const c_void) -> c_int;

// From the SQLite that sqlx bundles.
unsafe extern "C" {
    fn sqlite3_auto_extension(on_open: OnOpen) -> c_int;
    fn sqlite3_db_config(connection: *mut c_void, option: c_int, ...) -> c_int;
}

unsafe extern "C" fn on_open(connection: *mut c_void, _: *mut *mut c_char, _: *const c_void) -> c_int {
    // SAFETY: SQLite passes an open connection, and this option takes an int and a pointer that may be null.
    unsafe { sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_QPSG, 1 as c_int, ptr::null_mut::<c_int>()) }
}

/// Holds for the connections that are opened from now on.
pub(super) fn keep_stable() {
    // SAFETY: `on_open` has the signature of an extension's entry point, and SQLite ignores a repeat.
    unsafe { sqlite3_auto_extension(on_open) };
}
