import logging
from subprocess import CompletedProcess

import pytest

from lclr_torch.app.cli import main


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `lclr` in this process, which spares importing torch. Its logging is undone after."""
    logger = logging.getLogger("lclr_torch")
    level = logger.level

    def completed(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(logging.root, "handlers", [])
            patch.setattr(logging.root, "level", logging.root.level)
            code = main(list(map(str, arguments)))
        return CompletedProcess(arguments, code, *capsys.readouterr())

    yield completed
    logger.setLevel(level)
