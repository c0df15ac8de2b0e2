"""Where a row came from, for error messages."""

import attrs

from crossrank.core.arrays import Ints
from crossrank.core.errors import CrossrankError


@attrs.frozen(eq=False)
class Origin:
    """A source's name, and the number under which a person finds each of its rows."""

    source: str
    numbers: Ints

    def error(self, row: int, problem: str) -> CrossrankError:
        return CrossrankError(f"{self.source}, row {self.numbers[row]}: {problem}")

    def wrong_type(self, name: str, found: object, wanted: str) -> CrossrankError:
        return CrossrankError(f"{self.source}: the column {name!r} holds {found}, not {wanted}.")
