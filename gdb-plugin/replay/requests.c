#include "requests.h"

#include <string.h>

int request_take_thread(const char **text) {
    if (**text == 'p') {
        (*text)++;
        packet_take_number(text);
        if ((*text)[-1] != '.')
            return 0;
    }
    int lwp = (int)packet_take_number(text);
    return MAX(lwp, 0);
}

void reply_append_thread(const Remote *remote, int lwp, GString *reply) {
    g_string_append_printf(reply, "p%x.%x", res_core_process(remote->session->core)->pid, lwp);
}

static void request_features(Remote *remote, const char *arguments, GString *reply) {
    g_string_printf(reply,
                    "PacketSize=%x;QStartNoAckMode+;multiprocess+;swbreak+;vContSupported+;"
                    "ReverseStep+;ReverseContinue+;qXfer:auxv:read+;qXfer:siginfo:read+",
                    PACKET_SIZE_LIMIT);
    /* A gdb built without an XML parser leaves this out, and warns if it is offered XML. */
    if (strstr(arguments, "xmlRegisters="))
        g_string_append(reply, ";qXfer:features:read+;qXfer:libraries-svr4:read+");
}

static void request_no_acks(Remote *remote, const char *arguments, GString *reply) {
    packets_stop_acknowledging(remote->packets);
    g_string_append(reply, "OK");
}

/* Threads */

static void request_more_threads(Remote *remote, const char *arguments, GString *reply) {
    const ResCore *core = remote->session->core;
    while (remote->listed_threads < res_core_thread_count(core) && reply->len < PACKET_DATA_LIMIT) {
        g_string_append_c(reply, reply->len ? ',' : 'm');
        reply_append_thread(remote, res_core_thread(core, remote->listed_threads++)->lwp, reply);
    }
    if (!reply->len)
        g_string_append_c(reply, 'l');
}

static void request_first_threads(Remote *remote, const char *arguments, GString *reply) {
    remote->listed_threads = 0;
    request_more_threads(remote, arguments, reply);
}

static void request_current_thread(Remote *remote, const char *arguments, GString *reply) {
    g_string_append(reply, "QC");
    reply_append_thread(remote, timeline_lwp(remote->session->timeline), reply);
}

static void request_thread_alive(Remote *remote, const char *arguments, GString *reply) {
    bool is_alive = session_thread(remote->session, request_take_thread(&arguments));
    g_string_append(reply, is_alive ? "OK" : REPLY_ERROR);
}

static void request_general_thread(Remote *remote, const char *arguments, GString *reply) {
    int lwp = request_take_thread(&arguments);
    if (session_thread(remote->session, lwp))
        remote->general_lwp = lwp;
    g_string_append(reply, "OK");
}

static void request_resumed_thread(Remote *remote, const char *arguments, GString *reply) {
    remote->resumed_lwp = request_take_thread(&arguments);
    g_string_append(reply, "OK");
}

/* Memory and breakpoints */

/* The known prefix, or an error.  Given "xx" for a byte, gdb shows wrong values for its neighbours.
 */
static void request_memory(Remote *remote, const char *arguments, GString *reply) {
    uint64_t address = packet_take_number(&arguments), size = packet_take_number(&arguments);
    uint8_t bytes[PACKET_DATA_LIMIT];
    size_t known = view_thread_read(timeline_view(remote->session->timeline), remote->general_lwp,
                                    address, MIN(size, sizeof bytes), bytes);
    if (known)
        packet_append_hex(reply, bytes, known);
    else
        g_string_append(reply, REPLY_ERROR);
}

static void change_point(Timeline *timeline, const char *arguments, bool insert, GString *reply) {
    /* By the packet's type: software and hardware breakpoints, then the watchpoints. */
    static const unsigned kinds[] = {0, 0, RES_WATCH_WRITE, RES_WATCH_READ,
                                     RES_WATCH_READ | RES_WATCH_WRITE};
    uint64_t type = packet_take_number(&arguments), address = packet_take_number(&arguments);
    if (type >= G_N_ELEMENTS(kinds))
        return;
    ResWatch watch = {res_range(address, packet_take_number(&arguments)), kinds[type]};
    if (watch.kinds)
        (insert ? timeline_add_watch : timeline_remove_watch)(timeline, watch);
    else
        (insert ? timeline_add_breakpoint : timeline_remove_breakpoint)(timeline, address);
    g_string_append(reply, "OK");
}

static void request_insert(Remote *remote, const char *arguments, GString *reply) {
    change_point(remote->session->timeline, arguments, true, reply);
}

static void request_remove(Remote *remote, const char *arguments, GString *reply) {
    change_point(remote->session->timeline, arguments, false, reply);
}

/* To a write, an empty reply would look like success. */
#define REPLY_READ_ONLY "E.the history cannot be changed"

/* A packet belongs to the first row whose name it begins with. */
static const struct {
    const char *name;
    Request *answer;
    const char *fixed_reply;
} requests[] = {
    {"m", request_memory, NULL},
    {"g", request_registers, NULL},
    {"p", request_register, NULL},
    {"bs", request_step_back, NULL},
    {"bc", request_continue_back, NULL},
    {"vCont;", request_resume, NULL},
    {"vCont?", NULL, "vCont;c;C;s;S;r"},
    {"?", request_stop_reason, NULL},
    {"Z", request_insert, NULL},
    {"z", request_remove, NULL},
    {"Hg", request_general_thread, NULL},
    {"Hc", request_resumed_thread, NULL},
    {"T", request_thread_alive, NULL},
    {"qfThreadInfo", request_first_threads, NULL},
    {"qsThreadInfo", request_more_threads, NULL},
    {"qCRC", NULL, ""},
    {"qC", request_current_thread, NULL},
    {"qGetTLSAddr:", request_tls_address, NULL},
    {"qXfer:", request_object, NULL},
    {"vFile:open:", request_open_file, NULL},
    {"vFile:pread:", request_read_file, NULL},
    {"vFile:close:", NULL, "F0"},
    {"vFile:setfs:", NULL, "F0"},
    {"qSupported", request_features, NULL},
    {"QStartNoAckMode", request_no_acks, NULL},
    {"qAttached", NULL, "0"},
    {"vKill", NULL, "OK"},
    {"D", NULL, "OK"},
    {"M", NULL, REPLY_ERROR},
    {"X", NULL, REPLY_ERROR},
    {"P", NULL, REPLY_READ_ONLY},
    {"G", NULL, REPLY_READ_ONLY},
};

static void answer(Remote *remote, const char *packet, GString *reply) {
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        if (!g_str_has_prefix(packet, requests[i].name))
            continue;
        if (requests[i].answer)
            requests[i].answer(remote, packet + strlen(requests[i].name), reply);
        else
            g_string_append(reply, requests[i].fixed_reply);
        return;
    }
}

void requests_answer(Remote *remote) {
    for (char *packet; (packet = packets_next(remote->packets)); g_free(packet)) {
        g_autoptr(GString) reply = g_string_new(NULL);
        answer(remote, packet, reply);
        packets_send(remote->packets, reply);
    }
}
