// Uses the parts of the runtime that are compiled into the archive, and not only into its headers.
#include <condition_variable>
#include <cstdio>
#include <filesystem>
#include <future>
#include <iostream>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

static bool threads_take_turns() {
    std::mutex mutex;
    std::condition_variable changed;
    std::string order;
    std::vector<std::thread> threads;
    for (size_t turn = 4; turn-- > 0;) {
        threads.emplace_back([&, turn] {
            std::unique_lock lock(mutex);
            changed.wait(lock, [&] { return order.size() == turn; });
            order += std::to_string(turn);
            changed.notify_all();
        });
    }
    for (auto &thread : threads) thread.join();
    return order == "0123";
}

static bool an_exception_crosses_threads() {
    try {
        std::async(std::launch::async, [] { return std::string("short").at(99); }).get();
    } catch (const std::out_of_range &) {
        return true;
    }
    return false;
}

static bool the_library_throws() {
    try {
        (void)std::filesystem::file_size("/no/such/file");
    } catch (const std::filesystem::filesystem_error &error) {
        return error.code() == std::errc::no_such_file_or_directory;
    }
    return false;
}

static bool streams_convert() {
    std::stringstream stream, other;
    stream.imbue(std::locale(std::locale::classic(), new std::numpunct<char>));
    stream << 2.5 << ' ' << std::hex << 255;
    other.swap(stream);
    return other.str() == "2.5 ff";
}

#ifdef ENTRY
extern "C" int ENTRY() {
#else
int main() {
#endif
    bool good = threads_take_turns() && an_exception_crosses_threads() && the_library_throws() && streams_convert();
    std::cout << (good ? "the runtime works" : "the runtime is broken") << std::endl;
    return !good;
}
