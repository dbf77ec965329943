/* About a million steps of calls, loops and heap structures.  The cause of the crash comes first.
 */
#include <stdlib.h>

enum { ACCOUNTS = 4096, TRANSFERS = 7350 };

struct account {
    long balance;
    int movements;
};

struct ledger {
    struct account *accounts, *reserve;
    long volume;
    unsigned seed;
};

static struct ledger ledger;

unsigned pick(unsigned limit) {
    ledger.seed = ledger.seed * 1103515245 + 12345;
    return (ledger.seed >> 16) % limit;
}

void post(struct account *account, long amount) {
    account->balance += amount;
    account->movements++;
}

void transfer(struct ledger *book) {
    long amount = pick(1000);
    post(&book->accounts[pick(ACCOUNTS)], -amount);
    post(&book->accounts[pick(ACCOUNTS)], amount);
    book->volume += amount;
}

void settle(struct ledger *book) {
    book->reserve = NULL; /* cause */
    book->seed = 1;
    book->volume = 0;
    for (int i = 0; i < ACCOUNTS; i++)
        book->accounts[i] = (struct account){.balance = 100};
    for (int i = 0; i < TRANSFERS; i++)
        transfer(book);
}

int main(void) {
    ledger.accounts = malloc(ACCOUNTS * sizeof *ledger.accounts);
    settle(&ledger);
    post(ledger.reserve, ledger.volume);
}
