"""The figures of docs/results/speed.md. Each command is a process of its own. It needs Linux.

python -m experiments.scaling {sizes,ranks,kills,refusals}...
"""

import json
import os
import random
import resource
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import torch

import lclr_torch as lclr
from lclr_torch.pairs.corpora.wikidata import wikidata

LCLR = [sys.executable, "-m", "lclr_torch"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
KILLS, MEMORY_CAP = 20, 4 * 10**9


def measure(title: str, *arguments: str) -> None:
    began = perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([*LCLR, *arguments], **QUIET).pid, 0)
    assert status == 0, arguments
    print(
        f"| {title} | {perf_counter() - began:.1f} s | {usage.ru_maxrss / 1e6:.2f} GB |", flush=True
    )


def epochs_of(folder: str) -> list[dict]:
    return list(map(json.loads, Path(folder, "history.jsonl").read_text().splitlines()))


def write_lines(name: str, lines, count: int) -> str:
    Path(name).write_text("\n".join(islice(cycle(lines), count)), "utf-8")
    return name


def sizes() -> None:
    measure("train, the default job", "train")
    pairs = [row.x for row in wikidata("ru").train]
    job = [
        "experiment=wikidata_whole",
        "data.language=ru",
        "data.dev_size=300",
        "data.test_size=300",
    ]
    for n in (3_000, 30_000):
        measure(f"train, {n} names", "train", *job, f"data.train_size={n}", f"hydra.run.dir={n}")
        print(f"  in the epochs: {epochs_of(str(n))[-1]['seconds']:.1f} s")
    for n in (20_000, 200_000):
        measure(f"predict, {n}", "predict", "3000", write_lines("in.tsv", map("\t".join, pairs), n))
    listed = write_lines("list.txt", (b for _, b in pairs), 1000)
    for n in (10_000, 100_000):
        queries = write_lines("queries.txt", (a for a, _ in pairs), n)
        measure(f"rank, {n} × 1000", "rank", "3000", queries, listed)


def ranks() -> None:
    """Each step has a cost that ranks cannot share, so the gain grows with the batch."""
    for batch_size in (64, 256):
        one, two = (epoch_seconds(count, batch_size) for count in (1, 2))
        print(f"batches of {batch_size}: {one:.2f} s and {two:.2f} s an epoch, {one / two:.2f}×")
        u, other = (lclr.load(f"{n}x{batch_size}").model.scorer.u.detach() for n in (1, 2))
        print(f"  the weights differ by {(u - other).abs().max():.1e}, of {u.abs().max():.1f}")


def epoch_seconds(count: int, batch_size: int) -> float:
    """The median, which leaves out the imports and the loading of kernels in the first epoch."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={count}"]
    torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    folder = f"{count}x{batch_size}"
    job = ["train", "task=paraphrase", "data.test_size=50", f"trainer.batch_size={batch_size}"]
    env = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    command = [*torchrun, *LCLR[1:], *job, f"hydra.run.dir={folder}"]
    subprocess.run(command, env=env, check=True, **QUIET)
    return float(np.median(np.diff([epoch["seconds"] for epoch in epochs_of(folder)])))


def kills() -> None:
    job, rng = ["train", "trainer.epochs=300", "checkpoint_seconds=0"], random.Random(0)
    subprocess.run([*LCLR, *job, "hydra.run.dir=whole"], check=True, **QUIET)
    arguments, began = [*job, "hydra.run.dir=killed"], perf_counter()
    subprocess.run([*LCLR, "train", "trainer.epochs=1"], check=True, **QUIET)
    start_up, epochs = perf_counter() - began, []
    for _ in range(KILLS):
        try:
            subprocess.run(
                [*LCLR, *arguments], timeout=rng.uniform(0.4, 1.4) * start_up, check=True, **QUIET
            )
        except subprocess.TimeoutExpired:  # which sends SIGKILL
            epochs.append(
                epochs_of("killed")[-1]["epoch"] if Path("killed/history.jsonl").exists() else None
            )
        arguments = ["train", "resume=killed"]
    subprocess.run([*LCLR, *arguments], check=True, **QUIET)
    same = torch.equal(*(lclr.load(name).model.scorer.u for name in ("whole", "killed")))
    print(f"{len(epochs)} kills, after the epochs {epochs}; the same weights: {same}")


def refusals() -> None:
    subprocess.run([*LCLR, "train", "trainer=two_stage", "hydra.run.dir=run"], check=True, **QUIET)
    text = "word " * 200_000
    files = {
        "text.tsv": f"{text}\tb\t1\n",
        "text.xml": f"<c><pair value='TRUE'><t>{text}</t><h>b</h></pair></c>",
        "line.tsv": text * 300,
        "line.jsonl": text * 300,
        "line.xml": f"<c><pair><t>{text * 300}</t><h>b</h></pair></c>",
    }
    for name, content in files.items():
        Path(name).write_text(content)
        train = ["train", "task=paraphrase", "data=files", f"data.train={name}"]
        for command in (["predict", "run", name], train):
            began = perf_counter()
            result = subprocess.run(
                [*LCLR, *command],
                capture_output=True,
                text=True,
                check=False,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP,) * 2),
            )
            print(f"{command[0]}, {perf_counter() - began:.1f} s: {result.stderr.strip()[-200:]}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in sys.argv[1:]:
            {each.__name__: each for each in (sizes, ranks, kills, refusals)}[part]()
