// The address's fragment names the view: #q=QUERY, #tag=TAG to review, or #like=PHOTO.

import { $, count, get, percent, post, toast } from "./common.js";
import * as grid from "./grid.js";
import { showLibrary, showPhoto } from "./panels.js";

const PAGE = 90;
const EXAMPLES = 5;
const TEACH = `Select ${EXAMPLES} or so photos that show the new tag, from any searches, then press T.`;
const NO_TAGS = `No photo has a tag yet. ${TEACH} If you tagged in Lightroom, choose Metadata > Save Metadata to Files there, then Retrain here.`;

let library = { tags: [], notes: [] };
let view = {};
let teaching = false;
// Changes reach the server one at a time, so that undo always meets the latest.
let changes = Promise.resolve();

const go = (parameters) => (location.hash = new URLSearchParams(parameters));
const inTurn = (work) => (changes = changes.then(work).catch((error) => toast(error.message, true)));

async function refresh(summary) {
  library = summary ?? (await get("library"));
  showLibrary(library, view.tag);
  showHeading();
}

async function openView() {
  view = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), loaded: 0 };
  $("query").value = view.q ?? "";
  $("viewer").close();
  $("grid").focus();
  grid.clear();
  // In review, a key must never decide on a photo that is out of sight.
  if (view.tag) grid.select([...grid.selected], false);
  await Promise.all([loadMore(), refresh()]);
}

async function loadMore() {
  const mine = view;
  if (mine.loading || mine.done) return;
  mine.loading = true;
  try {
    await changes;
    // A queue loses the photos that have been decided.
    const offset = mine.tag ? grid.undecidedCount() : mine.loaded;
    const paging = { offset, limit: PAGE, withheld: "withheld" in mine };
    const page = await (mine.tag
      ? get("queue", { tag: mine.tag, ...paging })
      : mine.like
        ? get("similar", { photo: mine.like, ...paging })
        : get("search", { q: mine.q ?? "", ...paging }));
    if (mine !== view) return;
    Object.assign(mine, { page, loaded: offset + page.matches.length, done: page.matches.length < PAGE });
    grid.append(page.matches, ({ score, accepted }) =>
      score === 1 && !mine.like ? (mine.q ? "certain" : "") : (accepted ? "" : "unsure ") + percent(score),
    );
    nearEnd.unobserve($("end"));
    nearEnd.observe($("end"));
  } catch (error) {
    Object.assign(mine, { error: error.message, done: true });
  } finally {
    mine.loading = false;
    showHeading();
  }
}

function showHeading() {
  const { tag, like, q, page, error } = view;
  const counts = library.tags.find((each) => each.tag === tag);
  $("title").textContent = tag ? `Is this “${tag}”?` : like ? `Like ${like}` : q || "All photos";
  $("subtitle").textContent = counts
    ? `${counts.suggested.toLocaleString("en")} suggested · ${count(counts.examples, "example")} · ${counts.rejected} rejected`
    : page
      ? count(page.accepted, "photo") + (page.withheld ? ` · ${page.withheld.toLocaleString("en")} less certain withheld` : "")
      : "";
  $("accept").hidden = $("reject").hidden = !tag;
  $("more").hidden = Boolean(tag) || !page?.withheld;
  $("more").textContent = "withheld" in view ? "Hide withheld" : "Show withheld";
  $("empty").hidden = !view.done || Boolean(grid.currentPhoto());
  $("empty").textContent = error ?? (tag ? "Nothing to review. Add examples, then retrain." : "Nothing matches with enough confidence.");
  const picked = grid.selected.size;
  $("add").firstChild.textContent = picked ? `Tag ${count(picked, "photo")} ` : "Add a tag ";
  $("add").className = picked ? "primary" : "";
  $("grid").classList.toggle("picking", teaching || picked > 0);
  const notice = teaching ? `${TEACH} Esc cancels.` : library.name && !library.tags.length ? NO_TAGS : tag || q || like ? "" : library.notes.join(" ");
  Object.assign($("notice"), { textContent: notice, hidden: !notice });
}

const viewCurrent = () => grid.currentPhoto() && showPhoto(grid.currentPhoto(), decide);

