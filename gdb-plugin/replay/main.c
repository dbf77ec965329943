/* res-replay: the process that the plugin starts beside gdb.  It takes the plugin's calls on its
 * standard input, and serves gdb on the listening socket whose descriptor it is given.  It ends
 * with its standard input. */
#include "control.h"
#include "requests.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static void serve(Session *session, int listener) {
    Remote remote = {.session = session};
    int connection = -1;
    for (;;) {
        /* gdb is let in once there is a history to show. */
        int socket = remote.packets ? connection : session->suffix ? listener : -1;
        struct pollfd ready[] = {{STDIN_FILENO, POLLIN, 0}, {socket, POLLIN, 0}};
        if (poll(ready, G_N_ELEMENTS(ready), -1) < 0 && errno != EINTR)
            break;
        if (ready[0].revents && !control_answer(session))
            break;
        if (!ready[1].revents)
            continue;
        if (remote.packets && packets_receive(remote.packets))
            requests_answer(&remote);
        else if (remote.packets)
            g_clear_pointer(&remote.packets, packets_free);
        else if ((connection = accept(listener, NULL, NULL)) >= 0)
            remote.packets = packets_new(connection);
        else
            break;
    }
    g_clear_pointer(&remote.packets, packets_free);
}

int main(int argc, char **argv) {
    guint64 listener;
    if (argc != 2 || !g_ascii_string_to_unsigned(argv[1], 10, 0, G_MAXINT, &listener, NULL)) {
        fputs("res-replay is started by the gdb plugin; run `res gdb PROGRAM CORE`\n", stderr);
        return 2;
    }
    control_init();
    g_auto(Session) session;
    session_init(&session);
    serve(&session, (int)listener);
    return 0;
}
