/* Logs each reading with its checksum.  A refund takes the balance below zero, and an audit finds
 * that later. */
#include <assert.h>
#include <stdio.h>

long balance = 100, peak, spikes;

__attribute__((noinline)) static unsigned checksum(unsigned long number) {
    unsigned sum = 0;
    for (int round = 0; round < 2000; round++) {
        number = number * 6364136223846793005 + 1442695040888963407;
        if (number >> 63)
            sum = sum / 3 + (unsigned)(number >> 20);
        else
            sum ^= (unsigned)(number >> 9) % 1021;
    }
    return sum;
}

__attribute__((noinline)) static void note(char kind, long amount) {
    if (kind == 'd')
        balance += amount;
    else if (kind == 'r')
        balance -= amount; /* cause */
    else if (amount > peak)
        peak = amount;
    else if (amount & 1)
        spikes++;
}

__attribute__((noinline)) static void audit(void) {
    assert(balance >= 0);
}

int main(void) {
    char kind;
    for (long amount; scanf(" %c %ld", &kind, &amount) == 2;) {
        if (kind == 'a')
            audit();
        note(kind, amount);
        printf("%c %08x\n", kind, checksum((unsigned long)amount));
    }
}
