#!/usr/bin/env bash
# Debian's SQLite keeps a database in memory and in a file, and reports an error, as it does on Linux.
# shellcheck source=tools/conformance/support/common.sh
source tools/conformance/support/common.sh

fetch_debian libsqlite3-dev
FILES=yes
link_both "$(compiled "$SUPPORT/sqlite.cpp")" "$ARCHIVES/libsqlite3.a"
as_on_linux 1
as_on_linux 1 squares.db
as_on_linux 1 squares.db 'pragma/**/journal_mode=wal;pragma/**/mmap_size=1000000'
