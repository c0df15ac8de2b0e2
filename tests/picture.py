"""python -m tests.picture draws the README's picture: a real model's tags for generated scenes."""

import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from crossrank.cli.scenes import draw_scenes
from crossrank.registry import fit, import_dataset

SHOWN, WORDS = 5, 5

with tempfile.TemporaryDirectory() as work:
    scenes = import_dataset(draw_scenes(Path(work), 400), encoder="grid")
    found = fit(scenes).annotate(scenes, split="test", top=WORDS).to_pylist()
    picture = Image.new("RGB", (SHOWN * 208 + 16, 160 + 22 * WORDS), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for number, result in enumerate(found[: SHOWN * WORDS]):
        left, top = 16 + 208 * (number // WORDS), 152 + 22 * (number % WORDS)
        picture.paste(Image.open(Path(work, result["query"])), (left, 16))
        verdict, colour = ("yes", "#14692e") if result["accepted"] else ("no", "#767676")
        for offset, text in ((0, result["item"]), (110, f"{result['score']:.2f}"), (165, verdict)):
            pen.text((left + offset, top), text, colour, font)
picture.quantize(128).save(Path(__file__).parents[1] / "docs/scenes.png", optimize=True)
