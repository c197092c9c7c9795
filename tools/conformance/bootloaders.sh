#!/usr/bin/env bash
# Cards under the firmware that CI has no time for: RISC-V's EDK2, U-Boot's own UEFI, and the U-Boot
# that is installed on this computer.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh

# shellcheck disable=SC2016  # The dollars are for U-Boot to leave alone.
ARGS='"b c" ${bootcmd} d;e '"'f\\'"
head -c 3000 /dev/zero | tr '\0' '\2' >"$WORK/initrd"

# Boots the card with the arguments after $1, which describes them.
passes() {
    local line
    "$LANDINGPAD" run "$WORK/card.img" --timeout 900 "${@:2}" </dev/null >"$WORK/log" 2>&1 ||
        die "$(tail -n 40 "$WORK/log")"
    # shellcheck disable=SC2016,SC1003
    for line in 'cores:   4' 'arg:     b c' 'arg:     ${bootcmd}' 'arg:     d;e' 'arg:     f\' \
        'initrd:  3000 bytes, whose sum is 6000'; do
        grep -qxF "$line" "$WORK/log" || die "$1: \`$line\` is missing from: $(head -n 20 "$WORK/log")"
    done
    echo "$SUITE: $1: $(grep -o 'ok\. .* ignored' "$WORK/log")"
}

for pair in virt:qemu_arm64 virt-riscv64:qemu-riscv64_smode; do
    board=${pair%:*}
    image=("$LANDINGPAD" image --selftest --board "$board" --initrd "$WORK/initrd" --append "$ARGS" -o "$WORK/card.img")
    "${image[@]}" >&2
    passes "$board, EDK2" --via uefi --strict
    passes "$board, this computer's U-Boot" --via uboot --firmware "/usr/lib/u-boot/${pair#*:}/u-boot.bin"
    # Without its own file, U-Boot starts the UEFI application.
    mdel -i "$WORK/card.img@@4M" ::extlinux/extlinux.conf
    passes "$board, U-Boot's UEFI" --via uboot
done

# OpenSBI's memory is reserved only in the firmware's tree, which this one replaces.
qemu-system-riscv64 -M "virt,dumpdtb=$WORK/tree" -smp 4 -m 512M -nic none -display none >&2
"${image[@]}" --dtb "$WORK/tree" >&2
mdel -i "$WORK/card.img@@4M" ::extlinux/extlinux.conf
passes "$board, U-Boot's UEFI with the card's tree" --via uboot
