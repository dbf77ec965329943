/* The registers as gdb numbers them.  One that is known only in part is unavailable. */
#include "requests.h"

#include <string.h>

/* Up to gs_base this is gdb's built-in layout for x86-64 Linux, which needs no XML. */
enum {
    GDB_RIP = RES_GENERAL_COUNT,
    GDB_EFLAGS,
    GDB_SEGMENT0,
    GDB_ST0 = GDB_SEGMENT0 + 6,
    GDB_FCTRL = GDB_ST0 + 8,
    GDB_XMM0 = GDB_FCTRL + 8,
    GDB_MXCSR = GDB_XMM0 + 16,
    GDB_ORIG_RAX,
    GDB_FS_BASE,
    GDB_GS_BASE,
    GDB_YMM0H,
    GDB_XMM16 = GDB_YMM0H + 16,
    GDB_YMM16H = GDB_XMM16 + 16,
    GDB_K0 = GDB_YMM16H + 16,
    GDB_ZMM0H = GDB_K0 + RES_MASK_COUNT,
};

enum { XCR0_AVX = 0x4, XCR0_AVX512 = 0xe0, WIDEST_REGISTER = 32 };

typedef struct {
    const ResThread *thread;
    const ResRegisters *registers; /* NULL if they are all unknown */
    bool at_core;
} State;

/* Registers of one kind, with consecutive numbers. */
typedef struct Bank Bank;
struct Bank {
    const char *feature;
    unsigned number, count, size;
    const char *type;
    /* Either a list with commas, or a name in which # stands for a number, counted from @first. */
    const char *names;
    unsigned first;
    bool (*read)(const Bank *bank, unsigned index, const State *state, uint8_t *bytes);
    unsigned slot, stride; /* for read_slots */
};

static bool put(uint64_t value, unsigned size, uint8_t *bytes) {
    value = GUINT64_TO_LE(value);
    memcpy(bytes, &value, size);
    return true;
}

static bool read_slots(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    const ResBits *slot = &state->registers->slots[bank->slot + index * bank->stride];
    for (unsigned done = 0; done < bank->size; done += sizeof slot->value, slot++) {
        if (!res_bits_is_exact(*slot))
            return false;
        put(slot->value, sizeof slot->value, bytes + done);
    }
    return true;
}

static bool read_pc(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    return put(state->registers->pc, bank->size, bytes);
}

static bool read_flags(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    /* The bits that user code runs with: the one that is always set, and IF. */
    enum { USER_FLAGS = 0x202 };
    if (state->at_core)
        return put(state->thread->rflags, bank->size, bytes);
    for (unsigned slot = RES_CF; res_register_is_flag(slot); slot++)
        if (!(state->registers->slots[slot].known & 1))
            return false;
    return put(res_registers_rflags(state->registers).value | USER_FLAGS, bank->size, bytes);
}

static bool read_segment(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    const ResThread *thread = state->thread;
    uint16_t selectors[] = {thread->cs, thread->ss, thread->ds, thread->es, thread->fs, thread->gs};
    return put(selectors[index], bank->size, bytes);
}

static bool read_syscall(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    return state->at_core && put((uint64_t)state->thread->syscall, bank->size, bytes);
}

/* The x87 unit and MXCSR's exception bits are not replayed, so only the core has them. */

enum { FXSAVE_STATUS = 2, FXSAVE_TAGS = 4, FXSAVE_MXCSR = 24, FXSAVE_STACK = 32, FXSAVE_SLOT = 16 };

static bool read_fxsave(const State *state, size_t offset, size_t size, uint8_t *bytes) {
    if (!state->at_core || !state->thread->fxsave)
        return false;
    memcpy(bytes, state->thread->fxsave + offset, size);
    return true;
}

static bool read_mxcsr(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    return read_fxsave(state, FXSAVE_MXCSR, bank->size, bytes);
}

static bool read_x87_stack(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    return read_fxsave(state, FXSAVE_STACK + index * FXSAVE_SLOT, bank->size, bytes);
}

/* FXSAVE keeps one bit of each register's tag; the rest follows from the register's value. */
static unsigned full_tag(const uint8_t *fxsave, unsigned physical) {
    enum { VALID, ZERO, SPECIAL, EMPTY, MAX_EXPONENT = 0x7fff };
    if (!(fxsave[FXSAVE_TAGS] >> physical & 1))
        return EMPTY;
    unsigned top = fxsave[FXSAVE_STATUS + 1] >> 3 & 7;
    const uint8_t *value = fxsave + FXSAVE_STACK + (size_t)((physical - top) & 7) * FXSAVE_SLOT;
    unsigned exponent = (value[8] | (unsigned)value[9] << 8) & MAX_EXPONENT;
    if (exponent == 0)
        return memcmp(value, (uint8_t[8]){0}, 8) == 0 ? ZERO : SPECIAL;
    return exponent != MAX_EXPONENT && value[7] & 0x80 ? VALID : SPECIAL;
}

