#!/usr/bin/env bash
# `landingpad inspect` calls at least 85% of the trees in Debian's arm64 kernel supported.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh

# Emulating this board has the command download all of Debian's trees.
"$LANDINGPAD" run kernel/examples --bin hello --board xlnx-zcu102 </dev/null >&2
suite=$(sed -n 's/^suite = "\(.*\)"/\1/p' firmware/manifest.toml)
trees=${LANDINGPAD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/landingpad}/trees-debian-$suite

all=0
while IFS= read -rd '' tree; do
    "$LANDINGPAD" inspect "$tree" || die "cannot inspect $tree"
    all=$((all + 1))
done < <(find "$trees" -name '*.dtb' -print0) >"$WORK/reports"

sed -n 's/^driver: *//p' "$WORK/reports" | sort | uniq -c | sort -rn
supported=$(grep -c '^supported: yes' "$WORK/reports" || true)
((all > 0)) || die "there is no tree in $trees"
echo "$SUITE: $supported of $all are supported, which is $((100 * supported / all))%"
((100 * supported >= 85 * all)) || die "that is less than 85%"
