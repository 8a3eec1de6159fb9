// Small pictures of photos that are still in the browser.
import { html } from "../dom.js";
import { photoOf } from "./storage.js";

/** Make `list` show these views. Items that are already there stay. `extras(view)` gives more children for a new one. */
export function showPreviews(list, views, extras = () => []) {
  const shown = new Map([...list.children].map((item) => [item.dataset.view, item]));
  const unchanged = shown.size === views.length && views.every((view) => shown.has(view.id));
  if (!unchanged) list.replaceChildren(...views.map((view) => shown.get(view.id) ?? preview(view, extras(view))));
}

function preview(view, extras) {
  const picture = html("img", { alt: view.name });
  picture.onload = picture.onerror = () => URL.revokeObjectURL(picture.src);
  photoOf(view).then(
    (file) => {
      picture.src = URL.createObjectURL(file);
    },
    () => {}, // it was sent or removed meanwhile, and its item is about to go
  );
  const item = html("li", {}, picture, ...extras);
  item.dataset.view = view.id;
  return item;
}
