import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from crossrank.plugins.library.decisions import Decision
from crossrank.plugins.library.library import Library
from tests.library.support import serving, xmp

MARKUP = "<img src=x onerror=alert(1)> & co"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def served(album, tmp_path_factory):
    folder = shutil.copytree(album.folder, tmp_path_factory.mktemp("page") / "photos")
    shutil.copy(folder / "000.jpg", folder / f"{MARKUP}#?.jpg")
    (folder / f"{MARKUP}#?.xmp").write_bytes(xmp([MARKUP]))
    with serving(folder) as (_, address), sync_playwright() as playwright:
        yield folder, address, playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(served):
    """The page, which must raise no error and ask nothing of any other address."""
    _, address, browser = served
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda call: call.url.startswith(address) or faults.append(call.url))
    page.goto(address)
    expect(page.locator("#subtitle")).to_have_text("131 photos")
    yield page
    page.close()
    assert not faults


def search(page, query):
    page.keyboard.press("/")
    page.keyboard.type(query)
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text(query)


def test_the_grid_scrolls_on_and_search_may_say_no(page):
    page.locator(".card").last.scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(131)
    search(page, "night AND sunset")
    expect(page.locator("#empty")).to_contain_text("Nothing matches")
    search(page, "tigre")
    expect(page.locator("#empty")).to_contain_text("Did you mean 'tiger'")


def test_tags_and_file_names_stay_text(page):
    expect(page.locator("#tags a", has_text=MARKUP)).to_have_count(1)
    search(page, MARKUP)
    expect(page.locator(".card .path")).to_have_text(f"{MARKUP}#?.jpg")
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 192)
    page.keyboard.press("Enter")
    expect(page.locator("#own span")).to_have_text(MARKUP)
    assert not page.locator("img[src=x]").count()


def test_review_by_key_with_undo(served, page):
    page.locator("#tags").get_by_text("water", exact=True).click()
    expect(page.locator("#subtitle")).to_contain_text("suggested")
    first, second, third = (page.locator(".card").nth(n) for n in range(3))
    names = [card.get_attribute("data-photo") for card in (first, second, third)]
    for key in "ara":
        page.keyboard.press(key)
    expect(third).to_have_attribute("data-verdict", "accepted")
    page.keyboard.press("u")
    expect(third).not_to_have_attribute("data-verdict", "accepted")
    decided = [d for d in Library(served[0]).decisions.all() if d.tag == "water"]
    assert decided == [Decision(names[0], "water", True), Decision(names[1], "water", False)]
    page.reload()
    expect(first).to_have_attribute("data-photo", names[2])


def test_teaching_a_tag_from_five_examples(album, page):
    search(page, "night snow")
    page.click("#teach")
    for number in range(5):
        page.locator(".card").nth(number).click()
    page.keyboard.press("t")
    expect(page.locator("#tagger-title")).to_have_text("Add a tag to 5 photos")
    page.keyboard.type("Winter night\n")
    expect(page.locator("#title")).to_contain_text("Winter night")
    expect(page.locator("#subtitle")).to_contain_text("5 examples")
    assert {"night", "snow"} <= album.truth[page.locator(".card").first.get_attribute("data-photo")]