function decide(photos, tag, accepted) {
  return inTurn(async () => {
    const saved = await post("decisions", { photos, tag, accepted }).catch((error) => {
      if (tag === view.tag) grid.mark(photos, null);
      throw new Error(`Not saved. ${error.message}`);
    });
    if (saved.tag === view.tag) grid.mark(photos, accepted ? "accepted" : "rejected");
    else toast(`${accepted ? "Added" : "Rejected"} “${saved.tag}” on ${count(photos.length, "photo")}.`);
    if ($("viewer").open) viewCurrent();
    refresh();
    return saved;
  });
}

function review(accepted) {
  const photos = grid.chosenPhotos();
  if (!view.tag || !photos.length) return;
  decide(photos, view.tag, accepted);
  grid.mark(photos, "saving");
  grid.select(photos, false);
  grid.advance();
}

const undo = () =>
  inTurn(async () => {
    const { photos, tag, accepted } = await post("undo");
    toast(`Took back ${accepted ? "accepting" : "rejecting"} “${tag}” on ${count(photos.length, "photo")}.`);
    if (tag === view.tag) {
      grid.mark(photos, null);
      photos.every(grid.isShown) ? grid.focusPhoto(photos[0]) : openView();
    }
    if ($("viewer").open) viewCurrent();
    await refresh();
  });

async function retrain(tag) {
  if ($("retrain").disabled) return;
  $("retrain").disabled = true;
  toast("Learning…");
  await inTurn(async () => {
    await refresh(await post("retrain"));
    toast("Learned from your decisions.");
  });
  $("retrain").disabled = false;
  if (tag && tag !== view.tag) go({ tag });
  else openView();
}

function askTag() {
  const photos = $("viewer").open ? [grid.currentPhoto()] : grid.chosenPhotos();
  if (!photos.length) return;
  $("tagger-title").textContent = `Add a tag to ${count(photos.length, "photo")}`;
  $("new-tag").value = "";
  $("tagger").firstElementChild.onsubmit = async () => {
    const known = new Set(library.tags.map(({ tag }) => tag));
    const saved = await decide(photos, $("new-tag").value, true);
    if (!saved?.tag) return;
    const taught = teaching || (!known.has(saved.tag) && photos.length > 1);
    stopSelecting();
    if (taught) retrain(saved.tag);
  };
  $("tagger").showModal();
}

function stopSelecting() {
  teaching = false;
  grid.select([...grid.selected], false);
}

function step(across, down) {
  grid.move(across, down);
  if ($("viewer").open) viewCurrent();
}

const similar = () => grid.currentPhoto() && go({ like: grid.currentPhoto() });
const KEYS = {
  arrowleft: () => step(-1, 0),
  arrowright: () => step(1, 0),
  arrowup: () => step(0, -1),
  arrowdown: () => step(0, 1),
  " ": grid.toggle,
  enter: viewCurrent,
  a: () => review(true),
  r: () => review(false),
  u: undo,
  t: askTag,
  s: similar,
  l: () => retrain(),
  "/": () => $("query").select(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || $("tagger").open) return;
  if (key === "escape" && !$("viewer").open) return stopSelecting(), $("grid").focus();
  const pressable = event.target.matches("button, a, summary") && [" ", "enter"].includes(key);
  if (event.target.matches("input") || pressable || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  // A key held down moves, but never decides on photos that nobody has seen.
  if (!event.repeat || key.startsWith("arrow")) KEYS[key]();
});

const CLICKS = {
  accept: () => review(true),
  reject: () => review(false),
  undo,
  retrain: () => retrain(),
  add: askTag,
  "viewer-add": askTag,
  similar,
  close: () => $("viewer").close(),
  cancel: () => $("tagger").close(),
  more() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    parameters.has("withheld") ? parameters.delete("withheld") : parameters.set("withheld", 1);
    go(parameters);
  },
  teach() {
    teaching = true;
    view.tag ? go({}) : showHeading();
    $("grid").focus();
  },
};
for (const [id, action] of Object.entries(CLICKS)) $(id).addEventListener("click", action);

$("search").addEventListener("submit", (event) => {
  event.preventDefault();
  $("query").value === view.q ? openView() : go({ q: $("query").value });
});
$("filter").addEventListener("input", () => showLibrary(library, view.tag));
$("grid").addEventListener("open", viewCurrent);
$("grid").addEventListener("selection", showHeading);
window.addEventListener("hashchange", openView);
window.addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, true));

const nearEnd = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && loadMore(), {
  root: $("scroller"),
  rootMargin: "800px",
});
openView();
