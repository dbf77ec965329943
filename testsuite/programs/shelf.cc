// A crash in a member function of a template.
namespace depot {

template <typename Item> struct Shelf {
    Item *items = nullptr;
    Item front() const {
        return *items;
    }
};

} // namespace depot

int main() {
    depot::Shelf<int> shelf;
    return shelf.front();
}
