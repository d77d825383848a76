"""The XML of the RTE challenges, 1 to 5. No DTD or entity is ever fetched."""

from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from lclr_torch.errors import LCLRError

_CHUNK, _LONGEST_PAIR = 2**16, 500_000


class XMLPair(NamedTuple):
    line: int
    id: str
    text: str
    hypothesis: str
    label: str
    group: str


def read_rte(file: IO[bytes], path: Path, encoding: str | None) -> list[XMLPair]:
    parser, builder = expat.ParserCreate(encoding), TreeBuilder()
    pairs: dict[Element, int] = {}
    in_pair = 0  # bytes since a pair began

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal in_pair
        element = builder.start(tag.lower(), {k.lower(): v for k, v in attributes.items()})
        if element.tag == "pair":
            pairs[element], in_pair = parser.CurrentLineNumber, 0

    def refuse_entity(name: str, *_: Any) -> None:
        raise LCLRError(
            f"{path}, line {parser.CurrentLineNumber}: the entity &{name}; is not expanded; "
            "write its text instead"
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        while chunk := file.read(_CHUNK):
            parser.Parse(chunk)
            in_pair += len(chunk)
            if in_pair > _LONGEST_PAIR:
                raise LCLRError(
                    f"{path}, line {parser.CurrentLineNumber}: a <pair> is longer than "
                    f"{_LONGEST_PAIR:,} bytes"
                )
        parser.Parse(b"", True)
    except (expat.ExpatError, ValueError) as error:
        raise LCLRError(
            f"{path} is not well-formed XML ({error}). If it is in a legacy code page, name that "
            "with data.encoding or --encoding"
        ) from error
    if not pairs:
        raise LCLRError(f"{path} has no <pair> with a <t> and an <h>")
    return [_pair(element, line, path) for element, line in pairs.items()]


def _pair(element: Element, line: int, path: Path) -> XMLPair:
    texts = []
    for tag in "th":
        found = [" ".join("".join(each.itertext()).split()) for each in element.iter(tag)]
        if len(found) != 1 or not found[0]:
            raise LCLRError(f"{path}, line {line}: a <pair> needs one <{tag}> that is not empty")
        texts += found
    label = element.get("entailment", element.get("value", ""))
    return XMLPair(line, element.get("id", ""), texts[0], texts[1], label, element.get("group", ""))
