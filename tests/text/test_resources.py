import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from lclr_torch import LCLRError
from lclr_torch.pairs.text import wordnet
from lclr_torch.pairs.text.parser import Parser
from lclr_torch.pairs.text.parses import Tokenised
from lclr_torch.resources import pretrained
from lclr_torch.resources.cache import Cache
from lclr_torch.resources.resource import Resource
from lclr_torch.resources.text_encoder import TextEncoder

pytestmark = pytest.mark.slow


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LCLR_CACHE", str(tmp_path))
    return tmp_path


def computed_by(cache, keys):
    asked = []

    def compute(missing):
        asked.extend(missing)
        return [key.upper().encode() for key in missing]

    assert cache.fetch(keys, compute) == [key.upper().encode() for key in keys]
    return asked


def test_a_value_is_computed_once_for_each_version(cache_folder):
    assert computed_by(Cache("test", "1"), ["a", "b", "a"]) == ["a", "b"]
    assert computed_by(Cache("test", "1"), ["c", "b"]) == ["c"]
    assert computed_by(Cache("test", "2"), ["b"]) == ["b"]


@pytest.mark.parametrize("compress", [True, False])
def test_a_damaged_entry_is_computed_again(cache_folder, compress):
    cache = Cache("test", "1", compress=compress)
    computed_by(cache, ["some key"])
    with closing(sqlite3.connect(next(cache_folder.iterdir()))) as table, table:
        [(value,)] = table.execute("SELECT value FROM t")
        table.execute("UPDATE t SET value = ?", [value[:-6] + b"?" + value[-5:]])
    assert computed_by(cache, ["some key"]) == ["some key"]
    assert computed_by(cache, ["some key"]) == []


def test_a_damaged_cache_is_named(cache_folder):
    computed_by(Cache("test", "1"), ["a"])
    next(cache_folder.iterdir()).write_bytes(b"rubbish" * 1000)
    with pytest.raises(LCLRError, match=r"test-\w+\.sqlite.*safe to delete"):
        computed_by(Cache("test", "1"), ["a"])


def test_a_resource_gives_every_value_of_a_request_that_its_memory_cannot_hold(cache_folder):
    class Capitals(Resource):
        setting, library, _kept_in_memory = "capitals", "json", 2

        def _locate(self):
            return "1", ""

        def _compute(self, keys):
            return [key.upper().encode() for key in keys]

        def _decode(self, value):
            return value.decode()

        def of(self, letters):
            return "".join(self._fetch(letters))

    capitals = Capitals("capitals")
    assert [capitals.of("ab"), capitals.of("cadbea")] == ["AB", "CADBEA"]


def test_a_failed_parser_download_gives_the_command(monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command[2:]))
    with pytest.raises(LCLRError, match="python -m spacy download xx_missing"):
        Parser("xx_missing").parses(["A text."])
    assert commands == [["spacy", "download", "xx_missing"]]


@pytest.fixture
def no_wordnet(monkeypatch):
    def find(name):
        raise LookupError(name)

    monkeypatch.setattr("nltk.data.find", find)


def test_a_failed_wordnet_download_gives_the_command(monkeypatch, no_wordnet):
    asked = []
    monkeypatch.setattr("nltk.download", lambda name, **_: asked.append(name))
    with pytest.raises(LCLRError, match=r"python -m nltk\.downloader wordnet"):
        wordnet.WordNet(wordnet.NLTK).senses(["dog"], ["NOUN"])
    assert asked == ["wordnet"]


def test_a_failed_download_gives_the_librarys_reason(monkeypatch, no_wordnet):
    def unreachable(*_, **__):
        raise OSError("the proxy refused")

    def exits(command, **_):
        raise subprocess.CalledProcessError(1, command, "", "Traceback\nthe proxy refused\n")

    monkeypatch.setattr("nltk.downloader.Downloader._update_index", unreachable)
    monkeypatch.setattr(subprocess, "run", exits)
    with pytest.raises(LCLRError, match="the proxy refused"):
        wordnet.WordNet(wordnet.NLTK).senses(["dog"], ["NOUN"])
    with pytest.raises(LCLRError, match=r"\(the proxy refused\)"):
        Parser("xx_missing").parses(["A text."])


def test_a_hub_name_keeps_its_slash_on_windows(monkeypatch):
    def load(name, **_):
        raise OSError(f"asked for {name}")

    class WindowsPath(PureWindowsPath):
        def expanduser(self):
            return self

    monkeypatch.setattr(pretrained, "Path", WindowsPath)
    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", load)
    with pytest.raises(LCLRError) as refusal:
        pretrained.pretrained("owner/model")
    assert str(refusal.value.__cause__) == "asked for owner/model"


@pytest.mark.parametrize("change", [{"pad_token": None}, {"padding_side": "left"}])
def test_vectors_do_not_depend_on_how_a_tokenizer_pads(encoder, cache_folder, change):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(encoder, **change)
    tokenizer.save_pretrained(changed := shutil.copytree(encoder, cache_folder / "changed"))
    [(name, value)] = change.items()
    assert getattr(AutoTokenizer.from_pretrained(changed), name) == value
    texts = [["anna"], ["boris", "met", "carla"]]
    for text, vectors in zip(texts, TextEncoder(str(changed)).vectors(texts), strict=True):
        [alone] = TextEncoder(str(encoder)).vectors([text], keep=False)
        assert vectors == pytest.approx(alone, abs=1e-2)


def test_a_folder_that_holds_no_resource_is_named(tmp_path):
    with pytest.raises(LCLRError, match="not the folder of a spaCy pipeline"):
        Parser(str(tmp_path)).parses(["A text."])
    with pytest.raises(LCLRError, match="no WordNet folder"):
        wordnet.WordNet(str(tmp_path)).senses(["dog"], ["NOUN"])
    with pytest.raises(LCLRError, match="cannot load the encoder"):
        TextEncoder(str(tmp_path)).vectors([["dog"]])


@pytest.mark.resources
def test_a_cached_text_needs_no_pipeline_and_given_words_are_kept(cache_folder, monkeypatch):
    texts = ["Anna can't swim.", Tokenised(["Anna", "can't", "swim", "."])]
    first = Parser("en_core_web_sm").parses(texts)
    assert [len(parse) for parse in first] == [5, 4]
    monkeypatch.delattr("spacy.load")
    again = Parser("en_core_web_sm")
    assert [p.to_json() for p in again.parses(texts)] == [p.to_json() for p in first]


@pytest.mark.resources
def test_another_version_than_the_runs_is_reported(caplog):
    parser = Parser("en_core_web_sm")
    parser.version = "en_core_web_sm 2.0.0"
    parser.parses(["A text."])
    assert "trained with the parser en_core_web_sm 2.0.0" in caplog.text


@pytest.mark.resources
def test_every_word_of_a_long_text_gets_a_vector():
    [vectors] = TextEncoder("sentence-transformers/all-MiniLM-L6-v2").vectors([["Zxqvian"] * 200])
    assert vectors.shape == (200, 384)
    assert vectors.any(axis=1).all()
