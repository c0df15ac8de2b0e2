"""The lists in an XMP packet that concern keywords, read and changed with all else kept."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from crossrank.core import CrossrankError

MAX_SIDECAR_BYTES = 16 << 20

# Each list's entries, by its name. A list that the packet lacks is absent, not empty.
Lists = dict[str, list[str]]

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LISTS = {
    "subject": ("dc", "http://purl.org/dc/elements/1.1/", "Bag"),
    "hierarchicalSubject": ("lr", "http://ns.adobe.com/lightroom/1.0/", "Bag"),
    "TagsList": ("digiKam", "http://www.digikam.org/ns/1.0/", "Seq"),
    "relation": ("dc", "http://purl.org/dc/elements/1.1/", "Bag"),
}
BLANK = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


class Packet:
    """Parsed with entities off: a packet that declares a document type is refused."""

    def __init__(self, data: bytes) -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        # Writers pad packets with zero bytes, which in UTF-16 are also half of most letters.
        padded = b"\0" not in data[:4]
        try:
            root = etree.fromstring(data.strip(b"\0 \t\r\n") if padded else data, parser)
        except etree.XMLSyntaxError as error:
            raise CrossrankError(f"its XMP is damaged ({error.msg})") from None
        self._tree = root.getroottree()
        if self._tree.docinfo.internalDTD is not None:
            raise CrossrankError("its XMP declares a document type, which XMP does not allow")
        rdf = next(root.iter(f"{_RDF}RDF"), None)
        if rdf is None:
            raise CrossrankError("it is XML but not XMP")
        self._rdf = rdf

    @classmethod
    def read(cls, sidecar: Path) -> Packet:
        with sidecar.open("rb") as file:
            data = file.read(MAX_SIDECAR_BYTES + 1)
        if len(data) > MAX_SIDECAR_BYTES:
            raise CrossrankError(f"it is over the limit of {MAX_SIDECAR_BYTES >> 20} MB")
        return cls(data)

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8") + b"\n"

    @property
    def is_blank(self) -> bool:
        return not any(len(node) or set(node.attrib) - {f"{_RDF}about"} for node in self._rdf)

    def lists(self) -> Lists:
        lists: Lists = {}
        for name in _LISTS:
            for description in self._descriptions():
                if (value := description.get(_qualified(name))) is not None:
                    lists.setdefault(name, []).append(value)
                for field in description.iterfind(_qualified(name)):
                    lists.setdefault(name, []).extend(map(_text, _entries(field)))
        return lists

    def update(self, lists: Lists) -> None:
        """Make the lists so. Entries that stay are left as they were written."""
        before = self.lists()
        for name in _LISTS:
            if before.get(name) == lists.get(name):
                continue
            fields = self._arrays(name)
            for field in fields:
                for entry in _entries(field):
                    if _text(entry) not in lists.get(name, ()):
                        _remove(entry)
                if name not in lists:
                    _remove(field)
            if name in lists:
                field = fields[0] if fields else self._new_field(name)
                array = next(field.iterchildren(f"{_RDF}*"))
                for value in lists[name]:
                    if value not in before.get(name, ()):
                        _append(array, f"{_RDF}li").text = value

    def _descriptions(self) -> Iterator[etree._Element]:
        return self._rdf.iterchildren(f"{_RDF}Description")

    def _arrays(self, name: str) -> list[etree._Element]:
        """The list's fields, once any that holds a bare value has been made an array."""
        for description in list(self._descriptions()):
            bare = [field for field in description.iterfind(_qualified(name)) if _is_bare(field)]
            values = [_text(field) for field in bare]
            if (value := description.get(_qualified(name))) is not None:
                values.append(value)
                del description.attrib[_qualified(name)]
            for field in bare:
                _remove(field)
            if values:
                array = self._new_field(name)[0]
                for value in values:
                    _append(array, f"{_RDF}li").text = value
        return [field for node in self._descriptions() for field in node.iterfind(_qualified(name))]

    def _new_field(self, name: str) -> etree._Element:
        prefix, namespace, kind = _LISTS[name]
        description = next(self._descriptions(), None)
        if description is None:
            description = _append(self._rdf, f"{_RDF}Description")
            description.set(f"{_RDF}about", "")
        field = _append(description, _qualified(name), {prefix: namespace})
        _append(field, _RDF + kind)
        return field


def _qualified(name: str) -> str:
    return f"{{{_LISTS[name][1]}}}{name}"


def _is_bare(field: etree._Element) -> bool:
    return field.find(f"{_RDF}*") is None


def _entries(field: etree._Element) -> list[etree._Element]:
    return [field] if _is_bare(field) else field.findall(f"*/{_RDF}li")


def _text(entry: etree._Element) -> str:
    """An entry with qualifiers keeps its own text in ``rdf:value``."""
    return entry.findtext(f".//{_RDF}value") or entry.text or ""


def _append(
    parent: etree._Element, tag: str, namespaces: dict[str, str] | None = None
) -> etree._Element:
    """A last child, on a line of its own."""
    indent = "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        closing, parent[-1].tail = parent[-1].tail, indent + " "
    else:
        closing, parent.text = indent, indent + " "
    child = etree.SubElement(parent, tag, nsmap=namespaces)
    child.tail = closing
    return child


def _remove(node: etree._Element) -> None:
    parent, previous = node.getparent(), node.getprevious()
    if parent is not None:
        if previous is None:
            parent.text = node.tail
        else:
            previous.tail = node.tail
        parent.remove(node)
