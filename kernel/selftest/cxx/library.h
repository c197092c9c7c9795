// A sample of the libraries. The end-to-end tests compare much more of them with Linux.

TEST(containers_throw_their_own_exceptions) {
    std::vector<std::string> words{"one", "two"};
    std::string log;
    try {
        log += words.at(opaque(2));
    } catch (const std::out_of_range &) {
        log += 'r';
    }
    try {
        opaque(std::stoi(words[0]));
    } catch (const std::invalid_argument &) {
        log += 'a';
    }
    CHECK(log == "ra");
}

TEST(snprintf_formats_and_truncates) {
    char text[16];
    int length = std::snprintf(text, opaque(sizeof text), "%03d %.2f %s", opaque(7), 0.125, "and the rest");
    CHECK(length == 21 && std::strcmp(text, "007 0.12 and th") == 0);
}

TEST(new_honours_alignment) {
    struct alignas(256) Wide {
        char byte;
    };
    auto wide = std::make_unique<Wide>();
    CHECK(opaque(reinterpret_cast<std::uintptr_t>(wide.get())) % 256 == 0);
}

TEST(a_throw_unlocks_a_mutex) {
    std::mutex mutex;
    try {
        std::lock_guard<std::mutex> held(mutex);
        CHECK(!mutex.try_lock());
        throw_fault();
    } catch (const Fault &) {
    }
    CHECK(mutex.try_lock());
    mutex.unlock();
}

TEST(call_once_is_retried_after_a_throw) {
    std::once_flag flag;
    int runs = 0;
    for (int round = 0; round < 3; round++) {
        try {
            std::call_once(flag, [&] {
                if (++runs == 1) throw_fault();
            });
        } catch (const Fault &) {
        }
    }
    CHECK(runs == 2);
}
