// The C++ runtime: exceptions across threads, a timed wait, streams, and unwinding through a signal frame.
#include "expect.h"
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <future>
#include <pthread.h>
#include <random>
#include <sstream>
#include <thread>
#include <unistd.h>
#include <unwind.h>

using namespace std::chrono_literals;

static int destroyed;
static bool saw_caller;

struct Guard {
    ~Guard() { destroyed++; }
};

[[gnu::noipa]] static void interrupt() {
    kill(getpid(), SIGUSR1);
    asm volatile("");
}

static void handle(int) {
    auto visit = [](_Unwind_Context *context, void *) {
        saw_caller |= _Unwind_GetRegionStart(context) == reinterpret_cast<_Unwind_Ptr>(interrupt);
        return _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, nullptr);
}

int main(int, char **argv) {
    auto thrown = std::async(std::launch::async, [] {
        Guard guard;
        return std::stoi("loong");
    });
    try {
        thrown.get();
        EXPECT(!"an exception");
    } catch (const std::invalid_argument &) {
        EXPECT(destroyed == 1);
    }

    std::mutex mutex;
    std::condition_variable never;
    std::unique_lock lock(mutex);
    EXPECT(!never.wait_for(lock, 10ms, [] { return false; }));
    std::ostringstream text;
    text << 1.5 << ' ' << std::filesystem::is_regular_file(argv[0]);
    EXPECT(text.str() == "1.5 1");
    std::random_device random;
    EXPECT(random() != random() || random() != random());

    // musl has no unwind tables, and its cancellation runs no destructors.
#ifdef __GLIBC__
    std::signal(SIGUSR1, handle);
    interrupt();
    EXPECT(saw_caller);

    pthread_t thread;
    auto wait = [](void *) -> void * {
        Guard guard;
        for (;;)
            pause();
    };
    EXPECT(pthread_create(&thread, nullptr, wait, nullptr) == 0);
    std::this_thread::sleep_for(100ms);
    EXPECT(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0 && destroyed == 2);
#else
    static_cast<void>(handle);
#endif
}
