#!/usr/bin/env bash
# A seeded sample of libstdc++'s own tests: those that pass under qemu-aarch64.
#
# SAMPLE sets how many. With STAGE=linux it only compiles them, and takes Linux's verdicts.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh

SAMPLE=${SAMPLE:-600}
SEED=1
CHAPTERS=(18_support 19_diagnostics 20_util 21_strings 22_locale 23_containers 26_numerics 27_io
    28_regex 30_threads)
VERSION=$("${CXX[0]}" -dumpversion)
WORK=$WORK/$VERSION
TESTS=$WORK/testsuite
CXX+=(-O0 -w -pthread -I"$TESTS/util")

prepare() {
    [[ ! -e $WORK/support.a ]] || return 0
    fetch_debian "gcc-$VERSION-source"
    mkdir -p "$WORK/all.h.gch"
    tar -xf "$DEBIAN/usr/src/gcc-$VERSION"/gcc-*.tar.xz -C "$WORK" --strip-components 2 \
        --wildcards '*/libstdc++-v3/testsuite'
    echo '#include <bits/stdc++.h>' >"$WORK/all.h"
    local name
    for name in 17 20; do
        "${CXX[@]}" -std=gnu++$name -xc++-header "$WORK/all.h" -o "$WORK/all.h.gch/$name"
    done
    for name in hooks allocator character; do
        "${CXX[@]}" -c "$TESTS/util/testsuite_$name.cc" -o "$WORK/$name.o"
    done
    aarch64-linux-gnu-ar rcs "$WORK/support.a" "$WORK"/{hooks,allocator,character}.o
}

# The tests that are meant to be run, in the seed's order. Those that say that they need named
# locales are left out here, to save compiling them.
candidates() {
    (cd "$TESTS" && find "${CHAPTERS[@]}" -name '*.cc' -print0 |
        xargs -0 grep -LE 'dg-do +(compile|link|preprocess)|dg-require-namedlocale' |
        sort | shuf --random-source <(openssl enc -aes-128-ctr -K "$(printf %032x $SEED)" \
        -iv "$(printf %032x 0)" </dev/zero 2>/dev/null))
}

# Compiles the test $1 to $2.o, runs it on Linux, and prints the verdict.
try_on_linux() {
    local flags
    # The options that are for every target, or for one such as ours.
    read -ra flags < <(sed -nE '/dg-(additional-)?options/ { /target/ { /linux|pthread|c\+\+/!d }
        s/^[^"]*"([^"]*)".*/\1/p }' "$TESTS/$1" | tr '\n' ' ' && echo)
    # The precompiled header serves two standards, and no test that sets a macro of the library's.
    if [[ ! ${flags[*]} =~ -std=.*(98|03|0x|11|14|23|2b)|-std=c|-[DOf] ]] &&
        ! grep -qE '^# *(define|undef) +_' "$TESTS/$1"; then
        flags+=(-include "$WORK/all.h")
    fi
    if ! (cd "$TESTS" && [[ -e $2.o ]] || "${CXX[@]}" "${flags[@]}" -c "$1" -o "$2.o") ||
        ! "${CXX[@]}" -static "$2.o" "$WORK/support.a" -latomic -o "$scratch/linux"; then
        echo unbuilt
    elif ! (rm -rf "$scratch/data" && cp -R "$TESTS/data" "$scratch" && cd "$scratch/data" &&
        timeout 120 qemu-aarch64 ../linux </dev/null >&2); then
        echo fails
    else
        echo passes
    fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prepare
mkdir -p "$WORK/built"
count=0
while ((count < SAMPLE)) && read -r test; do
    # These misuse a container on purpose, which is undefined outside the library's debug mode.
    ! grep -q dg-require-debug-mode "$TESTS/$test" || continue
    stem=$WORK/built/${test//\//-}
    [[ -s $stem.verdict ]] || try_on_linux "$test" "$stem" >"$stem.verdict" 2>/dev/null
    [[ $(<"$stem.verdict") == passes ]] || continue
    count=$((count + 1))
    [[ ${STAGE:-} != linux ]] || continue
    if "$LANDINGPAD" run "$stem.o" "$WORK/support.a" --files "$TESTS/data" --timeout 120 \
        -- -smp 2 -m 1G </dev/null >"$stem.log" 2>&1; then
        echo "${test%%/*} 1" >>"$scratch/results"
    else
        say "$test fails: see $stem.log"
        echo "${test%%/*} 0" >>"$scratch/results"
    fi
done < <(candidates)
[[ ${STAGE:-} != linux ]] || exit 0

echo '| Chapter | Tests | Pass |'
echo '| --- | ---: | ---: |'
sort "$scratch/results" | awk '
    function row(name, tests, passes) { printf "| %s | %d | %d |\n", name, tests, passes }
    $1 != chapter { if (tests) row(chapter, tests, passes); chapter = $1; tests = passes = 0 }
    { tests++; passes += $2; all += $2 }
    END { row(chapter, tests, passes); row("All", NR, all); exit all < 0.97 * NR }' ||
    die "fewer than 97% pass"
