"""Runs what res repro has written."""

import subprocess


def play(folder, *arguments, typed=""):
    """The status is as a shell shows it."""
    done = subprocess.run(["sh", "-c", 'ulimit -c 0; "$@"; exit', "sh", folder / "run", *arguments],
                          input=typed, capture_output=True, text=True, errors="surrogateescape",
                          timeout=120)
    return done.returncode, done.stdout + done.stderr
