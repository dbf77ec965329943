/* Has branches of each sort: on input, on nothing, and on input only for all that analysis knows.
 */
#include <stdio.h>

int weights[4] = {3, 1, 4, 1}, light, letters, unseen;

int main(int argc, char **argv) {
    for (int i = 0; i < 4; i++) /* fixed */
        light++;
    if (weights[2] > 2) /* memory */
        light--;
    if (getchar() > '9') /* input */
        letters++;
    if (argc > 5) {
        if (argv[5][0] == '-') /* unreached */
            unseen++;
    }
}
