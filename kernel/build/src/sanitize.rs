//! Which sanitizers are wanted, and the flags that they need of GCC and Clang.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::str::FromStr;
use std::{env, fmt, ops};

use crate::compiler::Compiler;

/// The variable that names them, as `--sanitize` does.
pub const VARIABLE: &str = "LANDINGPAD_SANITIZE";

/// A choice of sanitizers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sanitizers {
    /// That of accesses to memory.
    pub address: bool,
    /// That of undefined behaviour, or some of its checks.
    pub undefined: bool,
}

impl Sanitizers {
    /// Those that [`VARIABLE`] names.
    pub fn from_env() -> Result<Self, String> {
        let text = env::var_os(VARIABLE).unwrap_or_default();
        (text.to_string_lossy().parse()).map_err(|error| format!("bad {VARIABLE}: {error}"))
    }

    /// Those that a compiler's `flags` turn on.
    pub fn of_flags(flags: &[impl AsRef<OsStr>]) -> Self {
        let mut this = Self::default();
        for flag in flags.iter().filter_map(|flag| flag.as_ref().to_str()) {
            let (is_on, names) = match flag.split_once('=') {
                Some(("-fsanitize", names)) => (true, names),
                Some(("-fno-sanitize", names)) => (false, names),
                _ => continue,
            };
            for name in names.split(',') {
                match name {
                    "address" | "kernel-address" => this.address = is_on,
                    "all" if !is_on => this = Self::default(),
                    _ => this.undefined |= is_on,
                }
            }
        }
        this
    }

    /// Those that code must have been compiled with, to call `symbol`.
    pub fn of_symbol(symbol: &str) -> Self {
        Self {
            address: symbol.starts_with("__asan_"),
            undefined: symbol.starts_with("__ubsan_"),
        }
    }

    /// Whether there is any.
    pub fn any(self) -> bool {
        self.address || self.undefined
    }

    /// Adds these to the user's `flags`, which may still turn a check off. If the result has the
    /// address sanitizer, also adds what fits that to the runtime, whose headers are in `include`.
    pub fn add_to<F>(self, flags: &mut Vec<F>, compiler: &Compiler, include: &Path)
    where
        F: AsRef<OsStr> + From<OsString>,
    {
        if self.any() {
            flags.insert(0, OsString::from(format!("-fsanitize={self}")).into());
        }
        if !Self::of_flags(flags).address {
            return;
        }
        let isa = compiler.isa;
        if compiler.target_flag.is_none() {
            let mut specs = OsString::from("-specs=");
            specs.push(include.join(format!("sanitize-{}.specs", isa.id)));
            return flags.push(specs.into());
        }
        let llvm = llvm_options(isa.tools.shadow_offset).into_iter();
        let words = llvm.flat_map(|option| ["-mllvm".into(), option]);
        let words = words.chain(FOR_BACKTRACES.map(String::from));
        flags.extend(words.map(|word| OsString::from(word).into()));
    }
}

/// The heap finds a block's callers by their frame pointers, and a tail call would hide one.
const FOR_BACKTRACES: [&str; 2] = ["-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"];

/// What LLVM needs, under Clang and Rust alike. Its mode for kernels leaves a program's own sections
/// as they are, and calls the plain `memcpy`, as GCC does.
pub fn llvm_options(shadow_offset: u64) -> [String; 2] {
    [
        "-asan-kernel".into(),
        format!("-asan-mapping-offset={shadow_offset:#x}"),
    ]
}

/// Those of `flags` that are about sanitizers. GCC's link-time optimisation needs them again.
pub fn flags_among<F: AsRef<OsStr>>(flags: &[F]) -> impl Iterator<Item = &OsStr> {
    let starts = ["-fsanitize", "-fno-sanitize", "-specs="].map(str::as_bytes);
    let is_one = move |flag: &&OsStr| {
        starts
            .iter()
            .any(|it| flag.as_encoded_bytes().starts_with(it))
    };
    flags.iter().map(AsRef::as_ref).filter(is_one)
}

impl ops::BitOr for Sanitizers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            address: self.address | other.address,
            undefined: self.undefined | other.undefined,
        }
    }
}

impl FromStr for Sanitizers {
    type Err = String;

    /// Reads a list with commas, or with CMake's semicolons. It may be empty.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut this = Self::default();
        for name in text.split([',', ';']).map(str::trim) {
            match name {
                "address" => this.address = true,
                "undefined" => this.undefined = true,
                "" => {}
                _ => {
                    return Err(format!(
                        "there is no sanitizer `{name}`, only `address` and `undefined`"
                    ));
                }
            }
        }
        Ok(this)
    }
}

impl fmt::Display for Sanitizers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            self.address.then_some("address"),
            self.undefined.then_some("undefined"),
        ];
        f.write_str(&names.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_in_any_order_and_an_unknown_name_is_refused() {
        let read = |text: &str| text.parse::<Sanitizers>().map(|it| it.to_string());
        assert_eq!(read("undefined; address").unwrap(), "address,undefined");
        assert_eq!(read("").unwrap(), "");
        assert!(read("address,thread").unwrap_err().contains("`thread`"));
    }

    #[test]
    fn the_last_of_a_compilers_flags_decides() {
        let of =
            |line: &str| Sanitizers::of_flags(&line.split(' ').collect::<Vec<_>>()).to_string();
        assert_eq!(of("-O2 -fsanitize-recover=address"), "");
        assert_eq!(of("-fsanitize=address,shift"), "address,undefined");
        assert_eq!(
            of("-fsanitize=address,undefined -fno-sanitize=null,address"),
            "undefined"
        );
        assert_eq!(
            of("-fsanitize=null -fno-sanitize=all -fsanitize=address"),
            "address"
        );
    }

    #[test]
    fn gccs_specs_and_the_cmake_toolchain_file_have_the_same_shadow() {
        let specs = [
            include_str!("../../runtime/include/sanitize-aarch64.specs"),
            include_str!("../../runtime/include/sanitize-riscv64.specs"),
        ];
        let cmake = include_str!("../landingpad.cmake");
        for (isa, specs) in landingpad_isa::ALL.into_iter().zip(specs) {
            let offset = isa.tools.shadow_offset;
            assert!(specs.contains(&format!("-fasan-shadow-offset={offset:#x} ")));
            assert!(specs.contains(&FOR_BACKTRACES.join(" ")));
            assert!(cmake.contains(&format!("set(landingpad_shadow {offset:#x})")));
        }
    }
}
