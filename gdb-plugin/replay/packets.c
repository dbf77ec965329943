#include "packets.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CONTROL_C = 3, ESCAPE = '}', ESCAPE_MASK = 0x20, CHECKSUM_LENGTH = 2 };

struct Packets {
    int socket;
    bool acknowledging;
    GString *input;
};

Packets *packets_new(int socket) {
    Packets *packets = g_new(Packets, 1);
    *packets = (Packets){socket, true, g_string_new(NULL)};
    return packets;
}

void packets_free(Packets *packets) {
    close(packets->socket);
    g_string_free(packets->input, TRUE);
    g_free(packets);
}

bool packets_receive(Packets *packets) {
    char chunk[4096];
    ssize_t size = recv(packets->socket, chunk, sizeof chunk, MSG_DONTWAIT);
    if (size > 0)
        g_string_append_len(packets->input, chunk, size);
    /* gdb sends one packet at a time. */
    if (packets->input->len > PACKET_SIZE_LIMIT + sizeof "+$#00") {
        g_printerr("res-replay: a packet is longer than %d bytes, which is the limit\n",
                   PACKET_SIZE_LIMIT);
        return false;
    }
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* A failure needs no handling here: the next receive finds that gdb is gone. */
static void send_bytes(Packets *packets, const char *bytes, size_t size) {
    for (ssize_t sent; size > 0; bytes += sent, size -= (size_t)sent)
        if ((sent = send(packets->socket, bytes, size, MSG_NOSIGNAL)) < 0)
            return;
}

/* A local socket loses nothing, so checksums go unchecked and no packet is ever sent again. */
char *packets_next(Packets *packets) {
    GString *input = packets->input;
    const char *end = input->str + input->len;
    const char *start = memchr(input->str, '$', input->len);
    const char *mark = start ? memchr(start, '#', (size_t)(end - start)) : NULL;
    if (!mark || end - mark <= CHECKSUM_LENGTH)
        return NULL;
    char *payload = g_strndup(start + 1, (size_t)(mark - start - 1));
    g_string_erase(input, 0, mark + 1 + CHECKSUM_LENGTH - input->str);
    if (packets->acknowledging)
        send_bytes(packets, "+", 1);
    return payload;
}

void packets_send(Packets *packets, const GString *payload) {
    g_autoptr(GString) frame = g_string_sized_new(payload->len + sizeof "$#00");
    g_string_append_c(frame, '$');
    for (size_t i = 0; i < payload->len; i++) {
        char byte = payload->str[i];
        if (byte == '$' || byte == '#' || byte == '*' || byte == ESCAPE) {
            g_string_append_c(frame, ESCAPE);
            byte ^= ESCAPE_MASK;
        }
        g_string_append_c(frame, byte);
    }
    uint8_t checksum = 0;
    for (size_t i = 1; i < frame->len; i++)
        checksum += (uint8_t)frame->str[i];
    g_string_append_c(frame, '#');
    packet_append_hex(frame, &checksum, 1);
    send_bytes(packets, frame->str, frame->len);
}

void packets_stop_acknowledging(Packets *packets) {
    packets->acknowledging = false;
}

bool packets_interrupted(Packets *packets) {
    return !packets_receive(packets) || memchr(packets->input->str, CONTROL_C, packets->input->len);
}

void packet_append_hex(GString *payload, const void *bytes, size_t size) {
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size > 0; byte++, size--) {
        g_string_append_c(payload, digits[*byte >> 4]);
        g_string_append_c(payload, digits[*byte & 0xf]);
    }
}

uint64_t packet_take_number(const char **text) {
    char *end;
    uint64_t number = g_ascii_strtoull(*text, &end, 16);
    *text = *end ? end + 1 : end;
    return number;
}

char *packet_decode_text(const char *hex) {
    GString *text = g_string_new(NULL);
    for (; g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]); hex += 2)
        g_string_append_c(text,
                          (char)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1])));
    return g_string_free(text, FALSE);
}
