// The API, and making elements. Users' text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);
export const percent = (probability) => `${Math.min(99, Math.round(100 * probability))}%`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const imageUrl = (photo, large = false) => `api/image?${new URLSearchParams({ photo, large })}`;

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Is 'crossrank serve' still running?");
  });
  const body = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw new Error(body.detail);
  return body;
}

export const get = (path, parameters) => call(`api/${path}?${new URLSearchParams(parameters)}`);
export const post = (path, body = {}) =>
  call(`api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

let hiding;
export function toast(text, error = false) {
  const box = Object.assign($("toast"), { textContent: text, className: error ? "error" : "" });
  box.togglePopover(false); // Shown afresh, it lies above any open dialog.
  box.togglePopover(true);
  clearTimeout(hiding);
  hiding = setTimeout(() => box.togglePopover(false), error ? 8000 : 2500);
}
