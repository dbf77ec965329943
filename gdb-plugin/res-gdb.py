"""Loads the res-* commands.  `res gdb` sources this file, and so can a gdbinit."""


def _load_res() -> None:
    import os
    import sys

    # This file may be a link.  The package lies beside its target, and so does the server, except
    # in a build tree.
    home = os.path.dirname(os.path.realpath(__file__))
    built = os.path.join(os.path.dirname(os.path.abspath(__file__)), "res-replay")
    sys.path.insert(0, home)
    try:
        import res_gdb
    finally:
        del sys.path[0]
    loaded = os.path.dirname(os.path.dirname(res_gdb.__file__))
    if loaded != home:
        sys.stderr.write(f"A gdbinit has already loaded RES from {loaded}; "
                         f"pass -nx to use the one in {home}.\n")
    res_gdb.install(built if os.path.exists(built) else os.path.join(home, "res-replay"))


_load_res()
del _load_res
