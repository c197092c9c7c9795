//! Whether an object of C++ is of a class, by the records that the Itanium C++ ABI lays down.

use core::{ptr, slice};

use super::runtime;

/// `std::type_info`, and what follows it for a class with bases.
#[repr(C)]
pub struct Class {
    vtable: usize,
    name: *const u8,
}

#[repr(C)]
struct Base {
    class: &'static Class,
    /// Its offset, above eight bits of flags.
    place: isize,
}

const IS_VIRTUAL: isize = 1;

unsafe extern "C" {
    #[linkage = "extern_weak"]
    #[link_name = "_ZTVN10__cxxabiv120__si_class_type_infoE"]
    safe static WITH_ONE_BASE: *const [usize; 2];
    #[linkage = "extern_weak"]
    #[link_name = "_ZTVN10__cxxabiv121__vmi_class_type_infoE"]
    safe static WITH_BASES: *const [usize; 2];
}

/// Whether there is an object of `class` at `address`.
///
/// # Safety
///
/// The word at `address` must be mapped, and `class` must be a compiler's record.
pub unsafe fn is_at(address: usize, class: *const Class) -> bool {
    // SAFETY: The caller's promise. The other words are read only if they lie in the image.
    unsafe {
        let word = |at| ptr::with_exposed_provenance::<usize>(at).read_unaligned();
        let (vtable, image) = (word(address), runtime::image());
        if !(image.start + 16..image.end).contains(&vtable) {
            return false;
        }
        match (word(vtable - 16) as isize, word(vtable - 8)) {
            // It was compiled without RTTI.
            (_, 0) => true,
            (to_top, whole) => {
                image.contains(&whole) && holds(ptr::with_exposed_provenance(whole), -to_top, class)
            }
        }
    }
}

/// Whether an object of `whole` has one of `part` at `offset`.
///
/// A class with a virtual base always passes. That base may share its vtable pointer with another
/// class, and a constructor or destructor sets the pointer as if that class were not there.
///
/// # Safety
///
/// Both must be a compiler's records.
unsafe fn holds(whole: *const Class, offset: isize, part: *const Class) -> bool {
    let is_kind = |vtable: *const [usize; 2]| vtable.wrapping_add(1).addr();
    // SAFETY: The caller's promise. A record's vtable tells what follows it.
    unsafe {
        let rest = whole.add(1);
        if whole == part || (*whole).name == (*part).name {
            offset == 0
        } else if (*whole).vtable == is_kind(WITH_ONE_BASE) {
            holds(rest.cast::<*const Class>().read(), offset, part)
        } else if (*whole).vtable == is_kind(WITH_BASES) {
            let [_flags, count] = rest.cast::<[u32; 2]>().read();
            let bases = slice::from_raw_parts(rest.byte_add(8).cast::<Base>(), count as usize);
            bases.iter().any(|base| {
                base.place & IS_VIRTUAL != 0 || holds(base.class, offset - (base.place >> 8), part)
            })
        } else {
            false
        }
    }
}
