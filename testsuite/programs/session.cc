// One thread resets a shared_ptr between another's test and its use.
#include <atomic>
#include <memory>
#include <thread>
#include <unistd.h>

struct Session {
    int requests = 0;
};

static std::shared_ptr<Session> current = std::make_shared<Session>();
static std::atomic<int> stage;

static void expire() {
    while (stage != 1)
        ;
    current.reset(); /* cause */
    stage = 2;
    for (;;)
        pause();
}

int main() {
    std::thread(expire).detach();
    if (current) { /* check */
        stage = 1;
        while (stage != 2)
            ;
        return ++current->requests; /* use */
    }
}
