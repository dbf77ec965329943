"""Generates a deadlock behind input-dependent branches, like the benchmark of the ESD paper.

Two threads share the branches, and then take two locks in opposite orders if the input was right.
The input is wiped as it is used, so the core has none of it.
"""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

from crashes import Crash

# gates: each wrong byte ends the thread.  flags: each branch rejoins, and sets a global that the
# last branch needs.  tree: nested branches, with the locks in one leaf.
SHAPES = ("gates", "flags", "tree")

PROGRAM = """\
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

pthread_mutex_t locks[2] = {{PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER}};
unsigned char in[{size}];
volatile int flags[{size}], noise[2], holders[2];
int lingers;

__attribute__((noinline)) void take(int first) {{
    pthread_mutex_lock(&locks[first]);
    holders[first] = 1;
    while (lingers && !holders[!first])
        usleep(1000);
    pthread_mutex_lock(&locks[!first]);
    pthread_mutex_unlock(&locks[!first]);
    pthread_mutex_unlock(&locks[first]);
}}

{functions}
void *work(void *side) {{
    int goes = side ? decide1() : decide0();
    memset(in + (side ? {half} : 0), 0, {half});
    if (goes)
        take(side != NULL);
    return NULL;
}}

int main(void) {{
    lingers = access(LINGER, F_OK) == 0;
    for (size_t done = 0; done < sizeof in; done++)
        if (read(0, in + done, 1) != 1)
            return 1;
    pthread_t other;
    pthread_create(&other, NULL, work, &other);
    work(NULL);
    pthread_join(other, NULL);
    lingers = 0;
}}
"""


def condition(rng, key, at):
    """One that holds of `key`."""
    other, mask = rng.randrange(max(at - 3, 0), at + 1), rng.randrange(1, 256)
    return rng.choice([
        f"in[{at}] == {key[at]}",
        f"(in[{at}] ^ {mask}) == {key[at] ^ mask}",
        f"in[{at}] * 3 + 7 == {key[at] * 3 + 7}",
        f"(unsigned char)(in[{at}] - {max(key[at] - 9, 0)}) < 20",
        f"in[{at}] + in[{other}] == {key[at] + key[other]}" if at % 8 == 7 and other > at - 7
        else f"in[{at}] == {key[at]}"])


def subtree(rng, key, at, depth, side, is_right):
    if not depth:
        return "return 1;" if is_right else f"noise[{side}] += {rng.randrange(1, 999)};"
    test = condition(rng, key, at) if is_right else f"in[{at}] > {rng.randrange(256)}"
    return (f"if ({test}) {{ {subtree(rng, key, at + 1, depth - 1, side, is_right)} }}\n"
            f"else {{ {subtree(rng, key, at + 1, depth - 1, side, False)} }}\n")


def body(rng, shape, key, side):
    half = len(key) // 2
    places = range(side * half, (side + 1) * half)
    if shape == "tree":
        return subtree(rng, key, places[0], half.bit_length() - 1, side, True) + "return 0;"
    if shape == "gates":
        gates = (f"if (!({condition(rng, key, at)})) return 0;\nnoise[{side}]++;\n"
                 for at in places)
        return "".join(gates) + "return 1;"
    flags = (f"if ({condition(rng, key, at)}) flags[{at}] = 1; else noise[{side}]++;\n"
             for at in places)
    return ("".join(flags) + f"for (int i = {places[0]}; i <= {places[-1]}; i++)\n"
            "if (!flags[i]) return 0;\nreturn 1;")


def generate(shape, branches, seed=1):
    """Returns the C source, and an input that deadlocks it if the file LINGER exists."""
    rng = random.Random(seed)
    key = rng.randbytes(branches)
    functions = "".join(
        f"__attribute__((noinline)) int decide{side}(void) {{\n{body(rng, shape, key, side)}\n}}\n"
        for side in (0, 1))
    return PROGRAM.format(size=branches, half=branches // 2, functions=functions), key


def sleeping_child(parent, call, threads):
    """The pid of a child whose threads all sleep in that system call."""
    for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        try:
            calls = [path.read_text().split()[0]
                     for path in Path(f"/proc/{pid}/task").glob("*/syscall")]
        except OSError:
            continue
        if calls == [str(call)] * threads:
            return int(pid)
    return None


def dump_asleep(crash, command, call, threads):
    """gdb runs the program, which is interrupted once it sleeps."""
    dump = ["gdb", "-nx", "-batch", "-ex", command, "-ex", "gcore core", crash.program]
    with subprocess.Popen(dump, cwd=crash.core.parent, stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as gdb:
        while not (pid := sleeping_child(gdb.pid, call, threads)):
            assert gdb.poll() is None, "the program ended"
            time.sleep(0.05)
        os.kill(pid, signal.SIGINT)
        gdb.wait()
    return crash


def make_deadlock(folder, shape, branches, level):
    futex, linger = 202, folder / "linger"
    crash = Crash(folder / "deadlock.c", folder / "deadlock", folder / "core")
    source, key = generate(shape, branches)
    crash.source.write_text(source)
    (folder / "key").write_bytes(key)
    subprocess.run(["gcc", "-g", "-pthread", level, f'-DLINGER="{linger}"', "-o", crash.program,
                    crash.source], check=True)
    linger.touch()
    dump_asleep(crash, "run < key", futex, 2)
    linger.unlink()
    return crash
