"""The bundled readers."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_readers(register: Register) -> None:
    register("arrow", f"{__name__}.arrow:Arrow")
    register("csv", f"{__name__}.delimited:Csv")
    register("folder", f"{__name__}.folder:Folder")
    register("jsonl", f"{__name__}.json_lines:JsonLines")
    register("parquet", f"{__name__}.parquet:Parquet")
