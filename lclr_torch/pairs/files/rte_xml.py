"""The XML of the RTE challenges, 1 to 5. No DTD or entity is ever fetched."""

from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from lclr_torch.data.tables import Table, table_of_items
from lclr_torch.data.text_files import File
from lclr_torch.errors import LCLRError

XML_SUFFIX = ".xml"
_CHUNK, _LONGEST_PAIR = 2**16, 500_000


def read_rte(file: File) -> Table | None:
    if file.suffix != XML_SUFFIX:
        return None
    with file.opened() as content:
        pairs = _pair_elements(content, file)
    if not pairs:
        raise LCLRError(f"{file} has no <pair> with a <t> and an <h>")
    items = [(line, _fields(element, f"{file}, line {line}")) for element, line in pairs.items()]
    return table_of_items(str(file), items)


def _pair_elements(content: IO[bytes], file: File) -> dict[Element, int]:
    """Each with its line."""
    parser, builder = expat.ParserCreate(file.encoding), TreeBuilder()
    pairs: dict[Element, int] = {}
    in_pair = 0  # bytes since a pair began

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal in_pair
        element = builder.start(tag.lower(), {k.lower(): v for k, v in attributes.items()})
        if element.tag == "pair":
            pairs[element], in_pair = parser.CurrentLineNumber, 0

    def refuse_entity(name: str, *_: Any) -> None:
        raise LCLRError(
            f"{file}, line {parser.CurrentLineNumber}: the entity &{name}; is not expanded; "
            "write its text instead"
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        while chunk := content.read(_CHUNK):
            parser.Parse(chunk)
            in_pair += len(chunk)
            if in_pair > _LONGEST_PAIR:
                raise LCLRError(
                    f"{file}, line {parser.CurrentLineNumber}: a <pair> is longer than "
                    f"{_LONGEST_PAIR:,} bytes"
                )
        parser.Parse(b"", True)
    except (expat.ExpatError, ValueError) as error:
        raise LCLRError(
            f"{file} is not well-formed XML ({error}). If it is in a legacy code page, name that "
            "with data.encoding or --encoding"
        ) from error
    return pairs


def _fields(element: Element, where: str) -> dict[str, str]:
    fields = {name: element.get(name, "") for name in ("id", "group")}
    fields["label"] = element.get("entailment", element.get("value", ""))
    for side, tag in ("a", "t"), ("b", "h"):
        found = [" ".join("".join(each.itertext()).split()) for each in element.iter(tag)]
        if len(found) != 1 or not found[0]:
            raise LCLRError(f"{where}: a <pair> needs one <{tag}> that is not empty")
        fields[side] = found[0]
    return {name: value for name, value in fields.items() if value}
