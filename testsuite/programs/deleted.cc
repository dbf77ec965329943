// A virtual call on an object that was deleted.
#define APART __attribute__((noipa))

struct Shape {
    virtual ~Shape() = default;
    virtual int sides() const = 0;
};

struct Square : Shape {
    int sides() const override {
        return 4;
    }
};

int discarded;

APART Shape *make() {
    return new Square;
}

APART void discard(Shape *shape) {
    delete shape; /* cause */
    discarded++;
}

int main() {
    Shape *shape = make();
    discard(shape);
    return shape->sides() + 1;
}
