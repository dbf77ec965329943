/* x87, by the host's own long double.  Exceptions are masked, and their flags are not kept. */
#include "x86/unit_private.h"

#include <math.h>

enum { C0 = 1 << 8, C1 = 1 << 9, C2 = 1 << 10, C3 = 1 << 14, TOP_SHIFT = 11, ROUNDING_SHIFT = 10 };
enum { EXTENDED_SIZE = 10, ENVIRONMENT_STATUS = 4 };

static long double *st(ResX87 *x87, unsigned index) {
    return &x87->stack[(x87->top + index) % RES_X87_COUNT];
}

static void push(ResX87 *x87, long double value) {
    x87->top = (x87->top + RES_X87_COUNT - 1) % RES_X87_COUNT;
    x87->used |= 1U << x87->top;
    *st(x87, 0) = value;
}

static void pop(ResX87 *x87) {
    x87->used &= ~(1U << x87->top);
    x87->top = (x87->top + 1) % RES_X87_COUNT;
}

static bool is_named(const UnitStep *step, const char *name) {
    return g_str_equal(step->name, name);
}

static bool takes_integer(const UnitStep *step) {
    return step->name[1] == 'i';
}

static unsigned index_of(const UnitStep *step, unsigned operand) {
    return step->decoded->operands[operand].reg.value - ZYDIS_REGISTER_ST0;
}

static long double load(const UnitStep *step) {
    union {
        uint8_t bytes[sizeof(long double)];
        long double extended;
        double twice;
        float single;
        int64_t integer;
    } held = {0};
    uint8_t known[sizeof held];
    res_memory_read(step->memory, step->address, step->size, held.bytes, known);
    if (takes_integer(step))
        return (long double)((int64_t)((uint64_t)held.integer << (64 - 8 * step->size)) >>
                             (64 - 8 * step->size));
    return step->size == EXTENDED_SIZE    ? held.extended
           : step->size == sizeof(double) ? held.twice
                                          : held.single;
}

/* The operand that is not st0. */
static long double source(ResX87 *x87, const UnitStep *step) {
    if (step->size)
        return load(step);
    return *st(x87, step->decoded->visible_count
                        ? MAX(index_of(step, 0), index_of(step, step->decoded->visible_count - 1))
                        : 1);
}

static long double rounded(const ResX87 *x87, long double value) {
    long double (*const modes[])(long double) = {nearbyintl, floorl, ceill, truncl};
    return modes[x87->control >> ROUNDING_SHIFT & 3](value);
}

static void store(ResX87 *x87, const UnitStep *step) {
    long double value = *st(x87, 0);
    if (!step->size) {
        *st(x87, index_of(step, 0)) = value;
    } else if (takes_integer(step)) {
        long double whole = is_named(step, "fisttp") ? truncl(value) : rounded(x87, value),
                    limit = ldexpl(1, 8 * (int)step->size - 1);
        res_memory_store(
            step->memory, step->address, step->size,
            res_bits_exact((uint64_t)(int64_t)(whole >= -limit && whole < limit ? whole : -limit)));
    } else {
        double twice = (double)value;
        float single = (float)value;
        const void *bytes = step->size == EXTENDED_SIZE  ? (void *)&value
                            : step->size == sizeof twice ? (void *)&twice
                                                         : (void *)&single;
        res_memory_write(step->memory, step->address, step->size, bytes, NULL);
    }
}

/* @operation is "add", "subr" and so on, with what follows it in the mnemonic. */
static void compute(ResX87 *x87, const UnitStep *step, const char *operation) {
    long double *target = st(x87, step->size ? 0 : index_of(step, 0));
    long double a = *target, b = step->size ? load(step) : *st(x87, index_of(step, 1));
    bool reverses = operation[3] == 'r';
    if (g_str_has_prefix(operation, "add"))
        *target = a + b;
    else if (g_str_has_prefix(operation, "mul"))
        *target = a * b;
    else if (g_str_has_prefix(operation, "sub"))
        *target = reverses ? b - a : a - b;
    else
        *target = reverses ? b / a : a / b;
}

static void set_codes(ResX87 *x87, unsigned codes) {
    x87->status = (uint16_t)((x87->status & ~(C0 | C1 | C2 | C3)) | codes);
}

static void compare(ResX87 *x87, const UnitStep *step, long double other) {
    long double value = *st(x87, 0);
    bool unordered = isunordered(value, other), below = unordered || isless(value, other),
         equal = !islessgreater(value, other);
    if (!strstr(step->name, "comi")) {
        set_codes(x87, (below ? C0 : 0) | (unordered ? C2 : 0) | (equal ? C3 : 0));
        return;
    }
    step->slots[RES_CF] = res_bits_exact(below);
    step->slots[RES_PF] = res_bits_exact(unordered);
    step->slots[RES_ZF] = res_bits_exact(equal);
    step->slots[RES_AF] = step->slots[RES_SF] = step->slots[RES_LESS] = res_bits_exact(0);
}

static void examine(ResX87 *x87) {
    long double value = *st(x87, 0);
    unsigned kind = !(x87->used >> x87->top & 1) ? C3 | C0
                    : isnan(value)               ? C0
                    : isinf(value)               ? C2 | C0
                    : value == 0                 ? C3
                    : isnormal(value)            ? C2
                                                 : C3 | C2;
    set_codes(x87, kind | (signbit(value) ? C1 : 0));
}

/* @condition is "b", "nbe", "u" and so on. */
static void move_if(ResX87 *x87, const UnitStep *step, const char *condition) {
    bool holds = (strchr(condition, 'b') && step->slots[RES_CF].value) ||
                 (strchr(condition, 'e') && step->slots[RES_ZF].value) ||
                 (strchr(condition, 'u') && step->slots[RES_PF].value);
    if (holds != (condition[0] == 'n'))
        *st(x87, 0) = source(x87, step);
}

