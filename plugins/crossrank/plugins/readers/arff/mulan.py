"""A multi-label ARFF relation as rows: features, bags, and the labels that are on."""

import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
from defusedxml import ElementTree

from crossrank.core import CrossrankError, Floats, Reader, first_few, read_text, setting
from crossrank.plugins.readers.arff.syntax import Attribute, Relation, parse_arff, split_values

_TRUTH = {"1": True, "1.0": True, "true": True, "yes": True, "0": False, "0.0": False}
_TRUTH |= {"false": False, "no": False}


@attrs.frozen
class Arff(Reader):
    """Mulan or MEKA ARFF: dense, sparse, or with a relational bag as the regions."""

    labels: str | None = setting(None, "The XML list of labels; auto looks beside the file.")
    test: str | None = setting(None, "A second ARFF file, which becomes the test split.")

    suffixes = (".arff",)

    def read(self, source: Path) -> pa.Table:
        relation = parse_arff(read_text(source), str(source))
        labels = self._labels(relation, source)
        rows = _rows(relation, labels)
        if self.test:
            path = Path(self.test) if Path(self.test).exists() else source.parent / self.test
            test = parse_arff(read_text(path), str(path))
            if [a.name for a in test.attributes] != [a.name for a in relation.attributes]:
                raise CrossrankError(f"{path} and {source} do not have the same attributes.")
            rows = [row | {"split": "train"} for row in rows]
            rows += [row | {"split": "test"} for row in _rows(test, labels)]
        return pa.Table.from_pylist(rows)

    def _labels(self, relation: Relation, source: Path) -> set[str]:
        names = [attribute.name for attribute in relation.attributes]
        if self.labels:
            path = Path(self.labels) if Path(self.labels).exists() else source.parent / self.labels
            candidates = [path]
        elif meka := re.search(r"-C\s+(-?\d+)", relation.name):
            count = int(meka[1])
            return set(names[:count] if count > 0 else names[count:])
        else:
            # Mulan's splits share one list: emotions-train.arff goes with emotions.xml.
            beside = (path for path in source.parent.iterdir() if path.suffix.lower() == ".xml")
            candidates = [p for p in beside if source.stem.lower().startswith(p.stem.lower())]
        if not candidates:
            raise CrossrankError(
                f"{source} has no label list: no {source.stem}.xml lies beside it. "
                "Name Mulan's XML file with --reader arff:labels=FILE."
            )
        path = max(candidates, key=lambda path: len(path.stem))
        try:
            tree = ElementTree.fromstring(path.read_bytes())
        except (ElementTree.ParseError, ValueError) as error:
            raise CrossrankError(f"{path} cannot be read as XML: {error}.") from None
        labels = {label.get("name", "") for label in tree.iterfind(".//{*}label")}
        if not labels:
            raise CrossrankError(f"{path} lists no <label name=...>.")
        if missing := labels.difference(names):
            raise CrossrankError(
                f"{source} has no attribute for the labels {first_few(sorted(missing))} of {path}."
            )
        return labels


def _rows(relation: Relation, labels: set[str]) -> list[dict[str, Any]]:
    numbered = list(enumerate(relation.attributes))
    words = [(i, a.name) for i, a in numbered if a.name in labels]
    others = [(i, a) for i, a in numbered if a.name not in labels]
    bags = [(i, a) for i, a in others if a.kind == "bag"]
    if len(bags) > 1:
        raise CrossrankError(f"{relation.source} has {len(bags)} relational attributes, not one.")
    # Weka's multi-instance files start with the bag's id.
    names = [
        i
        for i, a in others
        if a.kind == "text" or a.name.lower() == "id" or (bags and i == 0 and a.kind == "nominal")
    ]
    features = [(i, a) for i, a in others if a.kind != "bag" and i not in names]
    kinds = [attribute for _, attribute in features]
    rows = []
    for line, values in relation.values():
        try:
            row = {"source_row": line, **_words([(name, values[i]) for i, name in words])}
            if names:
                row["id"] = values[names[0]]
            if features:
                row["image_vector"] = _vector([values[i] for i, _ in features], kinds)
            for i, bag in bags:
                instances = (text.strip() for text in values[i].strip().split("\n"))
                row["regions"] = [_vector(split_values(text), bag.parts) for text in instances]
        except ValueError as error:
            raise relation.error(line, str(error)) from None
        rows.append(row)
    return rows


def _words(cells: list[tuple[str, str]]) -> dict[str, Any]:
    """A label of ? is unknown; the row's other labels are then yes or rejected."""
    answers: dict[bool | None, list[str]] = {True: [], False: [], None: []}
    for name, value in cells:
        answer = _TRUTH.get(value.lower())
        if answer is None and value != "?":
            raise ValueError(f"the label {name!r} is {value!r}, not 0, 1 or ?")
        answers[answer].append(name)
    rejected = answers[False] if answers[None] else None
    return {"tags": answers[True], "tags_complete": not answers[None], "rejected_tags": rejected}


def _vector(values: list[str], attributes: list[Attribute]) -> Floats:
    """Numbers as they are. A nominal attribute is one 0 or 1, or one for each of its choices."""
    if len(values) != len(attributes):
        raise ValueError(f"an instance has {len(values)} values for {len(attributes)} attributes")
    numbers: list[float] = []
    for value, attribute in zip(values, attributes, strict=True):
        choices = attribute.choices
        try:
            if not choices:
                numbers.append(float(value))
            elif len(choices) <= 2:
                numbers.append(choices.index(value))
            else:
                numbers += np.eye(1, len(choices), choices.index(value))[0].tolist()
        except ValueError:
            wanted = first_few(choices) if choices else "a number"
            raise ValueError(f"{attribute.name} is {value!r}, not {wanted}") from None
    return np.array(numbers, np.float32)
