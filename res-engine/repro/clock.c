/* A replica's clocks.  Each step takes a nanosecond, and a wait takes as long as it must. */
#include "corefile/symbols.h"
#include "repro/replica.h"
#include "x86/abi.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, UPTIME_SECONDS = 1234567 };

static uint64_t origin_of(const ResReplica *replica, int clock) {
    bool is_real = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    return (uint64_t)(is_real ? replica->stage->world.now : UPTIME_SECONDS) * NANOSECONDS;
}

uint64_t res_replica_deadline(ResReplica *replica, uint64_t address, int clock) {
    if (!address)
        return RES_NEVER;
    struct timespec time;
    res_guest_read(replica->guest, address, &time, sizeof time);
    uint64_t total = MIN((uint64_t)time.tv_sec, UINT32_MAX) * NANOSECONDS + (uint32_t)time.tv_nsec;
    return clock < 0 ? res_replica_now(replica) + total
                     : total - MIN(total, origin_of(replica, clock));
}

static void write_time(ResReplica *replica, uint64_t address, int clock, unsigned unit) {
    uint64_t now = origin_of(replica, clock) + res_replica_now(replica);
    const uint64_t parts[] = {now / NANOSECONDS, now % NANOSECONDS / unit};
    if (address)
        res_memory_write(replica->guest->memory, address,
                         unit == NANOSECONDS ? sizeof *parts : sizeof parts, (uint8_t *)parts,
                         NULL);
}

bool res_replica_read_clock(ResReplica *replica, uint64_t number, const uint64_t *arguments,
                            int64_t *result) {
    *result = 0;
    switch (number) {
    case SYS_clock_gettime: write_time(replica, arguments[1], (int)arguments[0], 1); break;
    case SYS_gettimeofday:
        write_time(replica, arguments[0], CLOCK_REALTIME, NANOSECONDS / G_USEC_PER_SEC);
        break;
    case SYS_time:
        write_time(replica, arguments[0], CLOCK_REALTIME, NANOSECONDS);
        *result = replica->stage->world.now + (int64_t)(res_replica_now(replica) / NANOSECONDS);
        break;
    default: return false;
    }
    replica->read_clock = true;
    return true;
}

/* For any other function, glibc then makes the system call. */
void res_replica_call_vdso(ResReplica *replica) {
    ResRegisters *registers = replica->guest->registers;
    ResSymbol symbol = {.name = ""};
    res_core_symbol_at(replica->stage->core, registers->pc, &symbol);
    uint64_t number = g_str_has_suffix(symbol.name, "clock_gettime")  ? SYS_clock_gettime
                      : g_str_has_suffix(symbol.name, "gettimeofday") ? SYS_gettimeofday
                      : g_str_has_suffix(symbol.name, "time")         ? SYS_time
                                                                      : UINT64_MAX;
    const uint64_t arguments[] = {registers->slots[RES_RDI].value, registers->slots[RES_RSI].value};
    int64_t result;
    if (!res_replica_read_clock(replica, number, arguments, &result))
        result = -ENOSYS;
    uint64_t sp = registers->slots[RES_RSP].value;
    registers->slots[RES_RAX] = res_bits_exact((uint64_t)result);
    registers->slots[RES_RSP] = res_bits_exact(sp + RES_ABI_WORD);
    registers->pc = res_memory_load(replica->guest->memory, sp, RES_ABI_WORD).value;
    res_replica_actor(replica)->calls.count -= res_replica_actor(replica)->calls.count > 0;
}
