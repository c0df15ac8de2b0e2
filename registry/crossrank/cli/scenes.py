"""Drawn landscapes with known tags, for the demo."""

import csv
import random
from pathlib import Path

from PIL import Image, ImageDraw

_WIDTH, _HEIGHT = 192, 128
_SKIES = {"sky": (110, 170, 235), "sunset": (240, 135, 75), "night": (18, 22, 60)}
_GROUNDS = {
    "grass": (75, 155, 65),
    "water": (35, 95, 165),
    "sand": (220, 195, 135),
    "snow": (235, 240, 248),
}


def draw_scenes(folder: Path, count: int, seed: int = 0) -> Path:
    """Write ``count`` scenes and the table of their tags. Every fifth is a test row."""
    rng = random.Random(seed)
    (folder / "scenes").mkdir(parents=True)
    table = folder / "scenes.csv"
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "tags", "split"])
        for number in range(count):
            scene, path = _Scene(rng), f"scenes/{number:03}.jpg"
            scene.image.save(folder / path, quality=90)
            writer.writerow([path, ";".join(scene.tags), "train" if number % 5 else "test"])
    return table


class _Scene:
    def __init__(self, rng: random.Random) -> None:
        self.rng, self.horizon = rng, rng.randint(52, 80)
        sky, ground = rng.choice(list(_SKIES)), rng.choice(list(_GROUNDS))
        self.tags = [sky, ground]
        self.image = Image.new("RGB", (_WIDTH, _HEIGHT), self._near(_SKIES[sky]))
        self.pen = ImageDraw.Draw(self.image)
        self._maybe("stars" if sky == "night" else "sun", 0.45)
        self._maybe("clouds", 0.3)
        self._maybe("mountain", 0.3)
        self._ground(_GROUNDS[ground])
        for thing in ["boat"] if ground == "water" else ["tree", "house", "tiger"]:
            self._maybe(thing, 0.5 if thing == "boat" else 0.3)

    def _maybe(self, thing: str, chance: float) -> None:
        if self.rng.random() < chance:
            self.tags.append(thing)
            x, y = self.rng.randint(25, _WIDTH - 25), self.rng.randint(self.horizon + 16, 118)
            getattr(self, f"_{thing}")(x, y, self.rng.randint(11, 21))

    def _near(self, colour: tuple[int, int, int], spread: int = 18) -> tuple[int, ...]:
        return tuple(min(255, max(0, c + self.rng.randint(-spread, spread))) for c in colour)

    def _ground(self, colour: tuple[int, int, int]) -> None:
        self.pen.rectangle((0, self.horizon, _WIDTH, _HEIGHT), self._near(colour))
        for _ in range(40):
            x, y = self.rng.randrange(_WIDTH), self.rng.randint(self.horizon, _HEIGHT)
            self.pen.line((x, y, x + 6, y), self._near(colour, 25))

    def _sun(self, x: int, y: int, size: int) -> None:
        self.pen.circle((x, y - self.horizon - 6), size * 0.7, self._near((255, 230, 70)))

    def _stars(self, x: int, y: int, size: int) -> None:
        for _ in range(2 * size):
            self.pen.circle((self.rng.randrange(_WIDTH), self.rng.randrange(50)), 0.7, "white")

    def _clouds(self, x: int, y: int, size: int) -> None:
        for step in (-1, 0, 1):
            self.pen.circle((x + step * size, 20 + 4 * abs(step)), size * 0.7, (238, 238, 242))

    def _mountain(self, x: int, y: int, size: int) -> None:
        base = self.horizon
        corners = [(x - 3 * size, base), (x, base - 2 * size), (x + 3 * size, base)]
        self.pen.polygon(corners, self._near((115, 108, 112)))

    def _tree(self, x: int, y: int, size: int) -> None:
        self.pen.rectangle((x - 2, y - size, x + 2, y), self._near((95, 60, 30)))
        self.pen.circle((x, y - 1.6 * size), size * 0.8, self._near((20, 85, 35)))

    def _house(self, x: int, y: int, size: int) -> None:
        self.pen.rectangle((x - size, y - size, x + size, y), self._near((240, 230, 210)))
        roof = [(x - size - 3, y - size), (x, y - 2 * size), (x + size + 3, y - size)]
        self.pen.polygon(roof, self._near((180, 35, 35)))

    def _tiger(self, x: int, y: int, size: int) -> None:
        fur = self._near((238, 135, 25))
        self.pen.rounded_rectangle((x - size, y - size, x + size, y - 3), 5, fur)
        self.pen.circle((x + size, y - size), size * 0.4, fur)
        for stripe in range(x - size + 3, x + size - 2, 5):
            self.pen.line((stripe, y - size, stripe, y), "black", 2)

    def _boat(self, x: int, y: int, size: int) -> None:
        hull = [(x - size, y - 6), (x + size, y - 6), (x + size - 5, y), (x - size + 5, y)]
        self.pen.polygon(hull, self._near((110, 65, 35)))
        self.pen.polygon([(x, y - 8), (x, y - 8 - 1.6 * size), (x + size, y - 8)], "white")
