"""Results from anywhere, brought to the one result record: checked, ordered and ranked from 1."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crossrank.core.arrays import Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.errors import CrossrankError, first_few
from crossrank.core.importing.origin import Origin
from crossrank.core.retrieval.results import RESULTS

TASKS = ("annotate", "search", "search-any", "match-image", "match-text", "like")
# Beside our own names, those of PyTerrier and ir-measures.
_FIELDS = {name: name for name in RESULTS.names}
_ALIASES = {"qid": "query", "queryid": "query", "docno": "item", "docid": "item"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def field_name(header: str) -> str | None:
    key = re.sub(r"[\W_]", "", header.casefold())
    return _FIELDS.get(key) or _ALIASES.get(key)


def settle_results(table: pa.Table, origin: Origin, task: str | None) -> pa.Table:
    """Each query's items by falling score; of equal scores, by rank and then as they came."""
    if not len(table):
        raise CrossrankError(f"There are no results in {origin.source}.")
    cells = _columns(table, origin)
    text = {name: _texts(cells, name, origin) for name in ("task", "ranker", "query", "item")}
    for name in ("query", "item"):
        for row in np.flatnonzero(text[name].is_null())[:1]:
            raise origin.error(row, f"it has no {name}.")
    text["task"] = _tasks(text["task"], task, origin)
    text["ranker"] = text["ranker"].fill_null("run")
    ranks, scores = (_numbers(cells, name, origin) for name in ("rank", "score"))
    if ranks is None and scores is None:
        raise CrossrankError(f"{origin.source} needs a 'score' or a 'rank' on every row.")
    ranks = np.zeros(len(table)) if ranks is None else ranks
    scores = -ranks if scores is None else scores

    lists = codes(text["task"], text["ranker"], text["query"])
    for row in repeats(lists, codes(text["item"]))[:1]:
        item, query = text["item"][row].as_py(), text["query"][row].as_py()
        raise origin.error(row, f"{item!r} is listed twice for {query!r}. Remove one.")
    order, places = rank_within(lists, scores, ranks)
    for row in order[1:][(np.diff(ranks[order]) < 0) & (places[1:] > 1)][:1]:
        raise origin.error(
            row,
            "its rank is better than that of a higher score. Scores must fall as ranks rise: "
            "negate distances, or give only one of the two.",
        )
    columns = [column.take(order) for column in text.values()]
    accepted = _verdicts(_texts(cells, "accepted", origin), origin).take(order)
    return pa.table([*columns, places, scores[order], accepted], schema=RESULTS)


def codes(*columns: pa.Array) -> Ints:
    """(rows,): a number for each distinct row of the columns, in order of first appearance."""
    joint = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if not pc.all(pc.equal(column, column[0])).as_py():
            encoded = column.dictionary_encode()
            joint = joint * len(encoded.dictionary) + encoded.indices.to_numpy()
    return np.asarray(pa.array(joint).dictionary_encode().indices, np.int64)


def repeats(lists: Ints, items: Ints) -> Ints:
    """The rows whose item is on an earlier row of the same list."""
    cells = lists * (items.max(initial=0) + 1) + items
    if np.diff(np.sort(cells)).all():  # The usual answer, at a tenth of the cost.
        return np.empty(0, np.int64)
    order = np.argsort(cells, kind="stable")
    return np.sort(order[1:][np.diff(cells[order]) == 0])


