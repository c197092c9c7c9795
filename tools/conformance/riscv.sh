#!/usr/bin/env bash
# RISC-V under every unwinder, compiler and tool, which CI has no time for.
# With arguments, it runs only those parts.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh

export LANDINGPAD_BOARD=virt-riscv64
PATH=${LANDINGPAD%/*}:$PATH

# Runs a command, whose output must match the pattern $1. The output stays in $WORK/log.
expect() {
    if ! "${@:2}" </dev/null >"$WORK/log" 2>&1 || ! grep -qE "$1" "$WORK/log"; then
        die "$(tail -n 40 "$WORK/log")"$'\n'"that is not \`$1\`, from: ${*:2}"
    fi
}

part_selftest() {
    local flags harts memory
    for flags in '' --release '--cxx clang++' '--unwinder dwarf' '--unwinder libgcc'; do
        # shellcheck disable=SC2086  # These are words.
        landingpad build --selftest --board $LANDINGPAD_BOARD $flags -o "$WORK/selftest" >&2
        for harts in 1 4; do
            for memory in 64M 8G; do
                expect 'test result: ok' timeout 600 qemu-system-riscv64 -M virt -smp $harts -m $memory \
                    -nographic -nic none -kernel "$WORK/selftest"
                echo "$SUITE: ${flags:-debug}, -smp $harts -m $memory: $(grep -ao 'ok\. .* ignored' "$WORK/log")"
            done
        done
    done
}

part_chains() {
    local flags run=(landingpad run tools/fixtures/chains --timeout 600)
    "${run[@]}" --unwinder libgcc </dev/null >"$WORK/chains"
    (($(wc -l <"$WORK/chains") > 300)) || die "there are too few chains"
    for flags in '--unwinder table' '--unwinder dwarf' '--cxx clang++'; do
        # shellcheck disable=SC2086  # These are words.
        "${run[@]}" $flags </dev/null | diff "$WORK/chains" - || die "the chains differ with $flags"
        echo "$SUITE: with $flags, the random chains do what they do under libgcc"
    done
}

part_throws() {
    landingpad bench throws --unwinder table --unwinder libgcc | tee "$WORK/throws"
    # The fifth field is for 24 frames, and has the ratio to libgcc in brackets.
    awk -F'|' '/C\+\+ throw, table/ && match($5, /\([0-9.]+x/) {
        seen++; slow += substr($5, RSTART + 1) + 0 < 40 } END { exit !seen || slow }' "$WORK/throws" ||
        die "a throw through 24 frames is not 40 times cheaper than under libgcc"
}

part_projects() (
    cd "$(mktemp -d)"
    trap 'cd && rm -rf "$OLDPWD"' EXIT
    landingpad new bare --board $LANDINGPAD_BOARD >&2
    landingpad new hosted --std --board $LANDINGPAD_BOARD >&2
    cargo new --lib --vcs none --quiet library
    echo 'rustix = { version = "1", features = ["fs"] }' >>library/Cargo.toml
    echo '#[test] fn has_files() { rustix::fs::stat("Cargo.toml").unwrap(); }' >>library/src/lib.rs
    (cd library && expect '2 passed' landingpad test)
    unset LANDINGPAD_BOARD
    for crate in bare hosted; do
        (cd $crate && expect riscv64gc cargo run && expect '[1-9] passed' cargo test)
    done

    mkdir cmake
    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(hello CXX)' 'enable_testing()' \
        "add_executable(hello \"$LANDINGPAD_SDK/kernel/examples/hello.cpp\")" \
        'add_test(NAME hello COMMAND hello)' >cmake/CMakeLists.txt
    expect . cmake -S cmake -B cmake/build --toolchain "$LANDINGPAD_SDK/kernel/build/landingpad.cmake" \
        -DLANDINGPAD_BOARD=virt-riscv64
    expect . cmake --build cmake/build
    expect '100% tests passed' ctest --test-dir cmake/build
    expect 'isa: +riscv64' landingpad inspect cmake/build/hello
    echo "$SUITE: new crates, \`landingpad test\` and CMake work"
)

part_trees() {
    local suite trees tree board=starfive/jh7110-starfive-visionfive-2-v1.3b.dtb
    suite=$(sed -n 's/^suite = "\(.*\)"/\1/p' firmware/manifest.toml)
    trees=${LANDINGPAD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/landingpad}/trees-debian-$suite-riscv64
    # Naming a tree has the command download them all. Nothing boots, since this one is not virt's.
    sed "/^\[qemu\]/a tree = { debian = \"$board\" }" boards/virt-riscv64.toml >"$WORK/trees.toml"
    [[ -e $trees/$board ]] ||
        ! landingpad run kernel/examples --bin hello --board "$WORK/trees.toml" --timeout 1 </dev/null
    find "$trees" -name '*.dtb' | sort | while read -r tree; do
        landingpad inspect "$tree" | sed -n "s|^supported: *|${tree#"$trees/"}: |p"
    done | tee "$WORK/verdicts"
    echo "$SUITE: $(grep -c ': yes' "$WORK/verdicts") of $(wc -l <"$WORK/verdicts") trees are supported"
    # Hart 0 of this board has no supervisor mode, and so only one context in the PLIC.
    for line in 'supported: yes' 'serial@10000000' 'harts: +1 2 3 4, with a timer of 4000000 Hz' 'contexts 2 4 6 8'; do
        expect "$line" landingpad inspect "$trees/$board"
    done
}

part_exceptions() { ISA=riscv64 tools/conformance/gcc-exceptions.sh; }

(($#)) || set -- selftest chains throws projects trees exceptions
for part; do
    "part_$part"
done
