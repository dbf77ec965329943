/* The program goes on calling a function whose first call, through the loader, was a moment ago. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *volatile text = "-42";
static volatile long sum;

int main(void) {
    long process = getpid(); /* before */
    sum = 1;
    for (;;) {
        sum += strtol(text, 0, 10);
        long call = SYS_kill;
        __asm__ volatile("syscall" : "+a"(call) : "D"(process), "S"(SIGQUIT) : "rcx", "r11");
    }
}
