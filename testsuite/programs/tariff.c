/* A division by zero, after one branch that leaves no trace and one that does. */
#include <stdio.h>

int rate, warnings, hours[3] = {4, 5, 6};

void choose(int code) {
    if (code > 100) /* choose */
        rate = 20;  /* high */
    else
        rate = 10; /* low */
}

void warn(void) {
    warnings++; /* warn */
}

void audit(int total) {
    if (total < 0) /* audit */
        warn();
}

int sum(int count) {
    int total = 0;
    for (int i = 0; i < count; i++)
        total += hours[i]; /* add */
    return total;
}

int clock_code(void) {
    return (int)(__builtin_ia32_rdtsc() >> 4) & 0xff;
}

int main(void) {
    choose(clock_code());
    int total = sum(3);
    audit(total);
    rate = 0;
    printf("%d\n", total / rate); /* crash */
    puts("done");                 /* after */
}
