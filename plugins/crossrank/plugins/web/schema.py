"""What the API takes and gives. The OpenAPI description is derived from these."""

from typing import Literal

from pydantic import BaseModel, Field, StrictBool

MAX_PHOTOS_A_DECISION = 1000

StatusName = Literal["own", "confirmed", "suggested", "unsure", "rejected"]


class Problem(BaseModel):
    detail: str


class Tag(BaseModel):
    tag: str
    examples: int = Field(description="Photos that have it as a keyword, or by your decision.")
    suggested: int
    unsure: int = Field(description="Photos where it is plausible but not accepted.")
    rejected: int
    precision: float | None = Field(description="Of this tag, on held-out tagged photos.")
    ignored: bool


class Summary(BaseModel):
    name: str
    photos: int
    precision: float | None = Field(description="Of suggestions, on held-out tagged photos.")
    recall: float | None
    trained: bool = Field(description="Whether the model has learned from every decision.")
    decisions: int = Field(description="How many times undo can be called.")
    notes: list[str]
    problems: list[str] = Field(description="Files that could not be read.")
    tags: list[Tag]


class Match(BaseModel):
    photo: str = Field(description="Its path within the folder.")
    score: float
    accepted: bool


class Page(BaseModel):
    accepted: int = Field(description="Accepted matches in all; they come first.")
    withheld: int
    matches: list[Match]


class PhotoTag(BaseModel):
    tag: str
    probability: float
    status: StatusName


class Photo(BaseModel):
    photo: str
    tags: list[PhotoTag]


class Decision(BaseModel):
    photos: list[str] = Field(max_length=MAX_PHOTOS_A_DECISION)
    tag: str = Field(description="An existing tag, or a new one to teach.")
    accepted: StrictBool
