//! A stream's position.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;

use landingpad_files::Result;
use landingpad_files::errno::EINVAL;
use landingpad_files::linux::{self, SEEK_CUR, SEEK_END, SEEK_SET};

use super::{END_SEEN, File, clearerr, code};
use crate::exports::console::PENDING;
use crate::exports::route::{arguments, finish, to_descriptor};

impl File {
    /// Moves a standard stream, whose descriptor may have been replaced by a file's.
    fn seek_standard(&self, offset: i64, whence: u32) -> Result<u64> {
        let number = self.standard().unwrap_or(0);
        let ahead = if number == 0 && whence == SEEK_CUR {
            PENDING.with(|it| it.len())
        } else {
            0
        };
        let all = arguments([
            number,
            (offset as usize).wrapping_sub(ahead),
            whence as usize,
        ]);
        // SAFETY: It takes no pointer.
        let position = unsafe { to_descriptor(linux::__NR_lseek, &all) }?;
        if number == 0 {
            PENDING.with(|pending| pending.clear());
        }
        Ok(position as u64)
    }

    fn seek(&self, offset: i64, whence: u32) -> Result<()> {
        if whence > SEEK_END {
            return Err(EINVAL);
        }
        (self.with_stream(|it| it.seek(offset, whence)))
            .unwrap_or_else(|| self.seek_standard(offset, whence))?;
        self.flags.fetch_and(!END_SEEN, Relaxed);
        Ok(())
    }

    fn tell(&self) -> Result<u64> {
        (self.with_stream(|it| it.tell())).unwrap_or_else(|| self.seek_standard(0, SEEK_CUR))
    }
}

forward! {
    fn fseek | fseeko | fseeko64(file: &File, offset: i64, whence: u32) -> c_int = code(file.seek(offset, whence));
    fn ftell | ftello | ftello64(file: &File) -> isize = finish(file.tell().map(|it| it as usize));
    fn rewind(file: &File) = { fseek(file, 0, SEEK_SET); clearerr(file) };
    // An `fpos_t` is an offset, and the state of a conversion.
    fn fgetpos | fgetpos64(file: &File, to: *mut [u64; 2]) -> c_int = code(file.tell().map(|it| to.write([it, 0])));
    fn fsetpos | fsetpos64(file: &File, position: &i64) -> c_int = fseek(file, *position, SEEK_SET);
}
