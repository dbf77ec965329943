/* Between cause and crash, a function that has no loop makes a great many branches. */
#include <stdio.h>

int one = 1, *limit = &one;

static unsigned churn(unsigned x, int depth) { /* floods */
    if (!depth)                                /* recurses */
        return x;
    return churn(x + 1, depth - 1) ^ churn(x * 3, depth - 1);
}

int main(void) {
    unsigned sum = 0;
    for (int event; (event = getchar()) != EOF;) {
        if (event == 'z')
            limit = NULL; /* cause */
        else if (event == '=')
            sum += *limit;
        else
            sum += churn(sum + event, 11);
    }
    if (sum) /* afterwards */
        puts("done");
}
