// The list of tags beside the grid, and one photo seen large.

import { $, count, element, get, imageUrl, percent } from "./common.js";

const STATUS = { own: "your keyword", confirmed: "accepted", rejected: "rejected" };

export function showLibrary(library, currentTag) {
  document.title = `${library.name} · crossrank`;
  $("name").textContent = library.name;
  $("undo").disabled = !library.decisions;
  $("retrain").className = library.trained ? "" : "primary";
  const expected = library.precision && ` About ${percent(library.precision)} of suggestions are right.`;
  $("facts").textContent = `${count(library.photos, "photo")}.${expected || ""}`;
  $("problems").hidden = !library.problems.length;
  $("problems").firstChild.textContent = `${count(library.problems.length, "file")} could not be read`;
  $("problems").lastChild.replaceChildren(
    ...library.problems.slice(0, 200).map((problem) => element("li", {}, problem)),
  );
  $("known").replaceChildren(...library.tags.map(({ tag }) => element("option", { value: tag })));

  const typed = $("filter").value.toLowerCase();
  const items = library.tags
    .filter(({ tag, ignored }) => !ignored && tag.toLowerCase().includes(typed))
    .sort((a, b) => b.suggested - a.suggested || b.examples - a.examples)
    .map(({ tag, suggested, examples }) => {
      const link = element(
        "a",
        { href: `#${new URLSearchParams({ tag })}`, title: `${tag}: ${count(examples, "example")}` },
        element("span", {}, tag),
        element("small", {}, suggested ? suggested.toLocaleString("en") : ""),
      );
      if (tag === currentTag) link.ariaCurrent = "page";
      return element("li", {}, link);
    });
  $("tags").replaceChildren(...items);
}

let latest;
export async function showPhoto(photo, decide) {
  latest = photo;
  $("large").src = imageUrl(photo, true);
  $("path").textContent = photo;
  if (!$("viewer").open) $("viewer").showModal();
  const { tags } = await get("photo", { photo });
  if (photo !== latest) return;
  const rows = tags.map(({ tag, probability, status }) => {
    const button = (accepted, sign, verb) =>
      element("button", { title: verb, ariaLabel: `${verb} ${tag}`, onclick: () => decide([photo], tag, accepted) }, sign);
    return element(
      "li",
      { className: status },
      element("span", {}, tag),
      element("small", {}, STATUS[status] ?? `${status} ${percent(probability)}`),
      ...(["own", "confirmed"].includes(status) ? [] : [button(true, "✓", "Accept")]),
      ...(["own", "rejected"].includes(status) ? [] : [button(false, "✕", "Reject")]),
    );
  });
  $("own").replaceChildren(...(rows.length ? rows : [element("li", {}, "No tags yet.")]));
}
