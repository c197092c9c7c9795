// What needs an operating system links, and says that it failed.

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(name, ...) (errno = 0, result = (long)name(__VA_ARGS__), printf(#name " %ld %s\n", result, strerror(errno)))

int main(void) {
    long result;
    SHOW(fopen, "a", "w");
    SHOW(open, "a", O_RDONLY);
    SHOW(opendir, ".");
    SHOW(fork);
    SHOW(system, "true");
    SHOW(socket, AF_UNIX, SOCK_STREAM, 0);
    SHOW(mmap, NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    SHOW(wait, NULL);
    SHOW(dlopen, "a.so", RTLD_NOW);
    SHOW(lseek, 1, 0, SEEK_SET);
    SHOW(fsync, 3);
    SHOW(fclose, stderr);
    SHOW(fputs, "lost", stderr);
    return !dlerror();
}
