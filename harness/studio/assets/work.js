// Marks the field that a refusal is about, and keeps a run's page up to date without taking anything from under its reader.

/**
 * @param {string} name
 * @param {(detail: {xhr: XMLHttpRequest, elt: Element, shouldSwap: boolean}, event: Event) => void} listener
 */
function on(name, listener) {
  document.body.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail, event));
}

on("htmx:responseError", ({ xhr, elt }) => {
  const field = elt instanceof HTMLFormElement && elt.elements.namedItem(xhr.getResponseHeader("Gateloop-Field") ?? "");
  if (field instanceof HTMLElement) {
    const toggle = field.closest(".revealed")?.parentElement?.querySelector(".reveals");
    if (toggle instanceof HTMLInputElement) {
      toggle.checked = true;
    }
    field.closest("[hidden]")?.removeAttribute("hidden");
    field.setAttribute("aria-invalid", "true");
    field.focus();
  }
});

document.addEventListener("submit", ({ target }) => {
  for (const field of /** @type {HTMLFormElement} */ (target).querySelectorAll("[aria-invalid]:not([data-checked])")) {
    field.removeAttribute("aria-invalid");
  }
}, true);

/**
 * Reports whether one of these fields has text that has not been sent.
 * @param {string} selector
 */
function typedIn(selector) {
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(selector));
  return [...fields].some((field) => field.value !== field.defaultValue);
}

// A form that waits for its answer must still be there to show it.
const sending = () => document.querySelector("form.htmx-request") !== null;

on("htmx:beforeSwap", (detail) => {
  if (detail.elt.id === "follow" && (sending() || typedIn("#follow textarea"))) {
    detail.shouldSwap = false;
  }
});

on("htmx:afterSwap", ({ elt }) => {
  if (elt.id === "starting" && sending()) {
    elt.scrollIntoView({ block: "nearest" });
  }
  const inDiff = document.querySelector(".files") !== null && window.scrollY > 0;
  const busy = inDiff || typedIn("textarea, input:not([type])") || !document.getSelection()?.isCollapsed;
  if (elt.id === "follow" && document.getElementById("stale") && !busy) {
    location.reload();
  }
});

document.addEventListener("click", ({ target }) => target instanceof Element && target.closest("[data-reload]") && location.reload());
