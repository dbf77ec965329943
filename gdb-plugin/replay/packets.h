/* The framing of gdb's remote protocol, over one connected socket. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The most data that one reply carries, before it is spelled in hex. */
enum { PACKET_DATA_LIMIT = 0x8000, PACKET_SIZE_LIMIT = 2 * PACKET_DATA_LIMIT };

typedef struct Packets Packets;

/* Takes over @socket. */
Packets *packets_new(int socket);
void packets_free(Packets *packets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Packets, packets_free)

/* Takes in what has arrived, without waiting.  False once gdb has hung up, or sent too much. */
bool packets_receive(Packets *packets);
/* The payload of the next whole packet, or NULL.  The caller frees it. */
char *packets_next(Packets *packets);
void packets_send(Packets *packets, const GString *payload);
void packets_stop_acknowledging(Packets *packets);
/* Whether gdb has sent Ctrl-C since the last packet, or hung up. */
bool packets_interrupted(Packets *packets);

void packet_append_hex(GString *payload, const void *bytes, size_t size);
/* Reads a hex number at *@text, and steps over it and over one separator. */
uint64_t packet_take_number(const char **text);
/* The string that @hex spells, up to the first character that is no hex digit.  The caller frees
 * it. */
char *packet_decode_text(const char *hex);
