// Files, streams, descriptors and mappings. It starts in a folder that has `data/words.txt`, `data/large`
// and the link `near`, and ends by removing all of that.
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <libgen.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

namespace fs = std::filesystem;

static long show(const char *what, long result) {
    std::printf("%s: %ld %s\n", what, result, result < 0 ? std::strerror(errno) : "");
    return result;
}
#define SHOW(...) show(#__VA_ARGS__, (long)(__VA_ARGS__))

static char text[8192];

static long size_of(const char *path) {
    struct stat status;
    return stat(path, &status) ? -1 : status.st_size;
}

static void reads() {
    std::ifstream words("data/../near");
    for (std::string line; std::getline(words, line);) std::printf("[%s]\n", line.c_str());
    FILE *large = std::fopen("data/large", "rb");
    unsigned long sum = 0;
    for (size_t count; (count = std::fread(text, 1, 5000, large));)
        for (size_t index = 0; index < count; index++) sum = sum * 31 + text[index];
    SHOW(sum >> 1), SHOW(std::feof(large)), SHOW(std::ftell(large)), SHOW(std::fputc('a', large)), SHOW(std::fclose(large));
    SHOW(open("absent", O_RDONLY)), SHOW(open("near/x", O_RDONLY)), SHOW(open("data", O_WRONLY));
    SHOW(fs::canonical("near") == fs::current_path() / "data/words.txt");
    glob_t found;
    SHOW(glob("*/*.t?t", 0, nullptr, &found)), SHOW(glob("[d-n]*", GLOB_APPEND | GLOB_MARK, nullptr, &found));
    for (char **path = found.gl_pathv; *path; path++) std::puts(*path), std::puts(basename(*path)), std::puts(dirname(*path));
    globfree(&found), SHOW(glob("data/*.absent", 0, nullptr, &found));
}

static void streams() {
    FILE *file = std::fopen("new é.txt", "w+");
    std::fprintf(file, "%d apples\nsecond line\n", 12);
    SHOW(size_of("new é.txt")), SHOW(std::ftell(file)), SHOW(std::fflush(nullptr)), SHOW(size_of("new é.txt"));
    std::rewind(file);
    int count;
    SHOW(std::fscanf(file, "%d %s", &count, text)), SHOW(count), SHOW(std::ftell(file)), SHOW(std::ungetc('!', file));
    std::printf("%s", std::fgets(text, 99, file));
    SHOW(std::fseek(file, 0, SEEK_CUR)), SHOW(std::fputs("SECOND", file) >= 0), SHOW(std::fseek(file, -12, SEEK_END));
    std::printf("%s", std::fgets(text, 99, file));
    SHOW(std::fgetc(file) == EOF), SHOW(std::fclose(file));
    file = std::fopen("new é.txt", "a");
    std::setvbuf(file, nullptr, _IOLBF, 0);
    SHOW(std::ftell(file)), std::fputs("a\n", file), std::fputs("b", file), SHOW(size_of("new é.txt")), std::fclose(file);
    SHOW(std::fopen("new é.txt", "wx") ? 0 : -1), SHOW(std::fopen("a", "?") ? 0 : -1);
    file = std::fopen("/dev/full", "w");
    SHOW(std::fputs("lost", file) >= 0), SHOW(std::fclose(file));

    char fixed[8] = "-------", *grown;
    size_t len;
    file = fmemopen(fixed, sizeof fixed, "w+");
    std::fputs("abc", file), std::fflush(file), std::puts(fixed), std::rewind(file);
    SHOW(std::fread(text, 1, 8, file)), SHOW(std::fseek(file, 9, SEEK_SET)), std::fclose(file);
    file = open_memstream(&grown, &len);
    std::fprintf(file, "%9000d", 1), std::fflush(file), SHOW(len), std::fputs("end", file), std::fclose(file);
    SHOW(len), std::puts(grown + 8998), std::free(grown);

    // As a test framework captures output.
    std::fflush(stdout);
    int saved = dup(1);
    file = std::tmpfile();
    dup2(fileno(file), 1), std::printf("captured %d\n", 1), std::fflush(stdout), dup2(saved, 1), close(saved);
    std::rewind(file), std::printf("it was: %s", std::fgets(text, 99, file)), std::fclose(file);
    SHOW(std::freopen("near", "r", stdin) == stdin), SHOW(std::scanf("%s", text)), std::puts(text);
}