static bool read_x87_control(const Bank *bank, unsigned index, const State *state, uint8_t *bytes) {
    static const struct {
        uint8_t offset, size;
    } fields[] = {{0, 2}, {2, 2}, {FXSAVE_TAGS, 1}, {12, 4}, {8, 4}, {20, 4}, {16, 4}, {6, 2}};
    put(0, bank->size, bytes);
    if (!read_fxsave(state, fields[index].offset, fields[index].size, bytes))
        return false;
    if (fields[index].offset != FXSAVE_TAGS)
        return true;
    unsigned tags = 0;
    for (unsigned physical = 0; physical < 8; physical++)
        tags |= full_tag(state->thread->fxsave, physical) << 2 * physical;
    return put(tags, bank->size, bytes);
}

#define LANES(vector, lane)                                                                        \
    read_slots, RES_VECTOR0 + (vector)*RES_VECTOR_LANES + (lane), RES_VECTOR_LANES

static const Bank banks[] = {
    {"core", RES_RAX, 6, 8, "int64", "rax,rbx,rcx,rdx,rsi,rdi", 0, read_slots, RES_RAX, 1},
    {"core", RES_RBP, 2, 8, "data_ptr", "rbp,rsp", 0, read_slots, RES_RBP, 1},
    {"core", RES_R8, 8, 8, "int64", "r#", 8, read_slots, RES_R8, 1},
    {"core", GDB_RIP, 1, 8, "code_ptr", "rip", 0, read_pc, 0, 0},
    {"core", GDB_EFLAGS, 1, 4, "i386_eflags", "eflags", 0, read_flags, 0, 0},
    {"core", GDB_SEGMENT0, 6, 4, "int32", "cs,ss,ds,es,fs,gs", 0, read_segment, 0, 0},
    {"core", GDB_ST0, 8, 10, "i387_ext", "st#", 0, read_x87_stack, 0, 0},
    {"core", GDB_FCTRL, 8, 4, "int", "fctrl,fstat,ftag,fiseg,fioff,foseg,fooff,fop", 0,
     read_x87_control, 0, 0},
    {"sse", GDB_XMM0, 16, 16, "vec128", "xmm#", 0, LANES(0, 0)},
    {"sse", GDB_MXCSR, 1, 4, "i386_mxcsr", "mxcsr", 0, read_mxcsr, 0, 0},
    {"linux", GDB_ORIG_RAX, 1, 8, "int", "orig_rax", 0, read_syscall, 0, 0},
    {"segments", GDB_FS_BASE, 2, 8, "int", "fs_base,gs_base", 0, read_slots, RES_FS_BASE, 1},
    {"avx", GDB_YMM0H, 16, 16, "uint128", "ymm#h", 0, LANES(0, 2)},
    {"avx512", GDB_XMM16, 16, 16, "vec128", "xmm#", 16, LANES(16, 0)},
    {"avx512", GDB_YMM16H, 16, 16, "uint128", "ymm#h", 16, LANES(16, 2)},
    {"avx512", GDB_K0, RES_MASK_COUNT, 8, "uint64", "k#", 0, read_slots, RES_MASK0, 1},
    {"avx512", GDB_ZMM0H, RES_VECTOR_COUNT, 32, "v2ui128", "zmm#h", 0, LANES(0, 4)},
};

static State current_state(const Remote *remote) {
    const Session *session = remote->session;
    State state = {.thread = session_thread(session, remote->general_lwp),
                   .at_core = session_position(session) == 0};
    if (state.thread && state.at_core)
        state.registers = &state.thread->registers;
    else if (state.thread)
        state.registers =
            view_thread_registers(timeline_view(session->timeline), state.thread->lwp);
    return state;
}

static bool append_register(const State *state, uint64_t number, GString *reply) {
    for (const Bank *bank = banks; bank < banks + G_N_ELEMENTS(banks); bank++) {
        if (number - bank->number >= bank->count)
            continue;
        uint8_t bytes[WIDEST_REGISTER];
        if (state->registers && bank->read(bank, (unsigned)(number - bank->number), state, bytes)) {
            packet_append_hex(reply, bytes, bank->size);
            return true;
        }
        for (unsigned i = 0; i < bank->size; i++)
            g_string_append(reply, "xx");
    }
    return false;
}

void request_registers(Remote *remote, const char *arguments, GString *reply) {
    State state = current_state(remote);
    for (unsigned number = 0; number <= GDB_GS_BASE; number++)
        append_register(&state, number, reply);
}

