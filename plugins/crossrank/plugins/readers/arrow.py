"""Arrow IPC files and streams."""

from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import Reader


@attrs.frozen
class Arrow(Reader):
    """An Arrow IPC (Feather) file or stream."""

    suffixes = (".arrow", ".arrows", ".feather", ".ipc")

    def read(self, source: Path) -> pa.Table:
        mapped = pa.memory_map(str(source))
        is_file = mapped.read_at(6, 0) == b"ARROW1"
        mapped.seek(0)
        return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(mapped).read_all()
