/* The first call leaves no trace of its way, and several ways through it come to one state. */
#include <memory>

struct Connection {
    int descriptor;
};

struct Watcher {
    std::weak_ptr<Connection> connection;
};

__attribute__((noinline)) int poll(Watcher &watcher) {
    auto held = watcher.connection.lock();
    return held->descriptor;
}

int main() {
    Watcher watcher;
    auto owner = std::make_shared<Connection>();
    watcher.connection = owner;
    poll(watcher);
    owner.reset();
    return poll(watcher);
}