static void names() {
    char pattern[] = "/tmp/filesXXXXXX";
    fs::path top = mkdtemp(pattern);
    fs::create_directories(top / "a/b");
    fs::copy("data", top / "a/copy", fs::copy_options::recursive);
    fs::create_hard_link(top / "a/copy/words.txt", top / "second");
    fs::create_symlink("a/b", top / "link");
    fs::rename(top / "a/copy/large", top / "link/moved");
    fs::resize_file(top / "a/b/moved", 7);
    fs::permissions(top / "second", fs::perms::owner_all);
    fs::last_write_time(top / "second", fs::file_time_type() - std::chrono::hours(1400000));
    std::set<std::string> all;
    for (auto &entry : fs::recursive_directory_iterator(top))
        all.insert(entry.path().lexically_relative(top).string() + " " + (entry.is_regular_file() ? std::to_string(entry.file_size()) : ""));
    for (auto &line : all) std::puts(line.c_str());
    struct stat status;
    stat((top / "a/copy/words.txt").c_str(), &status);
    SHOW(status.st_mode), SHOW(status.st_nlink), SHOW(status.st_mtime), SHOW(rmdir(pattern));
    dirent **list;
    for (long count = SHOW(scandir(pattern, &list, nullptr, alphasort)); count--;) std::printf("%s %d\n", list[count]->d_name, list[count]->d_type);
    SHOW(nftw(pattern, [](const char *path, const struct stat *, int, FTW *) { return std::remove(path); }, 9, FTW_DEPTH | FTW_PHYS));
    SHOW(access(pattern, F_OK));

    int first = open("near", O_RDONLY), second = syscall(SYS_openat, AT_FDCWD, "near", O_RDWR | O_APPEND);
    SHOW(flock(first, LOCK_EX)), SHOW(flock(second, LOCK_SH | LOCK_NB)), SHOW(write(second, "more", 4));
    SHOW(syscall(SYS_pread64, first, text, 99, 3)), SHOW(fcntl(second, F_GETFL) & (O_ACCMODE | O_APPEND)), close(first), close(second);
    for (auto device : {"/dev/null", "/dev/zero", "/dev/urandom"}) SHOW(read(first = open(device, O_RDONLY), text, 9)), close(first);
}

