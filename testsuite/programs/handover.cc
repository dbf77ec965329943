// One thread resets a shared_ptr between another's check and its use.
#include <memory>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <unistd.h>

struct Account {
    long balance = 0;
};

static std::mutex guard;
static std::shared_ptr<Account> current = std::make_shared<Account>(), keeper = current;
static pthread_barrier_t go;

static void start() {}

static bool is_open() {
    std::lock_guard<std::mutex> held(guard);
    return current != nullptr; /* check */
}

static void close_account() {
    std::lock_guard<std::mutex> held(guard);
    current.reset(); /* clear */
}

int main() {
    pthread_barrier_init(&go, nullptr, 2);
    std::thread closer([] {
        pthread_barrier_wait(&go);
        start();
        close_account();
        pause(); /* cleared */
    });
    pthread_barrier_wait(&go);
    start();
    if (is_open()) {
        std::lock_guard<std::mutex> held(guard); /* between */
        current->balance++;                      /* use */
    }
    closer.join();
}
