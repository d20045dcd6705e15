// Keeps what is typed into a field with data-draft until its form has been sent: across views, tabs and reloads.
import { all, from, on } from "./page.js";

/** @param {ParentNode} parent */
const fields = (parent) => /** @type {HTMLInputElement[]} */ (all(parent, "[data-draft]"));

/** @param {HTMLElement} field */
const key = (field) => `gateloop ${all(document, "[data-drafts]")[0].dataset.drafts} ${field.dataset.draft}`;

/** @param {HTMLInputElement} field */
export function keep(field) {
  try {
    if (field.value) {
      localStorage.setItem(key(field), field.value);
    } else {
      localStorage.removeItem(key(field));
    }
  } catch {
    // Where the browser stores nothing, the text lasts as long as the page.
  }
}

function restore() {
  for (const field of fields(document)) {
    try {
      field.value = localStorage.getItem(key(field)) ?? "";
    } catch {
      // As in keep.
    }
    if (field.value) {
      field.closest("details:not(.tray)")?.setAttribute("open", "");
    }
  }
  document.dispatchEvent(new Event("drafts"));
}

restore();
addEventListener("storage", restore);
addEventListener("pageshow", ({ persisted }) => persisted && restore());
on("htmx:afterSwap", ({ target }) => fields(target).length > 0 && restore());
document.addEventListener("input", (event) => {
  const field = from(event, "[data-draft]");
  if (field) {
    keep(/** @type {HTMLInputElement} */ (field));
  }
});
on("htmx:beforeOnLoad", ({ xhr, elt }) => {
  for (const field of xhr.status === 204 ? fields(elt) : []) {
    field.value = "";
    keep(field);
  }
});