static void mappings() {
    auto memory = (char *)mmap(nullptr, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory[4096] = 5;
    SHOW(munmap(memory, 4096)), SHOW(memory[4096] + memory[8192]), SHOW(munmap(memory + 4096, 8192)), SHOW(munmap(memory + 1, 1));
    int file = open("data/large", O_RDWR);
    auto map = [&](size_t len, int flags, off_t offset) { return (char *)mmap(nullptr, len, PROT_READ | PROT_WRITE, flags, file, offset); };
    char *shared = map(8192, MAP_SHARED, 0), *inner = map(4096, MAP_SHARED, 4096), *own = map(4096, MAP_PRIVATE, 4096);
    SHOW(own[1]), shared[4097] = 'a', own[2] = 'p', pwrite(file, "w", 1, 4099);
    pread(file, text, 4, 4096);
    SHOW(inner[1]), SHOW(text[1]), SHOW(text[2]), SHOW(shared[4099]), SHOW(munmap(shared, 8192));
    inner[0] = 'z', close(file), munmap(inner, 4096), munmap(own, 4096);
    // A mapping that is untouched must not undo what was written through a longer one.
    file = open("data/large", O_RDWR);
    shared = map(4096, MAP_SHARED, 0), inner = map(8192, MAP_SHARED, 0), inner[0] = 'n', munmap(shared, 4096);
    pread(file, text, 1, 0), SHOW(text[0]), SHOW(inner[0]), munmap(inner, 8192), close(file);
    file = open("data/large", O_RDONLY);
    pread(file, text, 1, 4096);
    SHOW(text[0]), SHOW(map(1, MAP_SHARED, 0)), close(file);
}

static void descriptors() {
    int ends[2], count;
    pipe(ends);
    // It takes more than a pipe holds, so each side has to wait.
    std::thread writer([&] { write(ends[1], std::string(200000, 'x').data(), 200000), close(ends[1]); });
    long total = 0;
    while (long more = read(ends[0], text, sizeof text)) total += more;
    writer.join(), SHOW(total), SHOW(lseek(ends[0], 0, SEEK_SET)), close(ends[0]);
    pipe2(ends, O_NONBLOCK), std::signal(SIGPIPE, [](int) { std::puts("SIGPIPE"); });
    SHOW(read(ends[0], text, 1)), close(ends[0]), SHOW(write(ends[1], "a", 1)), close(ends[1]);

    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    int set = epoll_create1(0), counter = eventfd(0, EFD_NONBLOCK);
    for (int each : {ends[0], counter}) {
        epoll_event wanted = {EPOLLIN | EPOLLET | EPOLLRDHUP, {.fd = each == counter}};
        epoll_ctl(set, EPOLL_CTL_ADD, each, &wanted);
    }
    epoll_event event;
    SHOW(epoll_wait(set, &event, 1, 2));
    std::thread waker([&] { usleep(2000), eventfd_write(counter, 3); });
    SHOW(epoll_wait(set, &event, 1, -1)), SHOW(event.data.fd), SHOW(epoll_wait(set, &event, 1, 0)), waker.join();
    iovec pieces[] = {{(void *)"ab", 2}, {(void *)"cde", 3}};
    SHOW(writev(ends[1], pieces, 2)), shutdown(ends[1], SHUT_WR), SHOW(epoll_wait(set, &event, 1, 0)), SHOW(event.events);
    pollfd polls[] = {{ends[0], POLLIN | POLLOUT}, {99, POLLIN}};
    SHOW(poll(polls, 2, -1)), SHOW(polls[0].revents), SHOW(polls[1].revents), ioctl(ends[0], FIONREAD, &count), SHOW(count);
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(counter, &readable);
    FD_SET(ends[1], &readable);
    SHOW(select(getpid() == 1 ? getdtablesize() : 64, &readable, nullptr, nullptr, nullptr)), SHOW(FD_ISSET(counter, &readable));
    SHOW(recv(ends[0], text, 2, MSG_PEEK)), SHOW(recv(ends[0], text, 9, MSG_WAITALL)), SHOW(recv(ends[1], text, 9, MSG_DONTWAIT));

    sockaddr_un name = {AF_UNIX, "socket"};
    int server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    auto address = (sockaddr *)&name;
    SHOW(connect(client, address, sizeof name)), SHOW(bind(server, address, sizeof name)), SHOW(bind(client, address, sizeof name));
    listen(server, 1), SHOW(connect(client, address, sizeof name)), send(client, "hi", 2, 0);
    // The accepted socket gets a lower number than its listener.
    close(set), SHOW(read(accept(server, nullptr, nullptr), text, 9)), SHOW(fs::is_socket("socket"));
    SHOW(connect(socket(AF_UNIX, SOCK_STREAM, 0), address, sizeof name));
}

// Reads each path, and then overwrites and removes all that it can reach, from the root down.
static void vandalise(char **paths) {
    for (; *paths; paths++) SHOW(std::ifstream(*paths).is_open());
    nftw("/", [](const char *path, const struct stat *status, int, FTW *) {
        if (S_ISREG(status->st_mode)) std::ofstream(path, std::ios::in) << "overwritten";
        return chmod(path, 0777), std::remove(path), 0;
    }, 9, FTW_DEPTH | FTW_PHYS);
    SHOW(fs::is_empty("/"));
}

int main(int count, char **words) {
    if (count > 1) {
        // Never on Linux.
        if (getpid() == 1) vandalise(words + 1);
        return 0;
    }
    reads(), streams(), names(), mappings(), descriptors();
    for (auto &entry : std::set(fs::directory_iterator("."), {})) SHOW(fs::remove_all(entry));
}
