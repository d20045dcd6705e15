// What every page needs beyond htmx: errors, and a log that follows its end.
import { on } from "./page.js";

const flash = /** @type {HTMLElement} */ (document.getElementById("flash"));
const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));

/**
 * What made the request whose error shows.
 * @type {Element | undefined}
 */
let failed;

// An error takes a place of its own at the start of its form, or else of the page, so that it covers nothing.
on("htmx:responseError", ({ xhr, elt, requestConfig }) => {
  const form = elt.closest("form");
  const slot = form?.querySelector("[data-errors]") ?? form?.closest("[data-errors]") ?? form ?? document.querySelector("main");
  failed = elt;
  flash.getElementsByTagName("p")[0].textContent = xhr.responseText.trim();
  flash.hidden = false;
  slot?.prepend(flash);
  if (requestConfig.triggeringEvent?.isTrusted) {
    flash.scrollIntoView({ block: "nearest" });
  }
});
on("htmx:afterRequest", ({ xhr, elt }) => {
  if (xhr.status >= 200 && xhr.status < 300) {
    flash.hidden ||= elt === failed;
    offline.hidden = true;
  }
});
document.addEventListener("submit", () => (flash.hidden = true), true);
flash.querySelector("button")?.addEventListener("click", () => (flash.hidden = true));
document.addEventListener("keydown", ({ key }) => {
  flash.hidden ||= key === "Escape";
});

// Not every page asks again by itself, so the banner does.
on("htmx:sendError", async () => {
  if (!offline.hidden) {
    return;
  }
  offline.hidden = false;
  while (!offline.hidden) {
    await new Promise((done) => setTimeout(done, 1000));
    const answer = await fetch("assets/icon.svg", { cache: "no-store" }).catch(() => null);
    offline.hidden ||= Boolean(answer?.ok);
  }
});

for (const input of document.querySelectorAll("input[data-submit]")) {
  input.addEventListener("change", () => input.closest("form")?.requestSubmit());
}

const log = document.getElementById("log");
if (log) {
  // The page keeps this many lines, however long it follows a run.
  const keep = 3000;
  const earlier = /** @type {HTMLAnchorElement} */ (document.getElementById("earlier"));
  let following = true;
  log.scrollTop = log.scrollHeight;
  on("htmx:beforeSwap", () => {
    following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  });
  on("htmx:afterSwap", () => {
    const chunks = [.../** @type {NodeListOf<HTMLElement>} */ (log.querySelectorAll(".chunk"))];
    let lines = chunks.reduce((sum, chunk) => sum + chunk.childElementCount, 0);
    // Someone who has scrolled back to read gets longer before the lines go.
    while (chunks.length > 1 && lines > (following ? keep : 3 * keep)) {
      lines -= chunks[0].childElementCount;
      chunks.shift()?.remove();
      earlier.search = `before=${chunks[0].dataset.from}`;
      earlier.hidden = false;
    }
    if (following) {
      log.scrollTop = log.scrollHeight;
    }
  });
}
