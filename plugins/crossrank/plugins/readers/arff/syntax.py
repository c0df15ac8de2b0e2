"""ARFF's syntax. scipy reads no sparse rows and liac-arff no relational attributes."""

import re
from collections.abc import Iterator

import attrs

from crossrank.core import CrossrankError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_DECLARATION = re.compile(rf"@(\w+)\s*({_QUOTED}|[^\s{{]*)\s*(.*)")
_VALUE = re.compile(rf"""\s*({_QUOTED}|[^\s,'"]+)\s*,?""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@attrs.frozen
class Attribute:
    """``kind`` is number, nominal, text or bag. ``parts`` are a bag's attributes."""

    name: str
    kind: str
    choices: tuple[str, ...] = ()
    parts: list["Attribute"] = attrs.Factory(list)

    @property
    def omitted(self) -> str:
        """The value that a sparse row leaves out."""
        return self.choices[0] if self.choices else "0"


@attrs.frozen
class Relation:
    """``rows`` holds (line number, text)."""

    source: str
    name: str
    attributes: list[Attribute]
    rows: list[tuple[int, str]]

    def error(self, line: int, problem: str) -> CrossrankError:
        return CrossrankError(f"{self.source}, line {line}: {problem}.")

    def values(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and all of its values, whether it was dense or sparse."""
        omitted = [attribute.omitted for attribute in self.attributes]
        for line, text in self.rows:
            try:
                yield line, _sparse(text, omitted) if text[0] == "{" else _dense(text, len(omitted))
            except ValueError as error:
                raise self.error(line, str(error)) from None


def parse_arff(text: str, source: str) -> Relation:
    stripped = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    name, outer = "", list[Attribute]()
    current = outer
    for number, line in lines:
        match = _DECLARATION.fullmatch(line)
        keyword, title, rest = match.groups() if match else ("", "", "")
        match keyword.lower():
            case "relation":
                name = f"{unquote(title)} {rest}"
            case "attribute" if attribute := _attribute(unquote(title), rest):
                current.append(attribute)
                current = attribute.parts if attribute.kind == "bag" else current
            case "end":
                current = outer
            case "data":
                return Relation(source, name, outer, list(lines))
            case _:
                raise CrossrankError(
                    f"{source}, line {number}: expected @relation, @data or @attribute with a "
                    f"name and a type, not {line[:40]!r}."
                )
    raise CrossrankError(f"{source} has no @data line.")


def split_values(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return text.replace(",", " ").split()
    values, position = [], 0
    while position < len(text):
        match = _VALUE.match(text, position)
        if not match:
            raise ValueError(f"an empty value or an open quote at {text[position:][:20]!r}")
        values.append(unquote(match[1]))
        position = match.end()
    return values


def unquote(text: str) -> str:
    if text[:1] not in ("'", '"'):
        return text
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])


def _attribute(name: str, declared: str) -> Attribute | None:
    if declared.startswith("{"):
        try:
            return Attribute(
                name, "nominal", tuple(split_values(declared[1 : declared.rindex("}")].strip()))
            )
        except ValueError:
            return None
    kinds = {"string": "text", "date": "text", "relational": "bag"}
    kinds |= dict.fromkeys(["numeric", "real", "integer"], "number")
    kind = kinds.get(re.split(r"[\s%]", declared.lower())[0])
    return Attribute(name, kind) if kind else None


def _dense(text: str, count: int) -> list[str]:
    values = split_values(re.sub(r",\s*\{[\d.]+\}$", "", text))
    if len(values) != count:
        raise ValueError(f"{len(values)} values for {count} attributes")
    return values


def _sparse(text: str, omitted: list[str]) -> list[str]:
    inside = re.fullmatch(r"\{(.*?)\}(?:\s*,\s*\{[\d.]+\})?", text)
    pairs = split_values(inside[1].strip()) if inside else [""]
    if len(pairs) % 2:
        raise ValueError("a sparse row is {index value, index value}")
    values = list(omitted)
    for index, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not index.isdecimal() or int(index) >= len(values):
            raise ValueError(f"the index {index!r} is not one of 0 to {len(values) - 1}")
        values[int(index)] = value
    return values