void request_register(Remote *remote, const char *arguments, GString *reply) {
    State state = current_state(remote);
    append_register(&state, packet_take_number(&arguments), reply);
    if (!reply->len)
        g_string_append(reply, REPLY_ERROR);
}

/* With these three at hand, gdb steps without asking for the rest. */
void reply_append_frame_registers(const Remote *remote, GString *reply) {
    static const unsigned numbers[] = {RES_RBP, RES_RSP, GDB_RIP};
    State state = current_state(remote);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        size_t length = reply->len;
        g_string_append_printf(reply, "%02x:", numbers[i]);
        if (append_register(&state, numbers[i], reply))
            g_string_append_c(reply, ';');
        else
            g_string_truncate(reply, length);
    }
}

/* The target description */

/* @bits names them from the lowest up, with commas; some have no name. */
static void describe_flags(const char *type, const char *bits, GString *xml) {
    g_auto(GStrv) names = g_strsplit(bits, ",", -1);
    g_string_append_printf(xml, "<flags id='%s' size='4'>", type);
    for (unsigned bit = 0; names[bit]; bit++)
        if (*names[bit])
            g_string_append_printf(xml, "<field name='%s' start='%u' end='%u'/>", names[bit], bit,
                                   bit);
    g_string_append(xml, "</flags>");
}

static void describe_vectors(GString *xml) {
    static const struct {
        const char *name, *element;
        unsigned count;
    } shapes[] = {{"v4_float", "ieee_single", 4}, {"v2_double", "ieee_double", 2},
                  {"v16_int8", "int8", 16},       {"v8_int16", "int16", 8},
                  {"v4_int32", "int32", 4},       {"v2_int64", "int64", 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        g_string_append_printf(xml, "<vector id='%s' type='%s' count='%u'/>", shapes[i].name,
                               shapes[i].element, shapes[i].count);
    g_string_append(xml, "<vector id='v2ui128' type='uint128' count='2'/><union id='vec128'>");
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        g_string_append_printf(xml, "<field name='%s' type='%s'/>", shapes[i].name, shapes[i].name);
    g_string_append(xml, "<field name='uint128' type='uint128'/></union>");
}

/* A type is known only in the feature that defines it. */
static void describe_type(const char *type, GString *xml) {
    if (g_str_equal(type, "i386_eflags"))
        describe_flags(type, "CF,,PF,,AF,,ZF,SF,TF,IF,DF,OF,,,NT,,RF,VM,AC,VIF,VIP,ID", xml);
    else if (g_str_equal(type, "i386_mxcsr"))
        describe_flags(type, "IE,DE,ZE,OE,UE,PE,DAZ,IM,DM,ZM,OM,UM,PM,,,FZ", xml);
    else if (g_str_equal(type, "vec128"))
        describe_vectors(xml);
}

static void describe_bank(const Bank *bank, GString *xml) {
    bool is_numbered = strchr(bank->names, '#');
    g_auto(GStrv) parts = g_strsplit(bank->names, is_numbered ? "#" : ",", -1);
    const char *group = bank->number == GDB_FCTRL   ? " group='float'"
                        : bank->number == GDB_MXCSR ? " group='vector'"
                                                    : "";
    for (unsigned i = 0; i < bank->count; i++) {
        g_autofree char *name = is_numbered
                                    ? g_strdup_printf("%s%u%s", parts[0], bank->first + i, parts[1])
                                    : g_strdup(parts[i]);
        g_string_append_printf(xml, "<reg name='%s' bitsize='%u' type='%s' regnum='%u'%s/>", name,
                               8 * bank->size, bank->type, bank->number + i, group);
    }
}

void describe_registers(const ResCore *core, GString *xml) {
    uint64_t xcr0 = res_core_process(core)->xcr0;
    unsigned limit = !(xcr0 & XCR0_AVX) ? GDB_YMM0H : !(xcr0 & XCR0_AVX512) ? GDB_XMM16 : G_MAXUINT;
    const Bank *end = banks + G_N_ELEMENTS(banks);
    g_string_append(xml, "<target version='1.0'><architecture>i386:x86-64</architecture>"
                         "<osabi>GNU/Linux</osabi>");
    for (const Bank *bank = banks, *next = banks; bank < end && bank->number < limit;) {
        g_string_append_printf(xml, "<feature name='org.gnu.gdb.i386.%s'>", bank->feature);
        for (; next < end && g_str_equal(next->feature, bank->feature); next++)
            describe_type(next->type, xml);
        for (; bank < next; bank++)
            describe_bank(bank, xml);
        g_string_append(xml, "</feature>");
    }
    g_string_append(xml, "</target>");
}
