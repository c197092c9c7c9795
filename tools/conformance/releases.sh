#!/usr/bin/env bash
# Each supported release of Rust passes the self-test, and `landingpad test` with and without std.
# With arguments, it tries only those releases.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh
# shellcheck source=tools/conformance/support/rust.sh
source tools/conformance/support/rust.sh

read -ra RELEASES < <(grep '^pub const SUPPORTED' tools/cli/src/build/rustc/release.rs | grep -o '1\.[0-9]*' | xargs)
(($# == 0)) || RELEASES=("$@")
export RUSTUP_AUTO_INSTALL=0
USUAL_PATH=${LANDINGPAD%/*}:$PATH

# Prints the folder of Rust $1: rustup's if it has that with rust-src, or else a copy of conda-forge's.
toolchain() {
    local root
    if ! root=$(RUSTUP_TOOLCHAIN=$1 rustc --print sysroot 2>/dev/null) || [[ ! -d $root/lib/rustlib/src ]]; then
        root=$WORK/rust-$1
        command -v micromamba >/dev/null || die "run: rustup toolchain install $1 --component rust-src"
        [[ -d $root/lib/rustlib/src ]] ||
            micromamba create --yes --quiet --no-deps --prefix "$root" --channel conda-forge \
                "rust=$1" "rust-src=$1" "rust-std-$(rustc --print host-tuple)=$1" >&2 || exit
    fi
    echo "$root"
}

# Runs a command into the log for $1. All its tests must pass, and they must have been built by $release.
passes() {
    local log=$WORK/$release.${1// /-}
    "${@:2}" >"$log" 2>"$log.errors" </dev/null || die "$1 fails on $release: $(tail -n 30 "$log" "$log.errors")"
    grep -q '^test result: ok. [1-9]' "$log" || die "no test of $1 ran on $release"
    ! grep -E 'using Rust|trying Rust|^warning: `landingpad' "$log.errors" || die "$release is not taken as it is"
    echo "$SUITE: Rust $release: $1: $(counts "$log")"
}

# Fails unless the ELF $1 was compiled by $release.
is_its_work() { grep -qaF "rustc version $release " "$1" || die "$1 was not built by Rust $release"; }

crate=$(fetch scopeguard 1.2.0)
for release in "${RELEASES[@]/%/.0}"; do
    RUSTUP_TOOLCHAIN=$(PATH=$USUAL_PATH toolchain "$release")
    PATH=$RUSTUP_TOOLCHAIN/bin:$USUAL_PATH CARGO_TARGET_DIR=$WORK/target-$release

    "$LANDINGPAD" build --selftest -o "$WORK/selftest" >&2
    is_its_work "$WORK/selftest.elf"
    passes "the self-test" "$LANDINGPAD" run "$WORK/selftest" --timeout 600

    cd "$crate"
    passes "scopeguard with std" "$LANDINGPAD" test --coverage "$WORK/std.info"
    is_its_work "$(sed -n 's/^ *Running .*(\(.*\))$/\1/p' "$WORK/$release.scopeguard-with-std.errors")"

    cd "$WORK"
    rm -rf bare
    "$LANDINGPAD" new bare >&2
    cd bare
    grep -qF "\"$release\"" rust-toolchain.toml || die "a new crate does not ask for Rust $release"
    passes "a new crate without std" "$LANDINGPAD" test --coverage "$WORK/bare.info"
    for report in std bare; do
        grep -q '^DA:.*,[1-9]' "$WORK/$report.info" || die "no line in $report.info ran on $release"
    done
done
