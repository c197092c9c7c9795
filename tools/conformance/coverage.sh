#!/usr/bin/env bash
# --coverage gives the lines that the host's own tools give, for published crates and for cJSON.
# With arguments, it measures only those.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh
# shellcheck source=tools/conformance/support/rust.sh
source tools/conformance/support/rust.sh

CRATES=('scopeguard 1.2.0' 'heck 0.5.0' 'strsim 0.11.1')
LLVM=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
TOOLCHAIN=$PWD/kernel/build/landingpad.cmake

# Each line that the report $1 knows under the folder $2, and whether it has run.
lines() {
    awk -F '[:,]' -v root="$(realpath "$2")/" '
        /^SF:/ { file = index($2, root) == 1 ? substr($2, length(root) + 1) : "" }
        /^DA:/ && file != "" { runs[file ":" $2] += $3 }
        END { for (line in runs) print line, (runs[line] > 0 ? "ran" : "did not run") }' "$1" | sort
}

# Compares the two reports on $1, whose sources are in the folder $2.
compare_lines() {
    local ours=$WORK/$1.virt.info side
    for side in linux virt; do lines "$WORK/$1.$side.info" "$2" >"$WORK/$1.$side.lines"; done
    grep -q ' ran$' "$WORK/$1.linux.lines" || die "no line of $1 ran on Linux"
    for side in virt linux; do
        echo "$SUITE: $1 on $side: $(grep -c ' ran$' "$WORK/$1.$side.lines") of $(wc -l <"$WORK/$1.$side.lines") lines ran"
    done
    diff "$WORK/$1.linux.lines" "$WORK/$1.virt.lines" || failed+=" $1,"
    [[ $(grep -c ^DA: "$ours") == $(wc -l <"$WORK/$1.virt.lines") ]] || die "$ours has files that are not of $1"
    genhtml --quiet "$ours" --output-directory "$WORK/$1.html" || die "genhtml cannot read $ours"
}

# The host's tools leave doctests out, so neither side runs them.
measure_crate() {
    local folder programs
    folder=$(fetch "$1" "$2")
    cd "$folder"
    rm -rf "$WORK/profiles"
    RUSTFLAGS=-Cinstrument-coverage LLVM_PROFILE_FILE=$WORK/profiles/%p.profraw \
        logged "$WORK/$1.linux" cargo test --tests
    mapfile -t programs < <(sed -n 's/^ *Running .*(\(.*\))$/--object=\1/p' "$WORK/$1.linux.errors")
    "llvm-profdata-$LLVM" merge --sparse "$WORK"/profiles/* -o "$WORK/profile"
    "llvm-cov-$LLVM" export --format=lcov --instr-profile="$WORK/profile" "${programs[@]}" >"$WORK/$1.linux.info"
    logged "$WORK/$1.virt" "$LANDINGPAD" test --tests --coverage "$WORK/$1.virt.info"
    compare_lines "$1" "$folder"
}

# Builds cJSON with its own CMake files and any further arguments, for the side $1, and runs its tests.
test_cjson() {
    local build=$WORK/cjson-$1 log=$WORK/cjson.$1
    rm -rf "$build"
    {
        cmake -S "$WORK/cjson" -B "$build" -DBUILD_SHARED_LIBS=OFF -DENABLE_CJSON_UTILS=ON \
            -DENABLE_CUSTOM_COMPILER_FLAGS=OFF "${@:2}" &&
            cmake --build "$build" && ctest --test-dir "$build" --timeout 300 --output-on-failure
    } >"$log" 2>&1 || die "cJSON fails on $1: $(tail -n 30 "$log")"
    echo "$SUITE: cjson on $1: $(grep 'tests passed' "$log")"
}

measure_cjson() {
    fetch_debian_source cjson "$WORK/cjson"
    test_cjson linux -DCMAKE_C_FLAGS=--coverage
    lcov --quiet --capture --directory "$WORK/cjson-linux" --output-file "$WORK/cjson.linux.info"
    rm -f "$WORK/cjson.virt.info"
    LANDINGPAD_COVERAGE=$WORK/cjson.virt.info \
        test_cjson virt --toolchain "$TOOLCHAIN" -DLANDINGPAD="$LANDINGPAD" -DLANDINGPAD_COVERAGE=ON
    compare_lines cjson "$WORK/cjson"
}

for entry in "${CRATES[@]}"; do
    read -r name version <<<"$entry"
    [[ $# != 0 && " $* " != *" $name "* ]] || measure_crate "$name" "$version"
done
[[ $# != 0 && " $* " != *" cjson "* ]] || measure_cjson
[[ -z $failed ]] || die "the lines are not Linux's in:${failed%,} (the reports are in $WORK)"
