/* Bit-fields that share their bytes, set one after another. */
#define APART __attribute__((noipa))

struct {
    unsigned lamp : 1, gear : 3;
    int tilt : 3;
    unsigned trip : 10;
} dash = {.lamp = 1, .gear = 2};

APART void shift(unsigned gear) {
    dash.gear = gear; /* gear */
}

APART void lean(int tilt) {
    dash.tilt = tilt; /* tilt */
}

APART void drive(void) {
    dash.trip = 700; /* trip */
}

int *volatile nowhere;

int main(void) {
    shift(5);
    lean(-3);
    drive();
    return *nowhere;
}
