#include <stdexcept>

namespace depot {
struct NoRoute : std::runtime_error {
    using std::runtime_error::runtime_error;
};

__attribute__((noipa)) int plan(int stops) {
    if (stops > 3)
        throw NoRoute("too many stops"); /* throw */
    return stops;
}
} // namespace depot

int main(int argc, char **) {
    return depot::plan(argc + 3) + 1;
}
