"""The JSON API, and the page that uses it."""

from functools import lru_cache
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from crossrank.core import CrossrankError, printable
from crossrank.plugins.library.gallery import Gallery, Matches
from crossrank.plugins.library.index import Index
from crossrank.plugins.library.library import Library
from crossrank.plugins.library.similar import Similar
from crossrank.plugins.web import schema, thumbnails
from crossrank.plugins.web.guard import SameOrigin

MAX_REQUEST_BYTES = 1 << 20
_REFUSALS: dict[int | str, dict[str, Any]] = {
    code: {"model": schema.Problem} for code in (400, 403, 404, 422, 507)
}

Offset = Annotated[int, Query(ge=0)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Withheld = Annotated[bool, Query(description="Go on past the accepted matches.")]
PhotoPath = Annotated[str, Query(description="A photo's path within the folder.")]


def build_app(library: Library) -> FastAPI:
    app = FastAPI(
        title="crossrank",
        version=installed_version("crossrank"),
        summary="Search a photo folder, and review its suggested tags.",
        openapi_url="/api/openapi.json",
        # The interactive documentation would load from a CDN.
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_REQUEST_BYTES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(_api(library), prefix="/api", responses=_REFUSALS)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    app.add_middleware(SameOrigin)
    for kind in (CrossrankError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    detail, code = str(error), 507 if isinstance(error, OSError) else 400
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        detail, code = f"{'.'.join(map(str, first['loc']))}: {first['msg']}.", 422
    return JSONResponse({"detail": printable(detail).encode(errors="replace").decode()}, code)


def _api(library: Library) -> APIRouter:
    """Searches take a millisecond, and run on the event loop; what may take longer has a thread."""
    api = APIRouter()

    @lru_cache(maxsize=1)
    def similar_in(index: Index) -> Similar:
        return Similar.of(library, index)

    @api.get("/library")
    def summary() -> schema.Summary:
        """The library, and how each of its tags stands."""
        gallery = library.gallery()
        return schema.Summary(
            name=library.folder.name.encode(errors="replace").decode(),
            photos=len(gallery.index.paths),
            precision=gallery.index.fit.precision,
            recall=gallery.index.fit.recall,
            trained=library.is_trained(),
            decisions=library.decisions.revision()[1],
            notes=gallery.index.fit.notes,
            problems=gallery.index.problems,
            tags=[schema.Tag(**counts._asdict()) for counts in gallery.counts],
        )

    @api.get("/search")
    async def search(
        q: Annotated[str, Query(description="As for 'crossrank find'; empty for all.")] = "",
        withheld: Withheld = False,
        offset: Offset = 0,
        limit: Limit = 100,
    ) -> schema.Page:
        """Photos by their own and suggested tags, with AND, OR and NOT."""
        gallery = library.gallery()
        count = len(gallery.index.paths)
        found = gallery.search(q) if q.strip() else Matches(np.arange(count), np.ones(count), count)
        return _page(gallery, found, withheld, offset, limit)

    @api.get("/similar")
    def similar(
        photo: PhotoPath, withheld: Withheld = False, offset: Offset = 0, limit: Limit = 100
    ) -> schema.Page:
        """Photos that are like one photo."""
        gallery = library.gallery()
        found = similar_in(gallery.index).to_row(_row(gallery, photo))
        return _page(gallery, found, withheld, offset, limit)

    @api.get("/queue")
    async def queue(tag: str, offset: Offset = 0, limit: Limit = 100) -> schema.Page:
        """The photos that await a decision on a tag: the suggested, then the unsure."""
        gallery = library.gallery()
        return _page(gallery, gallery.queue(tag), True, offset, limit)

    @api.get("/photo")
    def photo_tags(photo: PhotoPath) -> schema.Photo:
        """A photo's known and plausible tags."""
        gallery = library.gallery()
        tags = [
            {"tag": tag, "probability": probability, "status": status.name.lower()}
            for tag, probability, status in gallery.photo(_row(gallery, photo))
        ]
        return schema.Photo.model_validate({"photo": photo, "tags": tags})

    @api.get("/image", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
    def image(request: Request, photo: PhotoPath, large: bool = False) -> Response:
        """An indexed photo as an upright JPEG, 400 pixels long or, if large, 1,600."""
        _row(library.gallery(), photo)
        headers = {"ETag": f'"{thumbnails.version(library, photo)}"'}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        data = thumbnails.thumbnail(library, photo, thumbnails.LARGE if large else thumbnails.GRID)
        return Response(data, media_type="image/jpeg", headers=headers)

    @api.post("/decisions")
    def decide(decision: schema.Decision) -> schema.Decision:
        """Accept or reject one tag on some photos. It is on disk before this answers."""
        gallery = library.gallery()
        for photo in decision.photos:
            _row(gallery, photo)
        tag = library.decide(decision.photos, decision.tag, decision.accepted)
        return decision.model_copy(update={"tag": tag})

    @api.post("/undo")
    def undo() -> schema.Decision:
        """Take back the latest decision, and return it."""
        paths, tag, accepted = library.decisions.undo()
        return schema.Decision.model_construct(photos=paths, tag=tag, accepted=accepted)

    @api.post("/retrain")
    def retrain() -> schema.Summary:
        """Read the folder again, and learn from every decision so far."""
        library.update()
        return summary()

    return api


def _row(gallery: Gallery, photo: str) -> int:
    """Only a path that the index lists ever reaches the file system."""
    try:
        return gallery.row(photo)
    except CrossrankError as error:
        raise HTTPException(404, str(error)) from None


def _page(gallery: Gallery, found: Matches, withheld: bool, offset: int, limit: int) -> schema.Page:
    end = min(offset + limit, len(found.rows) if withheld else found.accepted)
    matches = [
        schema.Match(
            photo=gallery.index.paths[found.rows[place]],
            score=round(float(found.scores[place]), 6),
            accepted=place < found.accepted,
        )
        for place in range(offset, end)
    ]
    withheld_count = len(found.rows) - found.accepted
    return schema.Page(accepted=found.accepted, withheld=withheld_count, matches=matches)
