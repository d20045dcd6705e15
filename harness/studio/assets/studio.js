// What every page needs beyond htmx: errors, and a log that follows its end.

const flash = /** @type {HTMLElement} */ (document.getElementById("flash"));
const unreachable = "The studio does not answer. Runs go on without it; start `gateloop studio` again, and open its new address.";

/** @param {string} message */
function complain(message) {
  flash.getElementsByTagName("p")[0].textContent = message.trim();
  flash.hidden = false;
}

/**
 * @param {string} name
 * @param {(detail: {xhr: XMLHttpRequest, elt: Element}) => void} listener
 */
function on(name, listener) {
  document.body.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail));
}

on("htmx:responseError", ({ xhr }) => complain(xhr.responseText));
on("htmx:sendError", () => complain(unreachable));
document.addEventListener("submit", () => (flash.hidden = true), true);
flash.querySelector("button")?.addEventListener("click", () => (flash.hidden = true));
document.addEventListener("keydown", ({ key }) => {
  flash.hidden ||= key === "Escape";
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
