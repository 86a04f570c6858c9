"""The same as `signal-task test`. See `python test.py --help`."""

from signal_task.cli import main

if __name__ == "__main__":
    raise SystemExit(main(command="test"))
