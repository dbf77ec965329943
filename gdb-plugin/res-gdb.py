"""Loads the res-* commands.  `res gdb` sources this file, and so can a gdbinit."""


def _load_res() -> None:
    import os
    import sys

    # In a build tree this file is a link: the server lies beside it, the package beside its target.
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
    try:
        import res_gdb
    finally:
        del sys.path[0]
    res_gdb.install(os.path.join(os.path.dirname(os.path.abspath(__file__)), "res-replay"))


_load_res()
del _load_res
