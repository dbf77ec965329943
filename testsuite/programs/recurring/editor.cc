// Applies commands to a document.  Undoing with nothing to undo loses the selection.
#include <cstdio>
#include <stdexcept>

struct Document {
    int text[16] = {}, depth = 0;
    int *selection = text;
};

struct Command {
    virtual void apply(Document &document) = 0;
};

struct Type : Command {
    void apply(Document &document) override {
        if (document.depth < 3)
            document.depth++;
    }
};

struct Undo : Command {
    void apply(Document &document) override {
        if (document.depth)
            document.depth--;
        else
            document.selection = nullptr; /* cause */
    }
};

struct Cut : Command {
    void apply(Document &document) override {
        *document.selection = 0;
    }
};

Document document;
Type type;
Undo undo;
Cut cut;

__attribute__((noinline)) Command &parse(int key) {
    if (key == 'u')
        return undo;
    if (key == 'x')
        return cut;
    if (key < 'a')
        throw std::invalid_argument("no such key");
    return type;
}

int main() {
    for (int key; (key = std::getchar()) != EOF;) {
        try {
            parse(key).apply(document);
        } catch (const std::invalid_argument &) {
            document.depth = 1;
        }
    }
}
