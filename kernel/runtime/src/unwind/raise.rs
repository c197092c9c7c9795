//! Rust's exception object, and its way through the Itanium unwinding ABI.

use alloc::boxed::Box;
use core::any::{Any, TypeId};
use core::cell::Cell;
use core::ffi::{c_int, c_void};
use core::fmt;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::panic::Location;
use core::ptr::{self, NonNull};

use unwinding::abi::{
    _Unwind_DeleteException, _Unwind_ForcedUnwind, _Unwind_GetIP, _Unwind_RaiseException,
    _Unwind_Resume_or_Rethrow, UnwindAction, UnwindContext, UnwindException, UnwindReasonCode,
};

use super::panic::Place;
use crate::memory::{heap, slots};
use crate::println;
use crate::report::backtrace::Backtrace;
use crate::report::end;
#[cfg(feature = "cxx")]
use crate::unwind::cxx::abi;

/// The type and the place of a `throw`, for the report if nothing catches it.
type Origin = Option<(&'static str, &'static Location<'static>)>;

/// How many Rust exceptions are unwinding on this core.
#[cfg(not(feature = "std"))]
#[thread_local]
static IN_FLIGHT: Cell<usize> = Cell::new(0);
#[cfg(feature = "std")]
use super::hosted::IN_FLIGHT;

/// Set when an alert has been destroyed by something that is no handler for alerts.
#[thread_local]
pub static SWALLOWED: Cell<bool> = Cell::new(false);

/// What an alertable wait throws.
///
/// [`catch::<Alert, _>`](super::exception::catch) catches it. [`catch_unwind`](super::panic::catch_unwind) lets
/// it pass, so that code which recovers from failures does not swallow a request to stop. Nothing
/// can pass C++'s `catch (...)`, so an alert that ends in one is pending again.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alert;

const CLASS: u64 = u64::from_ne_bytes(*b"MOZ\0RUST");

type Payload = dyn Any + Send;

/// Moves a payload out of its packet, into a box.
type Unpack = unsafe fn(NonNull<Payload>) -> Box<Payload>;

/// Room in a packet for a thrown value.
#[repr(align(16))]
struct Room(#[expect(dead_code, reason = "it is used through pointers")] [u8; 144]);

#[repr(C)]
struct Packet {
    header: MaybeUninit<UnwindException>,
    /// It lies in `room` if there is a way to `unpack` it, and is otherwise from a box. Other Rust
    /// runtimes look for their canary here, and so take the packet for foreign.
    payload: NonNull<Payload>,
    unpack: Option<Unpack>,
    origin: Origin,
    is_alert: bool,
    /// `std::uncaught_exceptions()` at the throw.
    #[cfg(feature = "cxx")]
    cxx_uncaught: core::ffi::c_uint,
    room: MaybeUninit<Room>,
}

const _: () = assert!(size_of::<Packet>() <= slots::SIZE);

impl Packet {
    /// Memory for a packet: a slot, or else the heap, or else its reserve.
    #[inline(never)]
    fn allocate() -> *mut Self {
        #[cold]
        #[inline(never)]
        fn in_heap() -> *mut Packet {
            let packet = heap::with_reserve(|| Box::<Packet, _>::new_uninit_in(heap::Own));
            Box::into_raw_with_allocator(packet).0.cast()
        }

        slots::take().map_or_else(in_heap, |slot| slot.as_ptr().cast())
    }

    /// # Safety
    ///
    /// The caller must own `packet`, and have taken its payload.
    #[inline]
    unsafe fn free(packet: *mut Self) {
        // SAFETY: It is a slot, or else from a box. A packet drops nothing.
        unsafe {
            if !slots::give_back(packet.cast()) {
                drop(Box::from_raw_in(packet, heap::Own));
            }
        }
    }

    #[inline]
    fn payload(&self) -> &Payload {
        // SAFETY: The packet owns it.
        unsafe { self.payload.as_ref() }
    }
}

/// A Rust exception that is not in flight.
struct Thrown(*mut Packet);

impl Thrown {
    /// # Safety
    ///
    /// `exception` must be a packet in flight, which the caller gives up.
    #[inline]
    unsafe fn land(exception: *mut UnwindException) -> Self {
        IN_FLIGHT.set(IN_FLIGHT.get().wrapping_sub(1));
        Self(exception.cast())
    }

    #[inline(always)]
    fn into_payload(self) -> Box<Payload> {
        // SAFETY: The packet is given up.
        unsafe { payload_of(ManuallyDrop::new(self).0) }
    }

    /// # Safety
    ///
    /// The payload must be a `T`.
    #[inline]
    unsafe fn into_value<T>(self) -> T {
        let packet = ManuallyDrop::new(self).0;
        // SAFETY: The value is moved out once, and then the packet is given up.
        unsafe {
            let value = (*packet).payload.cast::<T>();
            let value = match (*packet).unpack {
                Some(_) => value.read(),
                None => *Box::from_raw(value.as_ptr()),
            };
            Packet::free(packet);
            value
        }
    }
}

impl Drop for Thrown {
    fn drop(&mut self) {
        // SAFETY: The packet is given up.
        drop(unsafe { payload_of(self.0) });
    }
}

/// # Safety
///
/// The caller must own `packet`, and gives it up.
#[inline(always)]
unsafe fn payload_of(packet: *mut Packet) -> Box<Payload> {
    // SAFETY: The payload is moved out once, and then the packet is given up.
    unsafe {
        let payload = match (*packet).unpack {
            Some(unpack) => unpack((*packet).payload),
            None => Box::from_raw((*packet).payload.as_ptr()),
        };
        Packet::free(packet);
        payload
    }
}

/// What `_Unwind_DeleteException` calls for a packet, whose payload nothing has looked at.
///
/// Its address is also the canary. Every Rust runtime throws the same [`CLASS`], each with a layout
/// of its own, so only this tells a packet from the panic of another.
#[inline(never)]
unsafe extern "C" fn destroy(_: UnwindReasonCode, exception: *mut UnwindException) {
    // SAFETY: The caller gives up the exception, which `launch` has made.
    unsafe {
        if (*exception.cast::<Packet>()).is_alert {
            SWALLOWED.set(true);
        }
        drop(Thrown::land(exception));
    }
}

pub fn in_flight() -> bool {
    IN_FLIGHT.get() != 0
}

/// Throws `payload`.
#[inline(never)]
pub fn start(payload: Box<Payload>, origin: Origin) -> ! {
    let is_alert = payload.is::<Alert>();
    start_here(payload, is_alert, origin)
}

/// Throws `payload` from the caller's own frame, which leaves one less to unwind.
#[inline(always)]
pub fn start_here(payload: Box<Payload>, is_alert: bool, origin: Origin) -> ! {
    // Nothing is left to clean up if this aborts.
    let payload = NonNull::from(Box::leak(payload));
    let packet = Packet::allocate();
    // SAFETY: The packet is new, and the payload is from a box.
    unsafe {
        (*packet).is_alert = is_alert;
        launch(packet, payload, None, origin)
    }
}

/// Throws `value`, inside its packet if it fits.
#[inline(always)]
pub fn start_with<T: Any + Send>(value: T, origin: Origin) -> ! {
    unsafe fn unpack<T: Any + Send>(value: NonNull<Payload>) -> Box<Payload> {
        // SAFETY: The caller gives up the value, which is a `T`.
        heap::with_reserve(|| Box::new(unsafe { value.cast::<T>().read() }))
    }

    if size_of::<T>() > size_of::<Room>() || align_of::<T>() > align_of::<Room>() {
        start(heap::with_reserve(|| Box::new(value)), origin);
    }
    let packet = Packet::allocate();
    // SAFETY: The packet is new, and has room for the value.
    unsafe {
        let room = NonNull::new_unchecked(&raw mut (*packet).room).cast::<T>();
        room.write(value);
        (*packet).is_alert = TypeId::of::<T>() == TypeId::of::<Alert>();
        launch_in_place(packet, room, unpack::<T>, origin)
    }
}

/// # Safety
///
/// As for [`launch`].
#[inline(never)]
unsafe fn launch_in_place(
    packet: *mut Packet,
    payload: NonNull<Payload>,
    unpack: Unpack,
    origin: Origin,
) -> ! {
    // SAFETY: The contract is the same.
    unsafe { launch(packet, payload, Some(unpack), origin) }
}

/// # Safety
///
/// `packet` must be new but for `is_alert`, and the other arguments what its fields call for.
#[inline(always)]
unsafe fn launch(
    packet: *mut Packet,
    payload: NonNull<Payload>,
    unpack: Option<Unpack>,
    origin: Origin,
) -> ! {
    // SAFETY: The packet is ours, and ours again if the search fails. No field has a destructor.
    unsafe {
        ((*packet).payload, (*packet).unpack, (*packet).origin) = (payload, unpack, origin);
        #[cfg(feature = "cxx")]
        {
            (*packet).cxx_uncaught = abi::globals().uncaught.get();
        }
        let exception = packet.cast::<UnwindException>();
        (*exception).exception_class = CLASS;
        (*exception).exception_cleanup = Some(destroy);
        IN_FLIGHT.set(IN_FLIGHT.get().wrapping_add(1));
        uncaught(exception, _Unwind_RaiseException(exception))
    }
}

/// An exception of any language that has been stopped, but not looked into. Dropping destroys it.
pub struct Caught(NonNull<UnwindException>);

/// Runs `body`, and stops any exception that leaves it.
#[inline]
pub fn intercept<R, F: FnOnce() -> R>(body: F) -> Result<R, Caught> {
    struct Call<F, R> {
        body: MaybeUninit<F>,
        result: MaybeUninit<R>,
        exception: *mut u8,
    }

    #[inline]
    fn enter<R, F: FnOnce() -> R>(call: *mut u8) {
        // SAFETY: The intrinsic passes on the `Call` below, once, and its body is still there.
        unsafe {
            let call = &mut *call.cast::<Call<F, R>>();
            call.result.write(call.body.assume_init_read()());
        }
    }

    #[inline]
    fn land<R, F>(call: *mut u8, exception: *mut u8) {
        // SAFETY: The intrinsic passes on the `Call` below.
        unsafe { (*call.cast::<Call<F, R>>()).exception = exception };
    }

    let mut call = Call::<F, R> {
        body: MaybeUninit::new(body),
        result: MaybeUninit::uninit(),
        exception: ptr::null_mut(),
    };
    // SAFETY: Both functions take a `Call`, and `land` cannot unwind. Zero means that `enter`
    // returned, having written the result; anything else that `land` was given an exception.
    unsafe {
        match core::intrinsics::catch_unwind(enter::<R, F>, (&raw mut call).cast(), land::<R, F>) {
            0 => Ok(call.result.assume_init()),
            _ => Err(Caught::new(call.exception.cast())),
        }
    }
}

/// The packet around `exception`, if this runtime has thrown it.
///
/// # Safety
///
/// `exception` must stay alive for `'a`.
#[inline]
unsafe fn packet<'a>(exception: *mut UnwindException) -> Option<&'a Packet> {
    // SAFETY: Every exception starts with the header, and the canary vouches for the rest.
    unsafe {
        let canary = (*exception).exception_cleanup;
        (canary.map_or(ptr::null(), |it| it as *const ()) == destroy as *const ())
            .then(|| &*exception.cast())
    }
}

impl Caught {
    /// Not inlined with C++, or the function that catches would save a register for this on entry.
    ///
    /// # Safety
    ///
    /// `exception` must have just been caught.
    #[cfg_attr(feature = "cxx", inline(never))]
    #[cfg_attr(not(feature = "cxx"), inline)]
    pub(super) unsafe fn new(exception: *mut UnwindException) -> Self {
        // SAFETY: The caller owns the exception.
        unsafe {
            // libsupc++ counts an exception of ours that `catch (...)` rethrows, and never uncounts it.
            #[cfg(feature = "cxx")]
            if let Some(packet) = packet(exception) {
                abi::globals().uncaught.set(packet.cxx_uncaught);
            }
            // Hidden, or the optimiser would see that the argument comes back, and keep it instead.
            Self(NonNull::new_unchecked(core::hint::black_box(exception)))
        }
    }

    /// Whether this is a Rust exception that carries a `T`.
    #[inline]
    pub fn is<T: Any>(&self) -> bool {
        // SAFETY: `self` owns the exception.
        unsafe { packet(self.0.as_ptr()) }.is_some_and(|packet| packet.payload().is::<T>())
    }

    /// Like `is::<Alert>()`, but without asking the payload.
    #[inline]
    pub fn is_alert(&self) -> bool {
        // SAFETY: `self` owns the exception.
        unsafe { packet(self.0.as_ptr()) }.is_some_and(|packet| packet.is_alert)
    }

    /// The value, if this is a Rust exception that carries a `T`.
    #[inline]
    pub fn take<T: Any>(self) -> Result<T, Self> {
        if !self.is::<T>() {
            return Err(self);
        }
        // SAFETY: It is a packet in flight, which `self` gives up, and its payload is a `T`.
        Ok(unsafe { Thrown::land(self.into_raw()).into_value() })
    }

    /// What `catch_unwind` returns: a Rust exception's payload, or a stand-in for any other.
    #[inline]
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        // SAFETY: `self` owns the exception.
        if unsafe { packet(self.0.as_ptr()) }.is_none() {
            return Box::new(super::exception::ForeignException);
        }
        // SAFETY: It is a packet in flight, which `self` gives up.
        unsafe { Thrown::land(self.into_raw()) }.into_payload()
    }

    /// Catches the exception as C++ would, if it is C++'s.
    #[cfg(feature = "cxx")]
    pub fn into_cxx(self) -> Result<abi::Pointer, Self> {
        // SAFETY: `self` owns the exception, and is forgotten if that passes on.
        let Some(exception) = (unsafe { abi::InFlight::new(self.0) }) else {
            return Err(self);
        };
        core::mem::forget(self);
        Ok(exception.catch())
    }

    /// Ends the run as C++ does when nothing catches an exception, if it is C++'s.
    #[cfg(feature = "cxx")]
    pub fn terminate_if_cxx(self) -> Self {
        // SAFETY: `self` owns the exception, and is never dropped if that passes on.
        match unsafe { abi::InFlight::new(self.0) } {
            Some(exception) => exception.terminate(),
            None => self,
        }
    }

    /// Sends the exception on its way again.
    #[inline(never)]
    pub fn rethrow(self) -> ! {
        let exception = self.into_raw();
        // SAFETY: The exception is ours to throw, and ours again if the search fails.
        unsafe { uncaught(exception, _Unwind_Resume_or_Rethrow(exception)) }
    }

    #[inline]
    fn into_raw(self) -> *mut UnwindException {
        ManuallyDrop::new(self).0.as_ptr()
    }
}

/// What kind of exception it is, for a report.
impl fmt::Display for Caught {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: `self` owns the exception.
        let Some(packet) = (unsafe { packet(self.0.as_ptr()) }) else {
            return f.write_str("exception of another language");
        };
        match (
            packet.origin,
            crate::unwind::panic::message(packet.payload()),
        ) {
            (Some((name, place)), _) => write!(f, "exception of type {name}, thrown at {place}"),
            (None, Some(message)) => write!(f, "panic: {message}"),
            (None, None) => f.write_str("panic"),
        }
    }
}

