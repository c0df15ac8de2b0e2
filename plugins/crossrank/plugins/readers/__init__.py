"""The bundled readers."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_readers(register: Register) -> None:
    register("arff", f"{__name__}.arff.mulan:Arff")
    register("arrow", f"{__name__}.arrow:Arrow")
    register("coco", f"{__name__}.coco:Coco")
    register("csv", f"{__name__}.tables.delimited:Csv")
    register("jsonl", f"{__name__}.json_lines:JsonLines")
    register("mat", f"{__name__}.matrices:Mat")
    register("npz", f"{__name__}.matrices:Npz")
    register("parquet", f"{__name__}.parquet:Parquet")
    register("xlsx", f"{__name__}.tables.excel:Xlsx")