def rank_within(lists: Ints, scores: Any, ties: Any) -> tuple[Ints, Ints]:
    """The rows by list, falling score and rising ``ties``; and the rank of each in its list."""
    keys = pa.table({"list": lists, "score": 0.0 - scores, "tie": ties})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
    order = order.to_numpy().astype(np.int64)
    sizes = np.bincount(lists)
    return order, np.arange(1, len(order) + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def split_by(results: pa.Table, *names: str) -> Iterator[pa.Table]:
    """The results for each distinct value of the named columns."""
    groups = codes(*(results[name].combine_chunks() for name in names))
    for group in range(groups.max() + 1):
        yield results.filter(groups == group) if groups.any() else results


def look_up(names: pa.ChunkedArray, find: Callable[[str], int | None]) -> Ints:
    """(rows,): ``find`` of each name, called once for each distinct one; -1 for None."""
    encoded = names.combine_chunks().dictionary_encode()
    found = pa.array(map(find, encoded.dictionary.to_pylist()), pa.int64()).fill_null(-1)
    return np.asarray(found.take(encoded.indices))


def positions(names: pa.ChunkedArray, among: pa.Array) -> Ints:
    """(rows,): where each name is in ``among``, or -1."""
    return np.asarray(pc.index_in(names, among).fill_null(-1), np.int64)


def rows_of(ids: pa.ChunkedArray, dataset: Dataset, among: pa.Array | None = None) -> Ints:
    """The position of each id in the dataset, or ``among`` its texts' ids. All must be there."""
    known = dataset.ids if among is None else among
    rows = positions(ids, known)
    if (rows < 0).any():
        absent = first_few(map(repr, ids.filter(rows < 0).unique().to_pylist()), 3)
        raise CrossrankError(
            f"{dataset.name} has no id {absent}; its ids look like {known[0].as_py()!r}. "
            "Check the dataset, and that the results' task is right."
        )
    return rows


def _columns(table: pa.Table, origin: Origin) -> dict[str, pa.Array]:
    cells, headers = {}, table.column_names
    for name in _FIELDS:
        found = [n for n, header in enumerate(headers) if field_name(header) == name]
        found = [n for n in found if table.column(n).null_count < len(table)]
        found = [n for n in found if headers[n].strip().casefold() == name] or found
        if len(found) > 1:
            raise CrossrankError(f"{origin.source} has two columns for {name!r}. Remove one.")
        cells[name] = table.column(found[0]).combine_chunks() if found else pa.nulls(len(table))
    return cells


def _texts(cells: dict[str, pa.Array], name: str, origin: Origin) -> pa.Array:
    """A column as text, with null for an empty cell. Only queries and items keep their spaces."""
    try:
        texts = cells[name].cast(pa.string())
    except pa.ArrowException:
        raise origin.wrong_type(name, cells[name].type, "one value in each cell") from None
    texts = texts if name in ("query", "item") else pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _tasks(named: pa.Array, given: str | None, origin: Origin) -> pa.Array:
    if given is None and named.null_count:
        raise CrossrankError(
            f"{origin.source} does not say what its queries and items are. "
            f"Pass --task with one of {', '.join(TASKS)}."
        )
    tasks = pc.utf8_lower(named.fill_null(given) if given else named)
    if given == "search-any":
        tasks = pc.if_else(pc.equal(tasks, "search"), given, tasks)
    for task in tasks.unique().to_pylist():
        if task not in TASKS or given not in (None, task):
            wanted = f"one of {', '.join(TASKS)}" if task not in TASKS else f"{given!r}, as asked"
            row = tasks.index(task).as_py()
            raise origin.error(row, f"its task is {task!r}, not {wanted}.")
    return tasks


def _numbers(cells: dict[str, pa.Array], name: str, origin: Origin) -> Any:
    """(rows,) finite numbers, or None if the column is empty."""
    column = cells[name]
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        column = _texts(cells, name, origin)
    if column.null_count == len(column):
        return None
    try:
        numbers = column.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        plain = pc.match_substring_regex(column, r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$")
        numbers = pc.if_else(plain, column, None).cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        cell = column[row].as_py()
        found = "empty" if cell is None else repr(cell)
        raise origin.error(row, f"its {name} is {found}. Write a finite number, such as 12 or 0.5.")
    return values


def _verdicts(texts: pa.Array, origin: Origin) -> pa.Array:
    found = pc.index_in(pc.utf8_lower(texts), pa.array(list(_TRUTHS)))
    for row in np.flatnonzero(pc.and_(found.is_null(), texts.is_valid()))[:1]:
        raise origin.error(row, f"accepted is {texts[row].as_py()!r}, not true, false or empty.")
    return pa.array(list(_TRUTHS.values())).take(found)
