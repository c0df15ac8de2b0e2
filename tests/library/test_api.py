import io
import socket
import sys

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from crossrank.plugins.library.library import Library
from crossrank.plugins.web.app import build_app


def client(folder):
    return TestClient(build_app(Library(folder)), base_url="http://127.0.0.1:8765/api")


@pytest.fixture
def api(folder):
    return client(folder)


def photos(response):
    return [match["photo"] for match in response.json()["matches"]]


def test_search_agrees_with_find_and_comes_in_pages(album, api, results):
    found = [photo for _, photo in results("find", album.folder, "sky OR snow")]
    pages = [
        api.get("/search", params={"q": "sky OR snow", "offset": n, "limit": 7})
        for n in range(0, 140, 7)
    ]
    assert [photo for page in pages for photo in photos(page)] == found
    assert api.get("/search").json()["accepted"] == 130
    assert photos(api.get("/similar?photo=100.jpg")) == [
        p for _, p in results("find", album.folder, "--like", "100.jpg")
    ]
    refused = api.get("/search?q=skyy")
    assert refused.status_code == 400 and "Did you mean 'sky'" in refused.json()["detail"]


def test_review_undo_and_retrain(api, folder):
    first, second, *rest = photos(api.get("/queue?tag=sky"))
    api.post("/decisions", json={"photos": [first], "tag": "sky", "accepted": False})
    saved = api.post("/decisions", json={"photos": [second], "tag": " SKY", "accepted": True})
    assert saved.json()["tag"] == "sky" and photos(api.get("/queue?tag=sky")) == rest
    assert api.get(f"/photo?photo={second}").json()["tags"][0] == {
        "tag": "sky",
        "probability": 1,
        "status": "confirmed",
    }
    assert not api.get("/library").json()["trained"]
    assert api.post("/retrain").json()["trained"]
    assert client(folder).post("/undo").json() == saved.json()
    queue = photos(api.get("/queue?tag=sky"))
    assert second in queue and first not in queue + photos(api.get("/search?q=sky&withheld=1"))
    api.post("/undo")
    assert "no decision to undo" in api.post("/undo").json()["detail"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"tag": ""}, 400),
        ({"tag": "a\0b"}, 400),
        ({"tag": "x" * 201}, 400),
        ({"photos": []}, 400),
        ({"photos": ["100.jpg", "none.jpg"]}, 404),
        ({"photos": ["100.jpg"] * 1001}, 422),
        ({"accepted": "no"}, 422),
        ({"tag": "x" * (1 << 20)}, 413),
    ],
    ids=range(8),
)
def test_a_bad_decision_is_refused_whole(album, body, code):
    api = client(album.folder)
    good = {"photos": ["100.jpg"], "tag": "sky", "accepted": True}
    assert api.post("/decisions", json=good | body).status_code == code
    assert api.get("/library").json()["decisions"] == 0


def test_a_keyword_of_the_users_own_cannot_be_rejected(album, api):
    body = {"photos": ["000.jpg"], "tag": min(album.truth["000.jpg"]), "accepted": False}
    assert "your own keyword" in api.post("/decisions", json=body).json()["detail"]


def test_only_indexed_photos_are_served(api, folder, tmp_path):
    image = api.get("/image?photo=100.jpg")
    assert Image.open(io.BytesIO(image.content)).size == (192, 128)
    assert (
        api.get(
            "/image?photo=100.jpg", headers={"If-None-Match": image.headers["etag"]}
        ).status_code
        == 304
    )
    Image.new("RGB", (9, 9)).save(folder / "100.jpg")
    assert Image.open(io.BytesIO(api.get("/image?photo=100.jpg").content)).size == (9, 9)
    for file in (tmp_path / "outside.jpg", folder / ".hidden.jpg"):
        Image.new("RGB", (9, 9)).save(file)
    for name in ("../outside.jpg", str(tmp_path / "outside.jpg"), ".hidden.jpg", "000.jpg.xmp"):
        assert api.get("/image", params={"photo": name}).status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "photos.example:8765"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://photos.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(album, headers):
    """The test client calls the app within this process, and opens no connection."""
    api = client(album.folder)
    assert api.get("/image?photo=100.jpg", headers=headers).status_code == 403
    assert api.post("/undo", headers=headers).status_code == 403
    assert api.get("/library", headers={"Origin": "http://127.0.0.1:8765"}).status_code == 200


def test_the_description_covers_every_route(album):
    paths = client(album.folder).get("/openapi.json").json()["paths"]
    routes = [
        "library",
        "search",
        "similar",
        "queue",
        "photo",
        "image",
        "decisions",
        "undo",
        "retrain",
    ]
    assert paths.keys() == {f"/api/{route}" for route in routes}
    assert all(call["description"] for path in paths.values() for call in path.values())


def test_serve_names_a_busy_port_and_a_missing_extra(album, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--port" in cli("serve", album.folder, "--port", busy.getsockname()[1]).err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[web]"' in cli("serve", album.folder).err
