"""Adding tags to a packet's lists, marked as ours, and taking them out again.

A mark is an entry of ``dc:relation``, such as ``crossrank:added:sky``. Unlike a namespace of our
own, exiftool writes that list unconfigured, so marks also reach the photos that its table changes.
"""

from collections.abc import Mapping, Sequence

import attrs

from crossrank.core import word_key
from crossrank.plugins.library.files.xmp import Lists

SEPARATORS = {"hierarchicalSubject": "|", "TagsList": "/"}
_PREFIX = "crossrank:"

# A tag's place in the user's hierarchy, from the top down to the tag itself, by the tag's key.
Branches = Mapping[str, Sequence[str]]


@attrs.frozen
class Marks:
    added: Sequence[str] = ()  # Suggestions that nobody has confirmed.
    confirmed: Sequence[str] = ()  # Tags that the user accepted in review.
    seeded: Sequence[str] = ()  # The photo's other keywords, copied so that none is hidden.
    made: Sequence[str] = ()  # The lists, and perhaps the ``file``, that did not exist before.

    @classmethod
    def of(cls, lists: Lists) -> "Marks":
        def values(kind: str) -> list[str]:
            start = f"{_PREFIX}{kind}:"
            return [v.removeprefix(start) for v in lists.get("relation", ()) if v.startswith(start)]

        return cls(*map(values, attrs.fields_dict(cls)))

    def entries(self) -> list[str]:
        kinds = attrs.asdict(self).items()
        return [f"{_PREFIX}{kind}:{value}" for kind, values in kinds for value in values]


def revise(
    lists: Lists,
    added: Sequence[str],
    confirmed: Sequence[str],
    *,
    keywords: Sequence[str] = (),
    branches: Branches | None = None,
    new_file: bool = False,
) -> Lists:
    """The lists with just these tags as ours, and the user's entries as they were.

    A list that has to be made starts with the photo's ``keywords``. With no tags of ours left,
    what was made for them goes too, unless the user has put something in it since.
    """
    old, branches = Marks.of(lists), branches or {}
    subject = {word_key(entry) for entry in lists.get("subject", ())}
    ours = {word_key(tag) for tag in (*old.added, *old.confirmed)}
    wanted = {word_key(tag): tag for tag in (*confirmed, *added)}
    # A tag that the user deleted stays out. Its mark stays too, as the record of that.
    deleted = [tag for tag in (*old.added, *old.confirmed) if word_key(tag) not in subject]
    confirmed = [tag for tag in confirmed if (word_key(tag) in ours) == (word_key(tag) in subject)]
    added = [tag for tag in added if (word_key(tag) in ours) == (word_key(tag) in subject)]
    new = [tag for tag in (*confirmed, *added) if word_key(tag) not in subject]

    result = {
        name: [entry for entry in entries if not _names(name, entry) & (ours - wanted.keys())]
        for name, entries in lists.items()
        if name != "relation"
    }
    made, seeded = list(old.made), list(old.seeded)
    if new and "subject" not in lists:
        seeded = [tag for tag in keywords if word_key(tag) not in wanted]
        nested = new_file and any(word_key(tag) in branches for tag in (*seeded, *new))
        for name in ("subject", *(SEPARATORS if nested else ())):
            result[name] = [_entry(name, tag, branches) for tag in seeded]
            made.append(name)
    for name, entries in result.items():
        present = {key for entry in entries for key in _names(name, entry)}
        entries += [_entry(name, tag, branches) for tag in new if word_key(tag) not in present]
    if new:
        made += ["file"] * new_file + ["relation"] * ("relation" not in lists)

    marks = Marks([*added, *deleted], confirmed, seeded, list(dict.fromkeys(made)))
    if not added and not confirmed:
        seeds = set(map(word_key, seeded))
        for name in result.keys() & made:
            if all(_names(name, entry) & seeds for entry in result[name]):
                del result[name]
        marks = Marks(deleted)
    relation = [entry for entry in lists.get("relation", ()) if not entry.startswith(_PREFIX)]
    if (relation := relation + marks.entries()) or ("relation" in lists and "relation" not in made):
        result["relation"] = relation
    return result


def same_lists(first: Lists, second: Lists) -> bool:
    return first.keys() == second.keys() and all(set(first[n]) == set(second[n]) for n in first)


def _entry(name: str, tag: str, branches: Branches) -> str:
    if name not in SEPARATORS:
        return tag
    return SEPARATORS[name].join([*branches.get(word_key(tag), [tag])[:-1], tag])


def _names(name: str, entry: str) -> set[str]:
    """The keys of the tags that an entry may stand for: itself, or any end of its branch."""
    steps = entry.split(SEPARATORS[name]) if name in SEPARATORS else [entry]
    return {word_key(SEPARATORS.get(name, "").join(steps[start:])) for start in range(len(steps))}
