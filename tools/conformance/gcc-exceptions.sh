#!/usr/bin/env bash
# GCC's own run tests of exceptions and RTTI. Each one that passes on emulated Linux must pass here.
#
# With ISA=riscv64 it tests RISC-V. With STAGE=linux it only compiles them, and takes Linux's verdicts.
# With LANDINGPAD_SANITIZE they are compiled again, with those sanitizers.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh

FOLDERS=(g++.dg/eh g++.dg/rtti g++.old-deja/g++.eh)
# It throws out of a handler of SIGSEGV, and a fault is fatal here. GCC runs it only on x86 and AIX.
LEFT_OUT=g++.dg/eh/sighandle.C
# It follows a pointer that it has never set, which the sanitizer reports on Linux too.
[[ ${LANDINGPAD_SANITIZE:-} != *undefined* ]] || LEFT_OUT+=$'\ng++.dg/eh/ia64-2.C'
# It expects two blocks of `alloca` at one address, and each gets a fence.
[[ ${LANDINGPAD_SANITIZE:-} != *address* ]] || LEFT_OUT+=$'\ng++.old-deja/g++.eh/unwind1.C'
ISA=${ISA:-aarch64}
BOARD=virt
[[ $ISA == aarch64 ]] || BOARD=virt-$ISA
CXX[0]=$ISA-linux-gnu-g++
VERSION=$("${CXX[0]}" -dumpversion)
WORK=$WORK/$ISA-$VERSION
TESTS=$WORK/testsuite
# Linux's programs are linked dynamically, so that a test may define `malloc`.
SYSROOT=$(dirname "$("${CXX[0]}" -print-file-name=libc.so.6)")/..

prepare() {
    [[ ! -d $WORK/built ]] || return 0
    fetch_debian "gcc-$VERSION-source"
    mkdir -p "$WORK"
    tar -xf "$DEBIAN/usr/src/gcc-$VERSION"/gcc-*.tar.xz -C "$WORK" --strip-components 2 \
        --wildcards "${FOLDERS[@]/#/*/gcc/testsuite/}"
    mkdir "$WORK/built"
}

# The words of the test $1's directives that match $2, if they are for every target or for ours.
directive() {
    sed -nE "/dg-$2/ { /target/ { /${ISA%64}|linux|pthread|c\+\+/!d }
        s/^[^\"]*\"([^\"]*)\".*/\1/p }" "$TESTS/$1" | tr '\n' ' ' && echo
}

# Compiles the test $1 to the object $2, with any further flags.
compile() {
    local flags sources standard=14
    read -ra flags < <(directive "$1" '(additional-)?options' | sed 's/-Wl,[^ ]*//g')
    read -ra sources < <(directive "$1" additional-sources)
    # Many have exception specifications, which C++17 took away. A few are only for C++98.
    ! grep -q 'dg-do run { target { ! c++11' "$TESTS/$1" || standard=98
    (cd "$TESTS/${1%/*}" &&
        "${CXX[@]}" -w -std=gnu++$standard "${flags[@]}" "${@:3}" -r -nostdlib "${1##*/}" "${sources[@]}" -o "$2")
}

# Compiles the test $1 to $2.o, runs it on Linux, and prints the verdict.
try_on_linux() {
    if ! compile "$1" "$2.o" ||
        ! "${CXX[@]}" -pthread "$2.o" -o "$scratch/linux"; then
        echo unbuilt
    elif ! (cd "$scratch" && timeout 120 "qemu-$ISA" -L "$SYSROOT" linux </dev/null >&2); then
        echo fails
    else
        echo passes
    fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prepare
count=0 failed=0
while read -r test; do
    stem=$WORK/built/${test//\//-}
    [[ -s $stem.linux ]] || try_on_linux "$test" "$stem" >"$stem.linux" 2>/dev/null
    [[ $(<"$stem.linux") == passes && ${STAGE:-} != linux ]] || continue
    count=$((count + 1))
    if [[ -n ${LANDINGPAD_SANITIZE:-} ]]; then
        stem+=-sanitized
        compile "$test" "$stem.o" -g "-fsanitize=$LANDINGPAD_SANITIZE" "-specs=$("$LANDINGPAD" include-dir)/sanitize-$ISA.specs"
    fi
    if ! "$LANDINGPAD" run "$stem.o" --board "$BOARD" --timeout 120 </dev/null >"$stem.log" 2>&1; then
        say "$test fails: see $stem.log"
        failed=$((failed + 1))
    fi
done < <(cd "$TESTS" && grep -rlE --include '*.C' 'dg-do +run' "${FOLDERS[@]}" | grep -vxF "$LEFT_OUT" | sort)
[[ ${STAGE:-} != linux ]] || exit 0

echo "$SUITE: on $BOARD, $((count - failed)) of the $count tests that pass on Linux pass"
((count > 100 && failed == 0))
