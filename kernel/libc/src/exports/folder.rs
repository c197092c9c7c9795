//! `<dirent.h>` and `<ftw.h>`.

use alloc::vec::Vec;
use core::ffi::{CStr, c_int};
use core::{mem, ptr};

use landingpad_files::Result;
use landingpad_files::errno::{EACCES, ENOENT, ENOMEM, ENOSYS, ENOTDIR};
use landingpad_files::linux::{self, O_CLOEXEC, O_DIRECTORY, S_IFDIR, S_IFLNK, S_IFMT, SEEK_SET};

use super::descriptor::{close, lseek};
use super::errno::fail;
use super::malloc::{calloc, free, malloc};
use super::path::{lstat, stat};
use super::route::{HERE, arguments, finish, to_descriptor, to_path};
use super::text::Text;

/// `struct dirent`, which ends with its name.
#[repr(C)]
struct Entry {
    inode: u64,
    next: usize,
    len: u16,
    kind: u8,
    name: [u8; 0],
}

/// `DIR`. It starts as zeros.
#[repr(C)]
struct Folder {
    descriptor: usize,
    /// What `telldir` says.
    position: usize,
    /// The entries that have been fetched and not yet read lie between these.
    start: usize,
    end: usize,
    /// Programs may copy a whole `struct dirent`, so the last 280 bytes are left free.
    entries: [u64; 512],
}

impl Entry {
    /// # Safety
    ///
    /// `entry` must be whole.
    unsafe fn name<'a>(entry: *const Self) -> &'a CStr {
        // SAFETY: The caller's promise.
        unsafe { CStr::from_ptr((&raw const (*entry).name).cast()) }
    }
}

impl Folder {
    fn new(descriptor: usize) -> Result<&'static mut Self> {
        // SAFETY: The block is null or new, and zeros make a folder.
        let folder =
            unsafe { calloc(1, size_of::<Self>()).cast::<Self>().as_mut() }.ok_or(ENOMEM)?;
        folder.descriptor = descriptor;
        Ok(folder)
    }

    /// # Safety
    ///
    /// `path` must be a string.
    unsafe fn open(path: usize) -> Result<&'static mut Self> {
        // SAFETY: The caller's promise, and the descriptor is ours to close.
        unsafe {
            let descriptor = to_path(
                linux::__NR_openat,
                &arguments([HERE, path, (O_DIRECTORY | O_CLOEXEC) as usize]),
            )?;
            Self::new(descriptor).inspect_err(|_| _ = close(descriptor))
        }
    }

    fn next(&mut self) -> Result<Option<*mut Entry>> {
        let entries = self.entries.as_mut_ptr();
        if self.start == self.end {
            let all = arguments([
                self.descriptor,
                entries.expose_provenance(),
                size_of_val(&self.entries) - 280,
            ]);
            // SAFETY: There is that much room.
            self.end = match unsafe { to_descriptor(linux::__NR_getdents64, &all) } {
                // The folder has been removed.
                Err(ENOENT) => 0,
                other => other?,
            };
            self.start = 0;
        }
        Ok((self.start < self.end).then(|| {
            let entry = entries.wrapping_byte_add(self.start).cast::<Entry>();
            // SAFETY: An entry starts there.
            (self.start, self.position) =
                unsafe { (self.start + usize::from((*entry).len), (*entry).next) };
            entry
        }))
    }

    fn seek(&mut self, position: usize) {
        (self.position, self.start, self.end) = (position, 0, 0);
        // SAFETY: It takes no pointer.
        unsafe { lseek(self.descriptor, position, SEEK_SET as usize) };
    }

    /// Gives `visit` each entry of the folder at `path`.
    ///
    /// # Safety
    ///
    /// `path` must be a string.
    unsafe fn each(path: usize, visit: &mut dyn FnMut(*mut Entry) -> Result<()>) -> Result<()> {
        // SAFETY: The caller's promise.
        let folder = unsafe { Self::open(path) }?;
        let result =
            core::iter::from_fn(|| folder.next().transpose()).try_for_each(|entry| visit(entry?));
        // SAFETY: It is not used again.
        unsafe { closedir(folder) };
        result
    }
}

