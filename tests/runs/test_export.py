"""Handing a model on, in a folder and through a stand-in for the hub."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import ModelCard

import lclr_torch as lclr
from lclr_torch.app.cli import main
from tests.saved.jobs import JOBS

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
SAVED = Path(__file__).parents[1] / "saved"
PAIRS = [("Haifa", "חיפה"), ("Eilat", "אילת"), ("Tel Aviv", "תל אביב"), ("Haifa", "אילת")]
COMMIT = "c0ffee" * 6 + "0123"


@pytest.fixture
def calibrated(run, scratch):
    own = lclr.load(shutil.copytree(run.folder, "copy"))
    own.calibrate(PAIRS[:3], recall=0.3)
    return own


def files_of(folder):
    return {p.relative_to(folder).as_posix(): p for p in Path(folder).rglob("*") if p.is_file()}


def test_an_export_decides_as_its_run_does(calibrated):
    assert main(["export", "copy", "new/model"]) == 0
    names = "README.md", "calibration.json", "metrics.json", "model.json", "model.safetensors"
    assert sorted(files_of("new/model")) == list(names)
    records = lclr.load("new/model").predict(PAIRS)
    assert records == calibrated.predict(PAIRS)
    assert sum(r["prediction"] for r in records) < sum(r["score"] >= 0 for r in records)
    card = ModelCard.load("new/model/README.md")
    assert card.data.library_name == "lclr-torch"
    assert f"{calibrated.calibration['threshold']:.3f}" in card.text
    assert f"{calibrated.metrics['test']['mrr']:.1%}" in card.text


@pytest.mark.parametrize(
    "name", ["format_1/own_task", "format_1/transformer", "format_2/full_names", "format_3/classes"]
)
def test_any_saved_run_is_exported_with_its_scores(name):
    job = JOBS[Path(name).name]
    inputs = json.loads((SAVED / name / "expected.json").read_bytes())["inputs"]
    run = lclr.load(SAVED / name, allow=[job.task])
    before = run.predict(inputs)
    assert lclr.load(lclr.export(run, "model"), allow=[job.task]).predict(inputs) == before


def test_the_rows_that_an_older_model_holds_are_left_out():
    def texts(folder):
        return json.dumps(json.loads(Path(folder, "model.json").read_bytes()), ensure_ascii=False)

    old = SAVED / "format_2/full_names"
    sample, _ = json.loads(texts(old))["task_state"]["full_names"]
    new = texts(lclr.export(lclr.load(old), "model"))
    assert sample
    assert not [word for pair in sample for word in pair if len(word) > 3 and f'"{word}"' in new]


def test_no_file_is_replaced(run, scratch):
    (scratch / "model/.git").mkdir(parents=True)
    lclr.export(run, "model")
    (scratch / "model/README.md").write_text("mine")
    with pytest.raises(lclr.LCLRError, match="not an empty folder"):
        lclr.export(run, "model")
    assert (scratch / "model/README.md").read_text() == "mine"


class Hub(BaseHTTPRequestHandler):
    """Serves the folder `model` as the repository me/cities, with a revision named v1."""

    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), files_of("model")
        listed = [
            {"type": "file", "path": name, "size": file.stat().st_size, "oid": self._hash(file)}
            for name, file in files.items()
        ]
        info = {"id": "me/cities", "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}
        api = {"revision/main": info, "revision/v1": info, f"tree/{COMMIT}": listed}
        pages = {f"/api/models/me/cities/{key}": json.dumps(v).encode() for key, v in api.items()}
        pages |= {f"/me/cities/resolve/{COMMIT}/{n}": f.read_bytes() for n, f in files.items()}
        body = pages.get(path, b"")
        self.send_response(200 if path in pages else 404)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if path not in pages:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def _hash(self, file):
        return sha1(file.read_bytes()).hexdigest()


USE = """
import json, lclr_torch as lclr
from lclr_torch.app.cli import main
for address in ("hf://me/cities", "hf://me/cities@v1"):
    print(json.dumps(lclr.load(address).predict(json.loads({pairs!r}))))
for command in ("export hf://me/cities again", "export hf://me/typo x", "export hf://me x"):
    main(command.split())
main("calibrate hf://me/cities known.tsv --recall 0.9".split())
"""


def test_a_model_comes_from_the_hub_with_its_threshold(calibrated, scratch):
    lclr.export(calibrated, "model")
    (scratch / "model/setup.py").write_text("raise SystemExit")
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        # The hub's client reads these when it is imported.
        env = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(scratch / "cache"),
            "no_proxy": "127.0.0.1",
        }
        program = [sys.executable, "-c", USE.format(pairs=json.dumps(PAIRS))]
        result = subprocess.run(program, env=env, capture_output=True, text=True, check=False)
        server.shutdown()
    lines = result.stdout.splitlines()
    assert list(map(json.loads, lines)) == [calibrated.predict(PAIRS)] * 2, result.stderr
    assert lclr.load("again").calibration == calibrated.calibration
    for message in ("cannot download hf://me/typo", "expected hf://owner", "needs a folder"):
        assert message in result.stderr
    assert not list(scratch.glob("cache/**/setup.py"))
