// SQLite, in memory or in the file that the first argument names: statements that work, and one that fails.
// A second argument is run first, such as a choice of journal.

#include <sqlite3.h>

#include <cstdio>

static int show(void *, int count, char **values, char **) {
    for (int i = 0; i < count; i++) std::printf("%s%c", values[i], i + 1 < count ? '|' : '\n');
    return 0;
}

int main(int count, char **words) {
    sqlite3 *database;
    if (sqlite3_open(count > 1 ? words[1] : ":memory:", &database)) return 2;
    if (count > 2 && sqlite3_exec(database, words[2], show, nullptr, nullptr)) return 3;
    int error = sqlite3_exec(database, R"(
        create table squares (n integer primary key, square real unique);
        with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 2000)
            insert into squares select n, n * n from numbers;
        select n % 3, count(*), avg(square), sqrt(max(square)) from squares group by 1;
        select datetime(1709211909, 'unixepoch'), json_array(1, 'two');
        pragma integrity_check;
        insert into squares values (0, 4);
    )", show, nullptr, nullptr);
    std::puts(sqlite3_errmsg(database));
    sqlite3_close(database);
    if (count > 1) {
        if (sqlite3_open(words[1], &database)) return 2;
        if (sqlite3_exec(database, "select count(*) from squares; vacuum; pragma integrity_check", show, nullptr, nullptr)) return 4;
        sqlite3_close(database);
    }
    return error != SQLITE_OK;
}