/// The names in the folder at `path`, which ends in a terminator.
pub fn names_in(path: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (path, mut names) = (
        CStr::from_bytes_until_nul(path).or(Err(ENOENT))?,
        Vec::new(),
    );
    // SAFETY: The path is a string, and each name is copied while its entry lasts.
    unsafe {
        Folder::each(path.as_ptr().expose_provenance(), &mut |entry| {
            names.push(Entry::name(entry).to_bytes().to_vec());
            Ok(())
        })
    }?;
    Ok(names)
}

fn or_null<T>(result: Result<Option<T>>) -> Option<T> {
    result.unwrap_or_else(|error| fail(error as c_int, None))
}

#[export]
unsafe extern "C-unwind" fn fdopendir(descriptor: usize) -> Option<&'static mut Folder> {
    // SAFETY: It has only numbers.
    let mut status = unsafe { mem::zeroed::<linux::stat>() };
    // SAFETY: That is what the call takes.
    let found = unsafe {
        super::descriptor::to_any(
            linux::__NR_fstat,
            &arguments([descriptor, (&raw mut status).expose_provenance()]),
        )
    };
    or_null(found.and_then(|_| match status.st_mode & S_IFMT {
        S_IFDIR => Folder::new(descriptor).map(Some),
        _ => Err(ENOTDIR),
    }))
}

type Filter = extern "C-unwind" fn(*mut Entry) -> c_int;
type Order = extern "C-unwind" fn(*const u8, *const u8) -> c_int;

/// # Safety
///
/// `path` must be a string.
unsafe fn scan(
    path: usize,
    list: &mut *mut *mut u8,
    filter: Option<Filter>,
    order: Option<Order>,
) -> Result<usize> {
    let mut copies = Vec::new();
    // SAFETY: Each entry is as long as it says, and each block as long as what is copied into it.
    unsafe {
        let result = Folder::each(path, &mut |entry| {
            if filter.is_none_or(|filter| filter(entry) != 0) {
                let copy = ptr::NonNull::new(malloc((*entry).len.into()))
                    .ok_or(ENOMEM)?
                    .as_ptr();
                copy.copy_from(entry.cast(), (*entry).len.into());
                copies.push(copy);
            }
            Ok(())
        });
        let array =
            result.and_then(|()| ptr::NonNull::new(malloc(size_of_val(&*copies))).ok_or(ENOMEM));
        *list = array
            .inspect_err(|_| copies.iter().for_each(|&copy| free(copy)))?
            .as_ptr()
            .cast();
        list.copy_from(copies.as_ptr(), copies.len());
        order.inspect(|&order| {
            super::stdlib::qsort(list.cast(), copies.len(), size_of::<usize>(), order)
        });
    }
    Ok(copies.len())
}

/// The function of `nftw`, or of `ftw`, which ignores the last argument.
type Visitor = extern "C-unwind" fn(*const u8, &linux::stat, c_int, &[c_int; 2]) -> c_int;

// The flags of `nftw`.
const PHYSICAL: c_int = 1;
const SAME_MOUNT: c_int = 2;
const DEPTH_FIRST: c_int = 8;

