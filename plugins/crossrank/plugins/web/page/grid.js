// The thumbnails: which one is current, and which are selected.

import { $, element, imageUrl } from "./common.js";

const grid = $("grid");
const cards = new Map();
// Selections outlive a search, so that a new tag's examples can be gathered from several.
export const selected = new Set();
let current = null;

export const currentPhoto = () => current?.dataset.photo;
export const chosenPhotos = () => (selected.size ? [...selected] : current ? [currentPhoto()] : []);
export const undecidedCount = () => grid.querySelectorAll(".card:not([data-verdict])").length;
export const isShown = (photo) => cards.has(photo);

export function clear() {
  grid.replaceChildren();
  cards.clear();
  current = null;
}

export function append(matches, label) {
  for (const match of matches.filter(({ photo }) => !cards.has(photo))) {
    const card = element(
      "div",
      { className: match.accepted ? "card" : "card withheld", role: "option", title: match.photo },
      element("img", { loading: "lazy", src: imageUrl(match.photo), alt: "", draggable: false }),
      element("span", { className: "pick" }),
      element(
        "p",
        {},
        element("span", { className: "path" }, match.photo.split("/").at(-1)),
        element("span", { className: "score" }, label(match)),
      ),
    );
    card.id = `card-${cards.size}`;
    card.dataset.photo = match.photo;
    card.ariaSelected = selected.has(match.photo);
    cards.set(match.photo, card);
    grid.append(card);
  }
  if (!current) focus(grid.firstElementChild);
}

function focus(card) {
  if (!card) return;
  current?.classList.remove("current");
  current = card;
  card.classList.add("current");
  card.scrollIntoView({ block: "nearest" });
  grid.setAttribute("aria-activedescendant", card.id);
}

export const focusPhoto = (photo) => focus(cards.get(photo));

export function move(across, down = 0) {
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  focus(grid.children[[...grid.children].indexOf(current) + across + down * columns]);
}

export function advance() {
  let next = current;
  while (next?.dataset.verdict) next = next.nextElementSibling;
  focus(next);
}

export function mark(photos, verdict) {
  for (const card of photos.map((photo) => cards.get(photo)).filter(Boolean)) {
    if (verdict) card.dataset.verdict = verdict;
    else delete card.dataset.verdict;
  }
}

export function select(photos, on) {
  for (const photo of photos.filter(Boolean)) {
    on ? selected.add(photo) : selected.delete(photo);
    if (cards.has(photo)) cards.get(photo).ariaSelected = on;
  }
  grid.dispatchEvent(new Event("selection"));
}

export const toggle = () => select([currentPhoto()], !selected.has(currentPhoto()));

grid.addEventListener("click", (event) => {
  const card = event.target.closest(".card");
  if (!card) return;
  const all = [...grid.children];
  const [first, last] = [all.indexOf(current), all.indexOf(card)].sort((a, b) => a - b);
  const picking = grid.classList.contains("picking") || event.target.matches(".pick");
  focus(card);
  if (event.shiftKey) select(all.slice(first, last + 1).map((each) => each.dataset.photo), true);
  else if (picking || event.ctrlKey || event.metaKey) toggle();
  else grid.dispatchEvent(new Event("open"));
});
