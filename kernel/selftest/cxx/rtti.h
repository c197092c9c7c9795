// Run-time type information.

struct FileSystem {
    virtual ~FileSystem() = default;
};
struct RamFS : FileSystem {
    int blocks = 12;
};
struct ProcFS : FileSystem {};

TEST(typeid_names_the_dynamic_type) {
    RamFS ram;
    ProcFS proc;
    FileSystem *p = opaque<FileSystem *>(&ram);
    CHECK(std::strcmp(typeid(*p).name(), "5RamFS") == 0);
    p = opaque<FileSystem *>(&proc);
    CHECK(std::strcmp(typeid(*p).name(), "6ProcFS") == 0);
    CHECK(typeid(*p) == typeid(ProcFS) && typeid(*p) != typeid(RamFS));
}

TEST(dynamic_cast_succeeds_or_gives_null) {
    RamFS ram;
    FileSystem *p = opaque<FileSystem *>(&ram);
    CHECK(dynamic_cast<RamFS *>(p) == &ram && dynamic_cast<RamFS *>(p)->blocks == 12);
    CHECK(dynamic_cast<ProcFS *>(p) == nullptr);
}

TEST(bad_casts_throw) {
    RamFS ram;
    std::string log;
    try {
        opaque(&dynamic_cast<ProcFS &>(*opaque<FileSystem *>(&ram)));
    } catch (const std::bad_cast &) {
        log += 'c';
    }
    try {
        FileSystem *none = opaque<FileSystem *>(nullptr);
        opaque(typeid(*none).name());
    } catch (const std::bad_typeid &) {
        log += 't';
    }
    CHECK(log == "ct");
}

struct Device {
    int id = 1;
    virtual ~Device() = default;
};
struct Reader : virtual Device {};
struct Writer : virtual Device {};
struct Disk : Reader, Writer, FileSystem {};

TEST(casts_across_multiple_and_virtual_bases) {
    Disk disk;
    Device *device = opaque<Device *>(&disk);
    CHECK(typeid(*device) == typeid(Disk));
    CHECK(dynamic_cast<Disk *>(device) == &disk && dynamic_cast<void *>(device) == &disk);
    CHECK(dynamic_cast<Writer *>(opaque<Reader *>(&disk)) == static_cast<Writer *>(&disk));
    CHECK(dynamic_cast<FileSystem *>(device) == static_cast<FileSystem *>(&disk));
    Reader reader;
    CHECK(dynamic_cast<Writer *>(opaque<Device *>(&reader)) == nullptr);
    int id = 0;
    try {
        throw disk;
    } catch (const Device &base) {
        id = base.id;
    }
    CHECK(id == 1);
}