impl Drop for Caught {
    fn drop(&mut self) {
        // C++ counts its exceptions in flight, and may have a handler active for this one.
        #[cfg(feature = "cxx")]
        // SAFETY: `self` owns the exception.
        if let Some(exception) = unsafe { abi::InFlight::new(self.0) } {
            return drop(exception.catch());
        }
        // SAFETY: `self` owns the exception.
        unsafe { _Unwind_DeleteException(self.0.as_ptr()) };
    }
}

/// Reports an exception that has no handler while its stack is intact, then unwinds that stack.
///
/// # Safety
///
/// The caller must own `exception`, for which the unwinder has returned `reason`.
#[cold]
unsafe fn uncaught(exception: *mut UnwindException, reason: UnwindReasonCode) -> ! {
    // Exceptions of other languages arrive here when `catch` or `finally` passes them on.
    #[cfg(feature = "cxx")]
    // SAFETY: The caller owns the exception.
    if let Some(exception) = unsafe { abi::InFlight::new(NonNull::new_unchecked(exception)) } {
        exception.terminate();
    }
    if reason != UnwindReasonCode::END_OF_STACK {
        end::abort(format_args!(
            "an exception met a frame that it cannot unwind"
        ));
    }
    // SAFETY: The caller owns the exception.
    let Some(packet) = (unsafe { packet(exception) }) else {
        end::abort(format_args!("uncaught exception of another language"));
    };
    end::announce();
    match packet.origin {
        Some((name, place)) => println!(
            "uncaught exception of type {name}, thrown at {}",
            Place(place)
        ),
        None => println!("uncaught panic"),
    }
    crate::print!("{}", Backtrace::capture());
    // SAFETY: The exception is ours to throw, and the function fits the ABI.
    unsafe { _Unwind_ForcedUnwind(exception, exit_at_the_end, ptr::null_mut()) };
    end::exit(end::PANICKED)
}

extern "C" fn exit_at_the_end(
    _version: c_int,
    _actions: UnwindAction,
    _class: u64,
    _exception: *mut UnwindException,
    context: &mut UnwindContext<'_>,
    _argument: *mut c_void,
) -> UnwindReasonCode {
    // The `unwinding` crate flags every frame as the last, so the address decides.
    if _Unwind_GetIP(context) == 0 {
        end::exit(end::PANICKED);
    }
    UnwindReasonCode::NO_REASON
}
