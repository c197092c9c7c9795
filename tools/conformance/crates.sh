#!/usr/bin/env bash
# Popular no_std crates, unchanged from their published sources: on virt, and on this Linux host.
# With arguments, it runs only those crates.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh
# shellcheck source=tools/conformance/support/rust.sh
source tools/conformance/support/rust.sh

# Each has its name, its version, and any further arguments of `cargo test`.
CRATES=(
    'smallvec 1.15.1'
    'arrayvec 0.7.6'
    "heapless 0.8.0 --config=build.rustflags='--cap-lints=warn'" # It denies warnings, and today's Rust has more.
    'scopeguard 1.2.0'
    'fnv 1.0.7'
    'slab 0.4.9'
    'spin 0.10.1'                   # With threads.
    'bytes 1.10.1'                  # One test prints 2.8 million lines.
    'base64ct 1.8.3 --all-features' # With proptest.
)

for entry in "${CRATES[@]}"; do
    read -ra words <<<"$entry"
    name=${words[0]} flags=(--no-fail-fast "${words[@]:2}")
    [[ $# == 0 || " $* " == *" $name "* ]] || continue
    folder=$(fetch "$name" "${words[1]}")
    cd "$folder"
    logged "$WORK/$name.linux" cargo test "${flags[@]}"
    logged "$WORK/$name.virt" "$LANDINGPAD" test "${flags[@]}"
    compare "$name on virt" "$WORK/$name.linux" "$WORK/$name.virt"
    [[ $name == smallvec ]] || continue

    logged "$WORK/$name.rpi4" "$LANDINGPAD" test --board rpi4 "${flags[@]}"
    compare "$name on rpi4" "$WORK/$name.linux" "$WORK/$name.rpi4"
    start_loader_board
    logged "$WORK/$name.loader" "$LANDINGPAD" test --port "$PORT" "${flags[@]}"
    kill $qemu
    trap - EXIT
    compare "$name through the loader" "$WORK/$name.linux" "$WORK/$name.loader"
done
conclude
