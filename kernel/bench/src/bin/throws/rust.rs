//! The paths of Rust: chains of distinct functions, the innermost of which fails if it is given
//! zero. `cxx/paths.cpp` has the same in C++.

use alloc::boxed::Box;
use core::any::Any;
use core::ffi::CStr;
use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;

use landingpad::{exception, panic};

use crate::{DESTROYED, FAILED, Path};

struct Error(isize);

struct Local<const DESTRUCTOR: bool>;

impl<const DESTRUCTOR: bool> Drop for Local<DESTRUCTOR> {
    #[inline(always)]
    fn drop(&mut self) {
        if DESTRUCTOR {
            DESTROYED.store(DESTROYED.load(Relaxed) + 1, Relaxed);
        }
    }
}

/// How a failure starts, and how it is handled.
trait Mechanism {
    const NAME: &CStr;
    /// What a frame returns to say that it failed. For exceptions no such value exists.
    type Returned;
    fn fail() -> Self::Returned;
    fn handle(chain: impl FnOnce() -> Result<isize, Self::Returned>) -> isize;
}

enum Never {}

struct Throw;

impl Mechanism for Throw {
    const NAME: &CStr = c"rust-throw";
    type Returned = Never;

    #[inline(always)]
    fn fail() -> Never {
        exception::throw(Error(FAILED))
    }

    #[inline(always)]
    fn handle(chain: impl FnOnce() -> Result<isize, Never>) -> isize {
        match exception::catch(chain) {
            Ok(Ok(value)) => value + 1,
            Err(Error(code)) => code,
        }
    }
}

struct Panic;

impl Mechanism for Panic {
    const NAME: &CStr = c"rust-panic";
    type Returned = Never;

    #[inline(always)]
    fn fail() -> Never {
        panic!("failed")
    }

    #[inline(always)]
    fn handle(chain: impl FnOnce() -> Result<isize, Never>) -> isize {
        // Dropping a `dyn` takes registers, which would count against the `try` if it stood here.
        #[inline(never)]
        fn discard(_payload: Box<dyn Any + Send>) {}

        match panic::catch_unwind(chain) {
            Ok(Ok(value)) => value + 1,
            Err(payload) => {
                discard(payload);
                FAILED
            }
        }
    }
}

struct Return;

impl Mechanism for Return {
    const NAME: &CStr = c"rust-result";
    type Returned = Error;

    #[inline(always)]
    fn fail() -> Error {
        Error(FAILED)
    }

    #[inline(always)]
    fn handle(chain: impl FnOnce() -> Result<isize, Error>) -> isize {
        chain().map_or_else(|Error(code)| code, |value| value + 1)
    }
}

/// A chain of functions, as a type, since a constant parameter cannot count down.
trait Chain {
    const FRAMES: isize;
    fn call<M: Mechanism, const D: bool>(input: isize) -> Result<isize, M::Returned>;
}

struct Innermost;

impl Chain for Innermost {
    const FRAMES: isize = 1;

    #[inline(never)]
    fn call<M: Mechanism, const D: bool>(input: isize) -> Result<isize, M::Returned> {
        let _local = Local::<D>;
        if input == 0 {
            return Err(M::fail());
        }
        Ok(input + 1)
    }
}

struct Outer<C>(PhantomData<C>);

impl<C: Chain> Chain for Outer<C> {
    const FRAMES: isize = C::FRAMES + 1;

    #[inline(never)]
    fn call<M: Mechanism, const D: bool>(input: isize) -> Result<isize, M::Returned> {
        let _local = Local::<D>;
        Ok(C::call::<M, D>(input)? + 1)
    }
}

type Plus5<C> = Outer<Outer<Outer<Outer<Outer<C>>>>>;
type Plus6<C> = Outer<Plus5<C>>;
type Plus18<C> = Plus6<Plus6<Plus6<C>>>;
type Six = Plus5<Innermost>;
type TwentyFour = Plus18<Six>;
type NinetySix = Plus18<Plus18<Plus18<Plus18<TwentyFour>>>>;

extern "C" fn guarded<M: Mechanism, C: Chain, const D: bool>(input: isize) -> isize {
    M::handle(|| C::call::<M, D>(input))
}

extern "C" fn unguarded<M: Mechanism, C: Chain, const D: bool>(input: isize) -> isize {
    C::call::<M, D>(input).map_or(FAILED, |value| value + 1)
}

fn path<M: Mechanism, C: Chain, const D: bool>() -> Path {
    let unwinds = size_of::<M::Returned>() == 0;
    Path {
        mechanism: M::NAME.as_ptr(),
        frames: C::FRAMES,
        destructors: D,
        guarded: guarded::<M, C, D>,
        unguarded: unwinds.then_some(unguarded::<M, C, D>),
    }
}

fn depths<M: Mechanism, const D: bool>() -> [Path; 4] {
    [
        path::<M, Innermost, D>(),
        path::<M, Six, D>(),
        path::<M, TwentyFour, D>(),
        path::<M, NinetySix, D>(),
    ]
}

pub fn paths() -> [[Path; 4]; 6] {
    [
        depths::<Throw, false>(),
        depths::<Throw, true>(),
        depths::<Panic, false>(),
        depths::<Panic, true>(),
        depths::<Return, false>(),
        depths::<Return, true>(),
    ]
}
