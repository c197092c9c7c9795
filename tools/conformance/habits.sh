#!/usr/bin/env bash
# Projects whose tests use files and other habits of a host, unchanged: on virt, and on this Linux host.
# With arguments, it runs only those projects.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh
# shellcheck source=tools/conformance/support/rust.sh
source tools/conformance/support/rust.sh

CRATES=(
    'tempfile 3.27.0'
    'walkdir 3.1.1'
    'roxmltree 0.21.3' # It reads its fixtures from tests/files.
    'tokio-test 0.4.6' # It has tokio's feature `full`.
)
# Each has the name of Debian's source package, and any settings for CMake.
PROJECTS=(
    'cjson -DENABLE_CJSON_UTILS=ON'
    'zlib'
)
# The tests that need a process, a network or a second user, with a `|` between them.
declare -A DIFFERENT=(
    [walkdir]='tests::recursive::max_open_file_descriptors'
)

# Each test of CTest's log $1 with its verdict, sorted.
ctest_verdicts() {
    sed -nE 's/^ *[0-9]+\/[0-9]+ Test +#[0-9]+: ([^ ]+) \.+ *\**(.*[^ ]) +[0-9.]+ sec$/\2 \1/p' "$1" | sort
}

# Builds the project $1 for the machine $2, with any further settings, and tests it into $WORK/$1.$2.
ctested() {
    local build=$WORK/$1-$2-$CHECKOUT log=$WORK/$1.$2
    {
        cmake -S "$WORK/$1" -B "$build" "${@:3}" &&
            # Make does not know that a program depends on the runtime.
            find "$build" -name '*.elf' -delete -execdir sh -c 'rm -f "${1%.elf}"' sh {} \; &&
            cmake --build "$build"
    } >"$log.errors" 2>&1 || die "cannot build $1: $(tail -n 30 "$log.errors")"
    ctest --test-dir "$build" --timeout 300 --output-on-failure >"$log" 2>&1 </dev/null || true
    ctest_verdicts "$log" | grep -q . || die "no tests ran: $(<"$log")"
}

# A build folder remembers where the toolchain file is.
CHECKOUT=$(cksum <<<"$PWD" | cut -d ' ' -f 1)

for entry in "${PROJECTS[@]}"; do
    read -ra words <<<"$entry"
    name=${words[0]}
    [[ $# == 0 || " $* " == *" $name "* ]] || continue
    fetch_debian_source "$name" "$WORK/$name"
    # Debian takes out this file for Windows, which CMake looks for on every system.
    [[ $name != zlib ]] || install -D -m 644 /dev/null "$WORK/zlib/win32/zlib1.rc"
    ctested "$name" linux "${words[@]:1}"
    ctested "$name" virt "${words[@]:1}" --toolchain "$PWD/kernel/build/landingpad.cmake" -DLANDINGPAD="$LANDINGPAD"
    echo "$SUITE: $name on virt: $(grep 'tests passed' "$WORK/$name.virt"); on Linux: $(grep 'tests passed' "$WORK/$name.linux")"
    diff <(ctest_verdicts "$WORK/$name.linux") <(ctest_verdicts "$WORK/$name.virt") || failed+=" $name,"
done

for entry in "${CRATES[@]}"; do
    read -r name version <<<"$entry"
    [[ $# == 0 || " $* " == *" $name "* ]] || continue
    IFS='|' read -ra different <<<"${DIFFERENT[$name]:-}"
    folder=$(fetch "$name" "$version")
    cd "$folder"
    logged "$WORK/$name.linux" cargo test --no-fail-fast
    logged "$WORK/$name.virt" "$LANDINGPAD" test --no-fail-fast
    compare "$name on virt" "$WORK/$name.linux" "$WORK/$name.virt" "${different[@]}"
done
conclude
