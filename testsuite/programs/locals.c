/* Failures over the locals of main, whose call is in no history. */
#include <assert.h>
#include <stdio.h>

#define APART __attribute__((noinline))

#ifdef UNSET
__attribute__((constructor)) static void dirty(void) {
    volatile long junk[4096];
    for (int i = 0; i < 4096; i++)
        junk[i] = 0x4040;
}

int main(void) {
    long *volatile targets[2048]; /* deeper than the loader saves registers, on any CPU */
    return (int)*targets[0];      /* unset: cause */
}
#else
struct pool {
    int users, size;
};

APART void release(struct pool *pool) {
    pool->users--; /* unbalanced: cause */
}

APART void use(struct pool *pool, int fails) {
    pool->users++;
    if (fails)
        release(pool);
    pool->size += 2;
    release(pool);
}

APART void check(const struct pool *pool) {
    assert(pool->users >= 0);
}

int main(int argc, char **argv) {
    struct pool pool = {0, 0};
    for (int i = 0; i < 4; i++) {
        use(&pool, i == 2 + argc);
        printf("%d\n", pool.size);
    }
    check(&pool);
}
#endif
