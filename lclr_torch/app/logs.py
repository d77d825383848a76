"""Logging that shares the terminal with a progress bar."""

import logging
import sys


class StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each line: the progress bar replaces it to stay below the log."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
