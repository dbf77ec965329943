/* A lookup fails, and the NULL that it returns is used after it has gone from the stack. */
#include <stdio.h>

struct zone {
    int first_code, last_code;
    int cents_per_kilo;
};

struct parcel {
    int postcode, kilos;
    const struct zone *zone;
};

static const struct zone zones[] = {{1000, 3999, 120}, {4000, 6999, 150}, {7100, 9999, 210}};
static struct parcel parcel = {.postcode = 7050, .kilos = 3};

const struct zone *find_zone(int postcode) {
    for (int i = 0; i < 3; i++)
        if (zones[i].first_code <= postcode && postcode <= zones[i].last_code) /* compare */
            return &zones[i];
    return NULL; /* cause */
}

void route(struct parcel *p) {
    p->zone = find_zone(p->postcode); /* store */
}

int price(const struct parcel *p) {
    int kilos = p->kilos;                   /* weigh */
    return kilos * p->zone->cents_per_kilo; /* crash */
}

int main(void) {
    route(&parcel);                       /* route */
    printf("%d cents\n", price(&parcel)); /* print */
}
