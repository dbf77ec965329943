/* Nested loops around the allocator, in a process that seems to have had a second thread. */
#include <stdlib.h>
#include <string.h>

struct node {
    struct node *next;
    char *name;
    long *values;
    int count;
};

static volatile long sink;

__attribute__((noinline)) static struct node *make(int i) {
    struct node *node = (i + 2) % 3 ? calloc(1, sizeof *node) : malloc(sizeof *node);
    *node = (struct node){.name = strdup(i & 1 ? "a fairly long name of a node" : "short")};
    return node;
}

static void add(struct node *node, long value) {
    node->values = realloc(node->values, (node->count + 1) * 6 * sizeof(long));
    node->values[node->count++] = value;
}

static void drop(struct node *node) {
    free(node->values);
    free(node->name);
    free(node);
}

static long churn(int rounds, int seed) {
    struct node *head = NULL;
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
        struct node *node = make(i + seed);
        node->next = head;
        head = node;
        for (int k = 0; k < (i * 2 + seed) % 4; k++)
            add(node, i * 1000 + k);
        long *scratch = calloc(8, sizeof *scratch);
        sum += scratch[4];
        scratch[4] = i + 77;
        if (scratch[4] & 1)
            sink = sum;
        free(scratch);
        if (i % 2) {
            sum += head->count + head->name[1];
            head = head->next;
            drop(node);
        }
    }
    return sum + (long)head;
}

int main(void) {
    /* This is glibc's note of that.  The recorder cannot follow a real thread. */
    __asm__ volatile("movl $1, %fs:0x18");
    long sum = churn(7, 1);
    struct node *node = make(2);
    node->values = NULL; /* cause */
    free(malloc(sum & 63));
    sink = **(long *volatile *)&node->values;
}
