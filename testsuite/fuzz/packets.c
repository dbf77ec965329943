/* The input is all that gdb sends to res-replay on one connection. */
#include "fuzz.h"

#include "gdb-plugin/replay/requests.h"
#include "testsuite/unit/recording.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* An input fits in the socket's buffer, and one that is cut here still holds hundreds of packets.
 */
enum { ROUNDS = 8, INPUT_LIMIT = 0x1000 };

static const char *const conversations[] = {
    "+$qSupported:xmlRegisters=i386#00$QStartNoAckMode#00$?#00$qC#00$qfThreadInfo#00"
    "$qsThreadInfo#00$Hgp64.64#00$Tp64.64#00$g#00$p10#00$m40c000,40#00",
    "$qXfer:features:read:target.xml:0,fff#00$qXfer:auxv:read::0,100#00"
    "$qXfer:siginfo:read::0,80#00$qXfer:libraries-svr4:read::0,fff#00$qGetTLSAddr:p64.64,0,0#00",
    "$vFile:setfs:0#00$vFile:open:2f70726f632f312f6d617073,0,0#00$vFile:pread:1,100,0#00",
    "$bs#00$Z0,404000,1#00$Z2,40c008,8#00$bc#00$g#00$z2,40c008,8#00$bc#00$z0,404000,1#00$Hc-1#00"
    "$vCont;s:p64.64;c#00$vCont;r404000,404020:p64.64#00$Z4,40c000,8#00$vCont;c#00\x03$D#00",
};

static Recording recording;

static void prepare(GPtrArray *seeds) {
    recording = recording_new(ROUNDS);
    ResConflict conflict;
    g_assert_true(res_suffix_check(recording.suffix, &conflict));
    for (size_t i = 0; i < G_N_ELEMENTS(conversations); i++)
        g_ptr_array_add(seeds, g_bytes_new(conversations[i], strlen(conversations[i])));
}

static bool run(const uint8_t *bytes, size_t size) {
    g_auto(Session) session;
    session_init(&session);
    session.core = recording.core;
    session.code = recording.code;
    session_set_suffix(&session, recording.suffix);

    /* Replies that do not fit are dropped, since nothing reads meanwhile. */
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    g_assert_no_errno((int)send(ends[0], bytes, MIN(size, INPUT_LIMIT), 0));
    g_autoptr(Packets) packets = packets_new(ends[1]);
    packets_receive(packets);
    requests_answer(&(Remote){.session = &session, .packets = packets});
    char first;
    bool answered = recv(ends[0], &first, 1, 0) == 1;
    close(ends[0]);

    /* They were only lent. */
    session.core = NULL;
    session.code = NULL;
    session.suffix = NULL;
    return answered;
}

const FuzzTarget fuzz_packets = {"packets", prepare, run};
