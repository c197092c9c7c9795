# What the suites of Rust's tests share. Source it after common.sh.
# shellcheck shell=bash
# Without debug information and incremental state, the builds take half the time and space.
export CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 CARGO_TERM_COLOR=never
export CARGO_TARGET_DIR=$WORK/target
# The crates lie outside the checkout, where another toolchain may be the default.
RUSTUP_TOOLCHAIN=$(rustc --print sysroot)
export RUSTUP_TOOLCHAIN
failed=''

# Has Cargo fetch the crate $1 of version $2, and prints the folder of a copy.
fetch() {
    local copy=$WORK/$1-$2 asker=$WORK/asker manifest
    if [[ ! -e $copy ]]; then
        mkdir -p "$asker"
        printf '[package]\nname = "asker"\nedition = "2024"\n[lib]\npath = "none.rs"\n[workspace]\n[dependencies]\n%s = "=%s"\n' \
            "$1" "$2" >"$asker/Cargo.toml"
        manifest=$(cargo metadata --quiet --format-version 1 --manifest-path "$asker/Cargo.toml" |
            grep -o "\"manifest_path\":\"[^\"]*/$1-$2/Cargo.toml" | cut -d'"' -f4) || exit
        cp -R "${manifest%/*}" "$copy"
    fi
    echo "$copy"
}

# Runs a command into the log $1. A failing test is no error here, but no result at all is.
logged() {
    "${@:2}" >"$1" 2>"$1.errors" </dev/null || true
    grep -q '^test result' "$1" || die "no tests ran: $(tail -n 30 "$1.errors")"
}

# Each test in the log $1 with its verdict, sorted.
verdicts() {
    sed -nE 's/^test (.+) \.\.\. (ok|FAILED|ignored).*/\2 \1/p' "$1" | sort
}

counts() {
    awk '/^test result/ { p += $4; f += $6; i += $8 } END { print p " passed, " f " failed, " i " ignored" }' "$1"
}

# Compares Linux's log $2 with our log $3, test by test. $1 names the run. Any further arguments
# are the tests that pass on Linux and must fail here.
compare() {
    echo "$SUITE: $1: $(counts "$3"); on Linux: $(counts "$2")"
    local expected test
    expected=$(verdicts "$2")
    for test in "${@:4}"; do
        grep -qxF "ok $test" <<<"$expected" || die "Linux does not pass $test"
        expected=$(grep -vxF "ok $test" <<<"$expected"; echo "FAILED $test")
    done
    diff <(sort <<<"$expected") <(verdicts "$3") || failed+=" $1,"
}

conclude() {
    [[ -z $failed ]] || die "the verdicts are not Linux's in:${failed%,} (the logs are in $WORK)"
}

# Starts an emulated board that holds the serial loader, at the far end of the pty $PORT.
# shellcheck disable=SC2034  # The suites use it.
start_loader_board() {
    "$LANDINGPAD" build --loader -o "$WORK/loader" >&2
    : >"$WORK/qemu.log"
    qemu-system-aarch64 -machine virt -cpu cortex-a72 -smp 4 -m 1G -nic none -display none \
        -monitor none -serial pty -kernel "$WORK/loader" >"$WORK/qemu.log" 2>&1 &
    qemu=$!
    trap 'kill $qemu' EXIT
    until PORT=$(grep -o '/dev/pts/[0-9]*' "$WORK/qemu.log"); do
        kill -0 $qemu || die "$(<"$WORK/qemu.log")"
        sleep 0.1
    done
}
