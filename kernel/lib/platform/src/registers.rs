//! Registers that `tock-registers` describes, wherever they are: on a bus, or in a test's model.
//!
//! That crate's `register_structs!` lays a struct over memory, which leaves no room for a model, a
//! barrier at each access or a stride from the tree. So [`registers!`](crate::registers!) pairs each
//! offset with its fields, and [`RegisterFile::at`] gives the result that crate's methods.

use core::marker::PhantomData;

use tock_registers::RegisterLongName;
pub use tock_registers::fields::{Field, FieldValue};
pub use tock_registers::interfaces::{ReadWriteable, Readable, Writeable};
pub use tock_registers::{LocalRegisterCopy, register_bitfields};

/// Describes registers of 32 bits: each one's offset, its name, and any fields as
/// [`register_bitfields!`] takes them. The name is both a [`Register`] and the module of its fields.
#[macro_export]
macro_rules! registers {
    ($($(#[$doc:meta])* $offset:literal => $vis:vis $name:ident $([$($fields:tt)*])?,)*) => {
        $($crate::registers!(@one $(#[$doc])* $offset, $vis $name $([$($fields)*])?);)*
    };
    (@one $(#[$doc:meta])* $offset:literal, $vis:vis $name:ident) => {
        $(#[$doc])*
        $vis const $name: $crate::registers::Register = $crate::registers::Register::new($offset);
    };
    (@one $(#[$doc:meta])* $offset:literal, $vis:vis $name:ident $fields:tt) => {
        $(#[$doc])*
        $vis const $name: $crate::registers::Register<$name::Register> =
            $crate::registers::Register::new($offset);
        $crate::registers::register_bitfields![u32, #[allow(missing_docs)] $vis $name $fields];
    };
}

/// A register whose fields are those of `R`.
#[derive(Clone, Copy)]
pub struct Register<R = ()> {
    /// Its offset in words.
    pub(crate) number: u16,
    fields: PhantomData<R>,
}

impl<R> Register<R> {
    /// The register `offset` bytes from the first, and within 4 KiB of it.
    pub const fn new(offset: usize) -> Self {
        assert!(offset.is_multiple_of(4) && offset < 4096);
        Self {
            number: (offset / 4) as u16,
            fields: PhantomData,
        }
    }

    /// The register that lies `words` further on, in a row of the same kind.
    #[inline]
    pub const fn plus(self, words: u8) -> Self {
        Self {
            number: self.number + words as u16,
            fields: PhantomData,
        }
    }
}

/// A device's registers.
pub trait RegisterFile: Sized {
    /// Reads the register that is `number` words from the first.
    fn get(&self, number: u16) -> u32;

    /// Writes it.
    fn set(&self, number: u16, value: u32);

    /// One of the registers, which is [`Readable`] and [`Writeable`].
    fn at<R>(&self, register: Register<R>) -> At<'_, Self, R> {
        At(self, register)
    }
}

/// A register of one device.
pub struct At<'a, F, R>(&'a F, Register<R>);

impl<F: RegisterFile, R: RegisterLongName> At<'_, F, R> {
    /// As [`modify`](ReadWriteable::modify), but a register that is already right is not written.
    #[inline(always)]
    pub fn ensure(&self, fields: FieldValue<u32, R>) {
        /// Every image has all UARTs' drivers, which so share one copy.
        #[inline(never)]
        fn change(file: &impl RegisterFile, number: u16, mask: u32, value: u32) {
            let old = file.get(number);
            if old & mask != value {
                file.set(number, old & !mask | value);
            }
        }
        change(self.0, self.1.number, fields.mask(), fields.value);
    }
}

impl<F: RegisterFile, R: RegisterLongName> Readable for At<'_, F, R> {
    type T = u32;
    type R = R;

    fn get(&self) -> u32 {
        self.0.get(self.1.number)
    }
}

impl<F: RegisterFile, R: RegisterLongName> Writeable for At<'_, F, R> {
    type T = u32;
    type R = R;

    fn set(&self, value: u32) {
        self.0.set(self.1.number, value);
    }
}
