//! The functions of `include/landingpad.h`, which documents them.
//!
//! They only translate: each is a call of the Rust API. The header's promises stand in for `unsafe`
//! contracts, and for `Send`, so a pointer that it does not allow to be null is a reference here.

use core::cell::Cell;
use core::ffi::{CStr, c_char, c_void};
use core::fmt::{Display, Write};

use alloc::boxed::Box;

/// Defines functions for C. They are weak, so that a program's own of the same name wins.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[linkage = "weak"]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) $(-> $result)? $body
    )*};
}

mod cores;
mod failures;
mod interrupts;
mod memory;
mod nodes;

const MESSAGE_SIZE: usize = 160;

#[thread_local]
static MESSAGE: Cell<[u8; MESSAGE_SIZE]> = Cell::new([0; MESSAGE_SIZE]);

export! {
    fn landingpad_error() -> *const c_char {
        MESSAGE.as_ptr().cast()
    }
}

/// Keeps an error's message for `landingpad_error`. It needs no heap, whose end may be the error.
fn checked<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| remember(&error)).ok()
}

fn remember(error: &dyn Display) {
    struct Room<'a>(&'a mut [u8]);

    impl Write for Room<'_> {
        fn write_str(&mut self, text: &str) -> core::fmt::Result {
            let fits = text.floor_char_boundary(self.0.len());
            let place = self.0.split_off_mut(..fits).unwrap_or_default();
            place.copy_from_slice(&text.as_bytes()[..fits]);
            Ok(())
        }
    }

    let mut message = [0; MESSAGE_SIZE];
    let _ = write!(Room(&mut message[..MESSAGE_SIZE - 1]), "{error}");
    MESSAGE.set(message);
}

/// What C gets for an object that it must give back, or null.
fn handle<T>(result: Result<T, impl Display>) -> Option<Box<T>> {
    checked(result).map(Box::new)
}

/// Stores a result that the caller may not want.
fn give<T>(place: Option<&mut core::mem::MaybeUninit<T>>, value: T) {
    if let Some(place) = place {
        place.write(value);
    }
}

/// A string from C, which ends in a NUL and lasts for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    /// Nothing in a tree is named by a null pointer, or by bytes that are not UTF-8.
    fn get(&self) -> Option<&str> {
        // SAFETY: Only C makes these, and passes a string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str().ok())?
    }
}

/// The pointer that C wants its function to be given.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Context(*mut c_void);

// SAFETY: The header says on which core each function is called, and C answers for the rest.
unsafe impl Send for Context {}
// SAFETY: As above.
unsafe impl Sync for Context {}

type Function = extern "C-unwind" fn(Context);

/// A closure of C's, which is released when this is dropped.
struct Callback {
    context: Context,
    release: Option<Function>,
}

impl Callback {
    fn closure(
        function: Function,
        context: Context,
        release: Option<Function>,
    ) -> impl FnMut() + Send + 'static {
        let callback = Self { context, release };
        move || callback.call(function)
    }

    fn call(&self, function: Function) {
        function(self.context);
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            self.call(release);
        }
    }
}
