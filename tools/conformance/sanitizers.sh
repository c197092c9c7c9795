#!/usr/bin/env bash
# The sanitizers raise no false alarm, and cost no more than their limits. docs/guide/sanitizers.md has
# the figures. With arguments, it runs only those of its parts.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh
# shellcheck source=tools/conformance/support/rust.sh
source tools/conformance/support/rust.sh

BOTH=address,undefined
ROOT=$PWD

# Runs a command, which must pass, into the log named $1, and prints that log's last verdict.
passes() {
    "${@:2}" >"$WORK/$1.log" 2>&1 </dev/null || die "$1 fails: $(tail -n 60 "$WORK/$1.log")"
    echo "$SUITE: $1: $(grep '^test result' "$WORK/$1.log" | tail -n 1)"
}

selftest() {
    local board
    for board in virt rpi3 virt-riscv64; do
        passes "selftest-$board" "$LANDINGPAD" run --selftest --sanitize $BOTH --board $board --timeout 900
    done
}

exceptions() {
    LANDINGPAD_SANITIZE=$BOTH CARGO_TARGET_DIR=${LANDINGPAD%/debug/*} tools/conformance/gcc-exceptions.sh
}

# Prints the instructions and the free KiB of the suite `sqlite`, compiled as $1 with the further flags.
cost() {
    local sources object=$WORK/$1.o
    sources=$(fetch libsqlite3-sys 0.26.0)/sqlite3
    [[ -e $object ]] || "${CXX[@]}" -xc -O1 -w -DSQLITE_ENABLE_MATH_FUNCTIONS -DSQLITE_OMIT_LOAD_EXTENSION \
        "${@:2}" -c "$sources/sqlite3.c" -o "$object"
    "$LANDINGPAD" run "$SUPPORT/sqlite.cpp" "$SUPPORT/sqlite-cost.c" "$object" --release --timeout 300 \
        --cxxflags "-I'$sources' -Wl,--wrap=sqlite3_close ${2:-}" -- -smp 1 -icount shift=0,sleep=off \
        </dev/null >"$WORK/$1.log" || [[ $? == 1 ]] || die "SQLite fails: $(<"$WORK/$1.log")"
    sed -n 's/^cost //p' "$WORK/$1.log"
}

sqlite() {
    local plain free checked left ram=$((128 << 10))
    read -r plain free < <(cost plain)
    read -r checked left < <(cost address -fsanitize=address "-specs=$("$LANDINGPAD" include-dir)/sanitize-aarch64.specs")
    diff <(grep -v '^cost' "$WORK/plain.log") <(grep -v '^cost' "$WORK/address.log") || die "SQLite's output differs"
    echo "$SUITE: SQLite takes $checked instructions in place of $plain, and $((free - left)) KiB more of $ram"
    ((checked <= 4 * plain && 4 * (free - left) <= ram)) || die "that is over 4 times, or over a quarter"
}

# A published crate's tests pass with `std`, and a planted mistake fails only its own, also on a board.
with_std() {
    local log=$WORK/planted.log place
    cd "$(fetch smallvec 1.15.1)"
    passes smallvec "$LANDINGPAD" test --lib --sanitize address
    mkdir -p "$WORK/planted"
    cd "$WORK/planted"
    cp "$ROOT/tools/cli/tests/rust/sanitized.rs" lib.rs
    printf '[package]\nname = "planted"\nedition = "2024"\n[lib]\npath = "lib.rs"\n[workspace]\n' >Cargo.toml
    start_loader_board
    for place in --board=virt "--port=$PORT"; do
        CARGO_PROFILE_DEV_DEBUG=true logged "$log" "$LANDINGPAD" test --lib --sanitize address "$place"
        if [[ $(verdicts "$log" | xargs) != 'FAILED after_free FAILED past_the_end ok rightly ok unwinds - should panic' ]] ||
            ! grep -A99 heap-use-after-free "$log" | grep -q lib.rs:8: ||
            ! grep -A9 stack-buffer-overflow "$log" | grep -q lib.rs:14:; then
            die "with $place: $(<"$log")"
        fi
        echo "$SUITE: planted mistakes, with $place: $(counts "$log")"
    done
    cd "$ROOT"
}

(($# > 0)) || set -- selftest exceptions sqlite with_std
for part; do
    "$part"
done
