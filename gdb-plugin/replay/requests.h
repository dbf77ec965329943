/* gdb's remote protocol, answered from a session.  Nothing can be written. */
#pragma once

#include "packets.h"
#include "session.h"

typedef struct {
    Session *session;
    Packets *packets;
    int general_lwp; /* whose registers gdb reads */
    int resumed_lwp; /* the only one that a reverse packet resumes; 0 for all */
    size_t listed_threads;
} Remote;

/* Answers every whole packet that has arrived. */
void requests_answer(Remote *remote);

/* Gets the packet without its name.  An empty @reply tells gdb that the packet is not supported. */
typedef void Request(Remote *remote, const char *arguments, GString *reply);

/* resume.c */
Request request_stop_reason, request_resume, request_step_back, request_continue_back;
/* registers.c */
Request request_registers, request_register;
/* objects.c */
Request request_object, request_open_file, request_read_file;
/* loader.c */
Request request_tls_address;

#define REPLY_ERROR "E01"

/* Reads "pPID.LWP" as packet_take_number does a number.  0 stands for all threads, or any. */
int request_take_thread(const char **text);
void reply_append_thread(const Remote *remote, int lwp, GString *reply);
/* rbp, rsp and rip, as a stop reply has them. */
void reply_append_frame_registers(const Remote *remote, GString *reply);

/* The XML documents that describe the registers and the shared libraries. */
void describe_registers(const ResCore *core, GString *xml);
void describe_libraries(ResCore *core, GString *xml);
