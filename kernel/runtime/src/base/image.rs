//! The running image, as the linker script laid it out.

use core::ops::Range;
use core::slice;

use landingpad_linker::{BUILD_ID, HEADER_SIZE};
use landingpad_platform::{Mapping, Region};

/// A constructor or a destructor.
pub type Routine = extern "C-unwind" fn();

unsafe extern "C" {
    static _start: [u8; HEADER_SIZE];
    static __etext: u8;
    static __data_start: u8;
    static __rodata_start: u8;
    static __init_array_start: Routine;
    static __screen_end: Routine;
    static __init_array_end: Routine;
    static __fini_array_start: Routine;
    static __fini_array_end: Routine;
    static __bss_start: u8;
    static __bss_end: u8;
    static __noinit_end: u8;
    static __fault_stack_bottom: u8;
    static __page_tables_start: u8;
    static __page_tables_end: u8;
    static __stack_bottom: u8;
    static __stack_top: u8;
    static __image_end: u8;
}

/// The addresses between two of the script's symbols.
macro_rules! between {
    ($start:ident, $end:ident) => {
        (&raw const $start).expose_provenance()..(&raw const $end).expose_provenance()
    };
}

fn region(range: Range<usize>) -> Region {
    Region::between(range.start as u64, range.end as u64)
}

/// The address of a weak symbol, which is null if nothing defines it.
///
/// The read is volatile, or RISC-V's code would work the address out from the program counter, which
/// makes an absent symbol the image's start.
#[cfg(any(feature = "cxx", heap_checks))]
#[inline(always)]
pub fn weak<T: Copy>(symbol: &'static T) -> T {
    // SAFETY: It is a reference.
    unsafe { core::ptr::read_volatile(symbol) }
}

/// A byte that the host finds by the signature before it, and sets in the Image. It is zero until then.
#[repr(C)]
pub struct Switch<const N: usize>([u8; N], u8);

impl<const N: usize> Switch<N> {
    pub const fn new(signature: [u8; N]) -> Self {
        Self(signature, 0)
    }

    pub fn get(&self) -> u8 {
        // SAFETY: It is a reference's byte. The read is volatile, since the compiler knows it as zero.
        unsafe { (&raw const core::hint::black_box(self).1).read_volatile() }
    }
}

/// The first bytes of the image.
pub fn header() -> &'static [u8; HEADER_SIZE] {
    // SAFETY: The script puts this many bytes there, and they are never written.
    unsafe { &_start }
}

/// The id that the linker gave this build, to be shown in hexadecimal.
pub fn build_id() -> u64 {
    header()[BUILD_ID]
        .iter()
        .fold(0, |id, &byte| id << 8 | u64::from(byte))
}

/// The code. The image starts with it.
#[inline]
pub fn code() -> Range<usize> {
    between!(_start, __etext)
}

/// All memory that the image occupies.
pub fn extent() -> Region {
    region(between!(_start, __image_end))
}

/// What to map, and as what. The gaps are the stacks' guards.
pub fn segments() -> [(Region, Mapping); 6] {
    [
        (region(between!(_start, __data_start)), Mapping::Code),
        (
            region(between!(__data_start, __rodata_start)),
            Mapping::Data,
        ),
        (
            region(between!(__rodata_start, __bss_start)),
            Mapping::ReadOnly,
        ),
        (region(between!(__bss_start, __noinit_end)), Mapping::Data),
        (
            region(between!(__fault_stack_bottom, __page_tables_end)),
            Mapping::Data,
        ),
        (region(between!(__stack_bottom, __stack_top)), Mapping::Data),
    ]
}

/// The memory that the boot does not clear, for what is to outlast a reset.
pub fn noinit() -> Range<usize> {
    between!(__bss_end, __noinit_end)
}

/// The size of the main stack.
pub fn stack_size() -> usize {
    (between!(__stack_bottom, __stack_top)).len()
}

/// The pages set aside for page tables.
pub fn page_tables() -> Range<usize> {
    between!(__page_tables_start, __page_tables_end)
}

/// The lowest address that is written before the MMU is on. The page tables are the highest.
pub fn first_written() -> usize {
    (&raw const __data_start).expose_provenance()
}

/// The constructors, in the order to run them.
pub fn constructors() -> &'static [Routine] {
    routines(between!(__init_array_start, __init_array_end))
}

/// Whether the link has asked for the screen, whose constructor is then the first.
pub fn has_screen() -> bool {
    let array = between!(__init_array_start, __screen_end);
    // The compiler takes two symbols to lie apart.
    core::hint::black_box(array.start) != array.end
}

/// The destructors, in the reverse of the order to run them.
pub fn destructors() -> &'static [Routine] {
    routines(between!(__fini_array_start, __fini_array_end))
}

fn routines(array: Range<usize>) -> &'static [Routine] {
    let first = core::ptr::with_exposed_provenance(array.start);
    // SAFETY: The script gathers nothing but function pointers there, aligned and read-only.
    unsafe { slice::from_raw_parts(first, array.len() / size_of::<Routine>()) }
}
