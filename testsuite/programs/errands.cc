/* Pairs of bugs that share a helper, for triage.  Usage: errands BUG PLACE */
#include <stdlib.h>
#include <string.h>

#define BUG __attribute__((noipa)) void

namespace {
struct Letter {
    char *text;
};

struct Desk {
    Letter *letter, *spare;
    int moves;

    void hold(Letter *chosen) {
        letter = chosen;
    }

    void clear() {
        letter = nullptr;
    }
} desk;

void put(Letter *letter) {
    free(letter);
}

void discard(Desk *used) {
    free(used->letter);
}

__attribute__((noipa)) Letter *find(const char *name) {
    return strcmp(name, "spare") ? nullptr : desk.spare;
}
} // namespace

BUG ask_for_bill(Desk *used) {
    used->letter = find("bill");
}

BUG ask_for_card(Desk *used) {
    used->letter = find("card");
}

BUG hold_none(Desk *used) {
    used->hold(nullptr);
}

BUG hold_less(Desk *used) {
    used->hold(nullptr);
    used->moves--;
}

BUG post(Desk *used) {
    put(used->letter);
    used->moves++;
}

BUG shred(Desk *used) {
    put(used->letter);
    used->moves--;
}

BUG tidy(Desk *used) {
    used->clear();
}

BUG leave(Desk *used) {
    discard(used);
    used->moves++;
}

int main(int, char **words) {
    desk.letter = (Letter *)malloc(sizeof(Letter));
    desk.letter->text = words[0];
    switch (*words[1]) {
    case 'b': ask_for_bill(&desk); break;
    case 'c': ask_for_card(&desk); break;
    case 'n': hold_none(&desk); break;
    case 'l': hold_less(&desk); break;
    case 'p': post(&desk); break;
    case 's': shred(&desk); break;
    case 't': tidy(&desk); break;
    case 'd': leave(&desk); break;
    }
    return *desk.letter->text;
}
