// Containers, strings, smart pointers, algorithms and locks.

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <shared_mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

using namespace std::chrono_literals;

static void words() {
    std::string text = "the quick brown fox jumps over the lazy dog and the quick cat";
    std::map<std::string, int> counts;
    std::unordered_map<std::string, std::size_t> places;
    for (std::size_t start = 0, end; start < text.size(); start = end + 1) {
        end = std::min(text.find(' ', start), text.size());
        counts[text.substr(start, end - start)]++;
        places.emplace(text.substr(start, end - start), start);
    }
    for (auto &[word, count] : counts) std::printf("%s=%d@%zu ", word.c_str(), count, places.at(word));
    text.replace(text.rfind("quick"), 5, "extraordinarily slow").insert(0, 3, '>').erase(10, 4);
    std::printf("\n%s %s %s\n", text.c_str(), std::to_string(-1.5).c_str(), std::to_string(1ull << 63).c_str());
    std::wstring wide = L"wide";
    wide += std::wstring(20, L'-') + L"string";
    std::printf("%ls %zu %d\n", wide.c_str(), wide.find(L's'), wide < L"wider");

    char digits[32];
    double number = 0;
    *std::to_chars(digits, digits + 31, 0.1 + 0.2).ptr = 0;
    std::from_chars(digits, digits + 31, number);
    std::printf("%s %d\n", digits, number == 0.1 + 0.2);
}

static void numbers() {
    std::vector<unsigned> values(5000);
    unsigned state = 1;
    std::generate(values.begin(), values.end(), [&] { return (state = state * 1664525 + 1013904223) >> 20; });
    std::set<unsigned> distinct(values.begin(), values.end());
    std::stable_sort(values.begin(), values.end(), [](auto a, auto b) { return a % 7 < b % 7; });
    std::deque<unsigned> queue(values.begin(), values.end());
    queue.erase(queue.begin() + 100, queue.begin() + 4000);
    std::list<unsigned> list(queue.begin(), queue.end());
    list.sort();
    list.unique();
    auto hash = [](unsigned long sum, unsigned value) { return sum * 31 + value; };
    std::printf("%zu %zu %lx\n", distinct.size(), list.size(), std::accumulate(queue.begin(), queue.end(), 0ul, hash));
}

static void ownership() {
    auto shared = std::shared_ptr<int>(new int(4), [](int *value) {
        std::printf("deleting %d\n", *value);
        delete value;
    });
    std::weak_ptr<int> weak = shared;
    std::printf("%ld owners\n", weak.lock().use_count());
    shared.reset();
    std::printf("expired: %d\n", weak.expired());
}

static void locks() {
    std::recursive_mutex recursive;
    std::scoped_lock outer(recursive);
    std::scoped_lock inner(recursive);
    std::shared_mutex shared;
    shared.lock_shared();
    std::printf("second reader %d, ", shared.try_lock_shared());
    std::printf("writer %d, ", shared.try_lock());
    shared.unlock_shared();
    shared.unlock_shared();
    std::printf("writer %d, ", shared.try_lock());
    std::printf("reader %d\n", shared.try_lock_shared());
    shared.unlock();

    std::timed_mutex timed;
    timed.lock();
    auto start = std::chrono::steady_clock::now();
    std::printf("timed %d, ", timed.try_lock_for(2ms));
    std::this_thread::sleep_for(2ms);
    std::printf("waited %d\n", std::chrono::steady_clock::now() - start >= 4ms);
    timed.unlock();
    std::atomic<long> counter{5};
    std::printf("%ld\n", counter += 2);
}

int main() {
    words();
    numbers();
    ownership();
    locks();
}