static void store_word(const UnitStep *step, unsigned offset, uint16_t word) {
    if (step->size)
        res_memory_store(step->memory, step->address + offset, sizeof word, res_bits_exact(word));
    else
        step->slots[RES_RAX] = (ResBits){(step->slots[RES_RAX].value & ~UINT64_C(0xffff)) | word,
                                         step->slots[RES_RAX].known | 0xffff};
}

static bool run_control(ResX87 *x87, const UnitStep *step) {
    uint16_t status = (uint16_t)(x87->status | x87->top << TOP_SHIFT);
    switch (step->decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_FNSTCW: store_word(step, 0, x87->control); return true;
    case ZYDIS_MNEMONIC_FNSTSW: store_word(step, 0, status); return true;
    case ZYDIS_MNEMONIC_FNSTENV:
        res_memory_forget(step->memory, res_range(step->address, step->size));
        store_word(step, 0, x87->control);
        store_word(step, ENVIRONMENT_STATUS, status);
        return true;
    case ZYDIS_MNEMONIC_FLDENV:
    case ZYDIS_MNEMONIC_FLDCW:
        x87->control = (uint16_t)res_memory_load(step->memory, step->address, 2).value;
        return true;
    case ZYDIS_MNEMONIC_FFREE:
        x87->used &= ~(1U << (x87->top + index_of(step, 0)) % RES_X87_COUNT);
        return true;
    case ZYDIS_MNEMONIC_FWAIT:
    case ZYDIS_MNEMONIC_FNCLEX: return true;
    default: return false;
    }
}

static bool run_unary(ResX87 *x87, const UnitStep *step) {
    long double *top = st(x87, 0), value = *top;
    switch (step->decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_FLD:
    case ZYDIS_MNEMONIC_FILD: push(x87, source(x87, step)); return true;
    case ZYDIS_MNEMONIC_FLDZ: push(x87, 0); return true;
    case ZYDIS_MNEMONIC_FLD1: push(x87, 1); return true;
    case ZYDIS_MNEMONIC_FCHS: *top = -value; return true;
    case ZYDIS_MNEMONIC_FABS: *top = fabsl(value); return true;
    case ZYDIS_MNEMONIC_FSQRT: *top = sqrtl(value); return true;
    case ZYDIS_MNEMONIC_FRNDINT: *top = rounded(x87, value); return true;
    case ZYDIS_MNEMONIC_FSCALE:
        *top = ldexpl(value, (int)CLAMP(*st(x87, 1), -1e6L, 1e6L));
        return true;
    case ZYDIS_MNEMONIC_FXAM: examine(x87); return true;
    case ZYDIS_MNEMONIC_FTST: compare(x87, step, 0); return true;
    case ZYDIS_MNEMONIC_FPREM:
        *top = fmodl(value, *st(x87, 1));
        set_codes(x87, 0);
        return true;
    case ZYDIS_MNEMONIC_FXCH:
        *top = source(x87, step);
        *st(x87, MAX(index_of(step, 0), index_of(step, step->decoded->visible_count - 1))) = value;
        return true;
    default: return false;
    }
}

/* Those that libm uses.  Only the instructions themselves round as they do. */
static bool run_transcendental(ResX87 *x87, const UnitStep *step) {
    long double *top = st(x87, 0), *next = st(x87, 1), extra;
    switch (step->decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_FLDPI: push(x87, M_PIl); return true;
    case ZYDIS_MNEMONIC_FLDL2E: push(x87, M_LOG2El); return true;
    case ZYDIS_MNEMONIC_FLDLN2: push(x87, M_LN2l); return true;
    case ZYDIS_MNEMONIC_FLDLG2: push(x87, log10l(2)); return true;
    case ZYDIS_MNEMONIC_FLDL2T: push(x87, log2l(10)); return true;
    case ZYDIS_MNEMONIC_F2XM1: __asm__("f2xm1" : "+t"(*top)); return true;
    case ZYDIS_MNEMONIC_FXTRACT:
        __asm__("fxtract" : "=t"(extra), "=u"(*top) : "0"(*top));
        push(x87, extra);
        return true;
    case ZYDIS_MNEMONIC_FYL2X:
        __asm__("fyl2x" : "=t"(*next) : "0"(*top), "u"(*next) : "st(1)");
        break;
    case ZYDIS_MNEMONIC_FYL2XP1:
        __asm__("fyl2xp1" : "=t"(*next) : "0"(*top), "u"(*next) : "st(1)");
        break;
    case ZYDIS_MNEMONIC_FPATAN:
        __asm__("fpatan" : "=t"(*next) : "0"(*top), "u"(*next) : "st(1)");
        break;
    default: return false;
    }
    pop(x87);
    return true;
}

bool res_x87_run(ResX87 *x87, const UnitStep *step) {
    if (step->name[0] != 'f' || run_control(x87, step) || run_unary(x87, step) ||
        run_transcendental(x87, step))
        return step->name[0] == 'f';
    const char *operation = step->name + 1 + takes_integer(step);
    if (g_str_has_prefix(operation, "cmov"))
        move_if(x87, step, operation + strlen("cmov"));
    else if (g_str_has_prefix(operation, "com") || g_str_has_prefix(operation, "ucom"))
        compare(x87, step, source(x87, step));
    else if (g_str_has_prefix(operation, "st"))
        store(x87, step);
    else if (strlen(operation) < 3 ||
             !strstr("add mul sub div", (char[]){operation[0], operation[1], operation[2], 0}))
        return false;
    else
        compute(x87, step, operation);
    for (size_t end = strlen(step->name); step->name[end - 1] == 'p'; end--)
        pop(x87);
    return true;
}
