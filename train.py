"""The same as `signal-task train`. See `python train.py --help`."""

from signal_task.cli import main

if __name__ == "__main__":
    raise SystemExit(main(command="train"))
