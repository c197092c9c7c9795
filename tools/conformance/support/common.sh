# What the suites share. `tools/dev conformance` builds the command, and runs each from the root.
# shellcheck shell=bash disable=SC2034  # The suites use these variables.
set -euo pipefail
export LC_ALL=C

SUITE=$(basename "$0" .sh)
SUPPORT=$PWD/tools/conformance/support
LANDINGPAD=${CARGO_TARGET_DIR:-$PWD/target}/debug/landingpad
export LANDINGPAD_SDK=$PWD
# What is fetched or compiled stays here, so that a second run only links and boots.
CACHE=${LANDINGPAD_CONFORMANCE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/landingpad/conformance}
WORK=$CACHE/$SUITE
DEBIAN=$CACHE/debian
ARCHIVES=$DEBIAN/usr/lib/aarch64-linux-gnu
CXX=(aarch64-linux-gnu-g++ -fPIE -ftls-model=local-exec -ffunction-sections -fdata-sections -fexceptions)
mkdir -p "$WORK"

say() { echo "$SUITE: $*" >&2; }
die() { say "$@"; exit 1; }

# Unpacks Debian's arm64 packages of the given names under $DEBIAN. Nothing is installed.
fetch_debian() {
    local package state=$CACHE/apt
    local apt=(apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Dir::State::Status=/dev/null
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none)
    for package; do
        [[ ! -e $state/$package.unpacked ]] || continue
        say "fetching $package"
        mkdir -p "$state/lists/partial" "$DEBIAN"
        [[ -n $(find "$state/lists" -name '*_Packages*' -mtime -1) ]] || "${apt[@]}" update >&2
        (cd "$state" && "${apt[@]}" download "$package")
        dpkg-deb --extract "$state/$package"_*.deb "$DEBIAN"
        rm "$state/$package"_*.deb
        touch "$state/$package.unpacked"
    done
}

# Unpacks Debian's source package $1, with its patches, as the folder $2.
fetch_debian_source() {
    [[ ! -d $2 ]] || return 0
    say "fetching the source of $1"
    local state=$CACHE/apt-source
    local apt=(apt-get --quiet=2 -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$state/lists/partial"
    # Few machines list any sources, so this asks the mirror that the binary packages come from.
    # shellcheck disable=SC2016  # These are apt's own variables.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' 'Component: main' \
        'Identifier: Packages' | sort -u >"$state/sources.list"
    [[ -s $state/sources.list ]] || die 'apt knows no mirror of Debian: run "apt-get update"'
    "${apt[@]}" update >&2
    (cd "$state" && "${apt[@]}" source --download-only "$1" >&2)
    rm -rf "$2.part"
    dpkg-source --no-copy --extract "$state/$1"_*.dsc "$2.part" >&2
    rm "$state/$1"_*
    mv "$2.part" "$2"
}

# Compiles the file $1, with any further flags, and prints the object's path.
compiled() {
    local object=$WORK/${1##*/}.o
    if [[ ! $object -nt $1 ]]; then
        "${CXX[@]}" -isystem "$DEBIAN/usr/include" "${@:2}" -c "$1" -o "$object" || exit
    fi
    echo "$object"
}

# Links objects and archives both for Linux and for Landing Pad. With FILES set, the program has files.
link_both() {
    "${CXX[@]}" -static "$@" -o "$WORK/linux" 2>"$WORK/link.log" || die "$(<"$WORK/link.log")"
    "$LANDINGPAD" build "$@" -o "$WORK/image" -- ${FILES:+-Xlinker --wrap=landingpad_files} >&2
}

# Runs what `link_both` made, with the arguments after $1. Linux must exit with the status $1, and
# each board must print what Linux prints, and exit as it does. Each starts in an empty folder.
as_on_linux() {
    local board status=0
    rm -rf "$WORK/folder" && mkdir -p "$WORK/folder"/{linux,board}
    env -i -C "$WORK/folder/linux" "$(command -v qemu-aarch64)" "$WORK/linux" "${@:2}" \
        >"$WORK/expected" 2>&1 || status=$?
    [[ $status == "$1" && -s $WORK/expected ]] || die "Linux exits with $status: $(<"$WORK/expected")"
    for board in virt rpi4; do
        status=0
        "$LANDINGPAD" run "$WORK/image" --board $board --timeout 300 --append "${*:2}" \
            ${FILES:+--files "$WORK/folder/board"} \
            </dev/null >"$WORK/$board" || status=$?
        diff -u "$WORK/expected" "$WORK/$board" || die "the output on $board is not Linux's"
        [[ $status == "$1" ]] || die "the status on $board is $status, and Linux's is $1"
        echo "$SUITE${2:+ ${*:2}}: on $board, $(wc -l <"$WORK/$board") lines and status $status, as on Linux"
    done
}
