"""Names from Wikidata in six scripts (Merhav and Ash, COLING 2018; CC0)."""

from lclr_torch.data.downloads import corpus_file
from lclr_torch.data.rows import Corpus, Row
from lclr_torch.errors import LCLRError
from lclr_torch.pairs.pair import Pair

_URL = (
    "https://raw.githubusercontent.com/steveash/NETransliteration-COLING2018/"
    "5d5f59e561ecea45a6d3602121e1049baa7a76c3/data/"
)
_SCRIPTS = {
    "ar": "arabic",
    "he": "hebrew",
    "ja": "katakana",
    "ko": "korean",
    "ru": "russian",
    "zh": "chinese",
}
_SHA256 = {
    "wd_arabic_16": "a6882d99c4caa116517254a5806d39953c598d3d324d73b9eac1aaf9638d61d6",
    "wd_arabic_20": "e4f569b35b034fe2eca5368d76afa750e83c9a8038ab9c6efd9290aa39f6fc8f",
    "wd_arabic_64": "28b29365f362c4a210aeddcb8bd7cecadf6bf6306eeb923c1f64cb26d2e54d61",
    "wd_chinese_16": "f999672d7e4f4a66c3aee7b4949d61a8ac038e01557533a1db1ce36fe3832e0f",
    "wd_chinese_20": "c81441dd92d53e95ce408bdf9cc8ce7598200a554d78de7903eaaa038cb27d20",
    "wd_chinese_64": "b19e3fc45ce52d33ecbf4b1ec9d02b789e1a4727efddd2d86f5635f4c9456ede",
    "wd_hebrew": "a11b7a0e69cbfe476a8e1f7785af0e58b24d5926b5d668f4326f73aeb129d7e5",
    "wd_hebrew_16": "4511043a81583522101e5ab4f92162c41d17265ccb46ba598605d5a6c55ff1a3",
    "wd_hebrew_20": "5eb40b57efda91749cd8fe0efacb6ac5981c16998a044d0c7c65c0047e9fa8c9",
    "wd_hebrew_64": "9ae945d819414b49a056c967cc108fc3643d31daec7d2ae6b589af80fa832174",
    "wd_katakana_16": "87ba49a2b1465cde8f3c28d67b7730d4c627bd943f13200d46d698dd571db461",
    "wd_katakana_20": "6af9726f88ca1324976ed3d204373faad3de30d8a9b18b0723543fbc2ac5e8ff",
    "wd_katakana_64": "08c4022652d10ab1dacd2538f041027bebe42872d4f47ada67100e0638641bcb",
    "wd_korean_16": "87ce88c31184be2a06a45d4e68e7d567017e897e743fbd6f67984a69c5bb162e",
    "wd_korean_20": "3adfc1fad68eba45c96693cf113d91307d55d2a4a49713c28d24d3aedd720037",
    "wd_korean_64": "1b108a39b399de4e63c46f37ae5057f53f674b8004d8758292588264864f52c3",
    "wd_russian_16": "3003b66e4a5c49b2bdf9cf9a8c4f26941066215db60966be31a23669a9d04a3b",
    "wd_russian_20": "0b3f16caf82a6e27e516206c226bd0ae615ae86e4785e750ae4047e38ef8595c",
    "wd_russian_64": "bffa05e0fa904af1b10de07644fc87b0eae19308ae31cd6e34cd2732b5b2ac8f",
}


def wikidata(language: str) -> Corpus:
    """The publisher's split for a language code such as "he", or its name, such as "hebrew"."""
    script = _SCRIPTS.get(language.lower(), language.lower())
    if script not in _SCRIPTS.values():
        known = ", ".join(f"{code} ({name})" for code, name in _SCRIPTS.items())
        raise LCLRError(f"wikidata has no language {language!r}; it has {known}")
    return Corpus(*(_read(f"wd_{script}_{share}") for share in (64, 16, 20)))


def _read(name: str) -> list[Row]:
    """Lines of a Latin word, the target's characters with spaces between, and a frequency."""
    path = corpus_file(f"wikidata/{name}", url=_URL + name, sha256=_SHA256[name])
    rows = []
    for number, line in enumerate(path.read_text("utf-8").rstrip("\n").split("\n"), start=1):
        fields, origin = line.split("\t"), f"{path}, line {number}"
        if len(fields) != 3:
            raise LCLRError(f"{origin}: expected 3 tab-separated fields, got {len(fields)}")
        rows.append(Row(Pair(fields[0], fields[1].replace(" ", "")), None, str(number), origin))
    return rows
