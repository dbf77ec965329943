# The tests that drive res and gdb.  scripts/test runs them, with pytest.
EXTRA_DIST += \
	%D%/conftest.py \
	%D%/crashes.py \
	%D%/debugger.py \
	%D%/programs \
	%D%/test_cli.py \
	%D%/test_commands.py \
	%D%/test_replay.py \
	%D%/test_why.py