/// Visits what is at `path`, which has no terminator, and all that is in it. `seen` has the folders so far.
fn walk(
    path: &mut Vec<u8>,
    level: c_int,
    flags: c_int,
    visit: Visitor,
    seen: &mut Vec<u64>,
) -> c_int {
    let [
        file,
        folder,
        unreadable,
        unknown,
        link,
        folder_afterwards,
        dangling,
    ] = [0, 1, 2, 3, 4, 5, 6];
    let (len, base) = (
        path.len(),
        path.iter()
            .rposition(|&byte| byte == b'/')
            .map_or(0, |it| it + 1),
    );
    path.push(0);
    // SAFETY: The path has a terminator, and the status only numbers.
    let (status, kind, names) = unsafe {
        let (mut status, mut names) = (mem::zeroed::<linux::stat>(), Vec::new());
        let (at, to) = (
            path.as_ptr().expose_provenance(),
            (&raw mut status).expose_provenance(),
        );
        let kind = match if flags & PHYSICAL == 0 {
            stat(at, to)
        } else {
            lstat(at, to)
        } {
            -1 if lstat(at, to) == 0 => dangling,
            -1 if level == 0 => return -1,
            -1 => unknown,
            _ if status.st_mode & S_IFMT == S_IFLNK => link,
            _ if status.st_mode & S_IFMT != S_IFDIR => file,
            _ if seen.contains(&status.st_ino) => return 0,
            _ => match names_in(path).map(|all| names = all) {
                Ok(()) => folder,
                Err(EACCES) => unreadable,
                Err(error) => return fail(error as c_int, -1),
            },
        };
        (status, kind, names)
    };
    let report = |path: &[u8], kind| visit(path.as_ptr(), &status, kind, &[base as c_int, level]);
    let is_deferred = kind == folder && flags & DEPTH_FIRST != 0;
    let mut result = if is_deferred { 0 } else { report(path, kind) };
    seen.extend((kind == folder).then_some(status.st_ino));
    for name in names
        .iter()
        .filter(|name| !matches!(&name[..], b"." | b".."))
    {
        if result != 0 {
            return result;
        }
        path.truncate(len);
        path.extend(
            (!path.ends_with(b"/"))
                .then_some(&b'/')
                .into_iter()
                .chain(name),
        );
        result = walk(path, level + 1, flags, visit, seen);
    }
    path.truncate(len);
    path.push(0);
    if is_deferred && result == 0 {
        report(path, folder_afterwards)
    } else {
        result
    }
}

forward! {
    fn opendir(path: usize) -> Option<&'static mut Folder> = or_null(Folder::open(path).map(Some));
    fn closedir(folder: *mut Folder) -> isize = { let descriptor = (*folder).descriptor; free(folder.cast()); close(descriptor) };
    fn readdir | readdir64(folder: &mut Folder) -> *mut Entry = or_null(folder.next()).unwrap_or_default();
    fn readdir_r | readdir64_r(folder: &mut Folder, copy: *mut u8, result: &mut *mut u8) -> c_int = match folder.next() {
        Ok(entry) => {
            *result = entry.map_or(ptr::null_mut(), |entry| { copy.copy_from(entry.cast(), (*entry).len.into()); copy });
            0
        }
        Err(error) => error as c_int,
    };
    fn dirfd(folder: &Folder) -> c_int = folder.descriptor as c_int;
    fn rewinddir(folder: &mut Folder) = folder.seek(0);
    fn seekdir(folder: &mut Folder, position: usize) = folder.seek(position);
    fn telldir(folder: &Folder) -> usize = folder.position;
    fn scandir | scandir64(path: usize, list: &mut *mut *mut u8, filter: Option<Filter>, order: Option<Order>) -> isize =
        finish(scan(path, list, filter, order));
    fn alphasort | alphasort64(a: &*const Entry, b: &*const Entry) -> c_int = Entry::name(*a).cmp(Entry::name(*b)) as c_int;
    fn nftw | nftw64(path: Text<'_>, visit: Visitor, _descriptors: c_int, flags: c_int) -> c_int =
        match flags & !(PHYSICAL | SAME_MOUNT | DEPTH_FIRST) {
            0 => walk(&mut path.all().into(), 0, flags, visit, &mut Vec::new()),
            _ => fail(ENOSYS as c_int, -1),
        };
    fn ftw | ftw64(path: Text<'_>, visit: Visitor) -> c_int = nftw(path, visit, 0, 0);
}
