// Marks the field that a refusal is about, and keeps a run's page up to date without taking anything from under its reader.
import { all, from, on } from "./page.js";

const flash = /** @type {HTMLElement} */ (document.getElementById("flash"));

on("htmx:responseError", ({ xhr, elt }) => {
  const field = elt instanceof HTMLFormElement && elt.elements.namedItem(xhr.getResponseHeader("Gateloop-Field") ?? "");
  if (!(field instanceof HTMLElement)) {
    return;
  }
  const toggle = field.closest(".revealed")?.parentElement?.querySelector(".reveals");
  if (toggle instanceof HTMLInputElement) {
    toggle.checked = true;
  }
  field.closest("[hidden]")?.removeAttribute("hidden");
  field.setAttribute("aria-invalid", "true");
  (field.closest(".grid") ?? field.closest(".field"))?.after(flash);
  flash.scrollIntoView({ block: "nearest" });
  field.focus();
});

// The builder's own marks last until its next check.
document.addEventListener("submit", () => all(document, "[aria-invalid]:not([data-checked])").forEach((field) => field.removeAttribute("aria-invalid")), true);

// A form that waits for its answer must still be there to show it.
const sending = () => document.querySelector("form.htmx-request") !== null;

// A reload would cancel the way to another page, which may also be a download that leaves this one open.
let leftAt = -Infinity;
addEventListener("beforeunload", () => (leftAt = performance.now()));

/** Reports whether a reload would cost the reader anything. */
function busy() {
  const fields = /** @type {HTMLInputElement[]} */ (all(document, "textarea, input:not([type])"));
  const typing = fields.some((field) => field.value !== field.defaultValue || field === document.activeElement);
  const inDiff = document.querySelector(".files") !== null && scrollY > 0;
  return typing || inDiff || document.getSelection()?.type === "Range" || sending() || performance.now() - leftAt < 10_000;
}

on("htmx:beforeSwap", (detail) => {
  detail.shouldSwap &&= detail.elt.id !== "follow" || !sending();
});

on("htmx:afterRequest", () => {
  if (document.getElementById("stale") && !busy()) {
    location.reload();
  }
});

on("htmx:afterSwap", ({ elt }) => {
  if (elt.id === "starting" && sending()) {
    elt.scrollIntoView({ block: "nearest" });
  }
});

document.addEventListener("click", (event) => from(event, "[data-reload]") && location.reload());
