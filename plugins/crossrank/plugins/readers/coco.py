"""COCO's caption and instance annotations."""

import json
from pathlib import Path
from typing import Any

import attrs
import pyarrow as pa

from crossrank.core import CrossrankError, Reader, read_text, setting


@attrs.frozen
class Coco(Reader):
    """COCO JSON: captions, or instances whose categories become tags."""

    images: str | None = setting(
        None, "The photos' folder; auto tries COCO's layout, then the file's."
    )
    also: str | None = setting(None, "A second file on the same photos: captions beside instances.")

    suffixes = (".json",)

    def read(self, source: Path) -> pa.Table:
        rows: dict[str, dict[str, Any]] = {}
        folder = self._folder(source)
        second = (
            [Path(self.also) if Path(self.also).exists() else source.parent / self.also]
            if self.also
            else []
        )
        for path in [source, *second]:
            try:
                _add(json.loads(read_text(path)), rows, folder, path)
            except (ValueError, RecursionError) as error:
                raise CrossrankError(
                    f"{path} is not JSON ({error}). For one object a line, pass --reader jsonl."
                ) from None
            except KeyError as error:
                raise CrossrankError(f"{path} is not COCO JSON: an entry lacks {error}.") from None
            except (TypeError, AttributeError):
                raise CrossrankError(
                    f"{path} is not COCO JSON, an object with lists of 'images' and 'annotations'."
                ) from None
        return pa.Table.from_pylist(list(rows.values()))

    def _folder(self, source: Path) -> Path:
        """annotations/captions_val2017.json describes val2017/ or images/val2017/."""
        if self.images:
            return Path(self.images).resolve()
        here, part = source.resolve().parent, source.stem.rpartition("_")[2]
        usual = [base / name for base in (here, here.parent) for name in (part, f"images/{part}")]
        return next((folder for folder in [*usual, here / "images"] if folder.is_dir()), here)


def _add(coco: Any, rows: dict[str, dict[str, Any]], folder: Path, path: Path) -> None:
    categories = {category["id"]: str(category["name"]) for category in coco.get("categories", [])}
    annotations = coco.get("annotations", [])
    # Instances are annotated exhaustively: a photo with none shows none.
    exhaustive = any("category_id" in annotation for annotation in annotations)
    for image in coco["images"]:
        name, file = str(image["id"]), image["file_name"]
        beside = folder.name == "images" and (folder.parent / file).exists()
        photo = (folder.parent if beside else folder) / file
        new: dict[str, Any] = {
            "id": name,
            "path": str(photo),
            "tags": [],
            "captions": [],
            "tags_complete": None,
        }
        row = rows.setdefault(name, new)
        row["tags_complete"] = exhaustive or row["tags_complete"]
    for number, annotation in enumerate(annotations, 1):
        row = rows.get(str(annotation["image_id"]), {})
        category = annotation.get("category_id")
        if not row:
            raise CrossrankError(
                f"{path}: annotation {number} is for image {annotation['image_id']!r}, which "
                "'images' does not list."
            )
        if category is None:
            row["captions"].append(str(annotation["caption"] or ""))
        elif category in categories:
            row["tags"].append(categories[category])
        else:
            raise CrossrankError(
                f"{path}: annotation {number} has category {category!r}, which 'categories' does "
                "not list."
            )
