// The builder's pool and zones. The form is the draft: the server reads, checks and writes it.

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
const input = (selector, within = document) => /** @type {HTMLInputElement} */ (within.querySelector(selector));

const [form] = all("#draft");
const zones = all("ol[data-phase]");
let unsaved = false;

function edited() {
  for (const zone of zones) {
    for (const slot of all(".slot", zone)) {
      input("[name='slot.phase']", slot).value = zone.dataset.phase ?? "";
    }
  }
  unsaved = true;
  all("#saved")[0].textContent = "Not saved";
  document.body.dispatchEvent(new Event("edited"));
}

/**
 * Returns a new slot for an item of the pool.
 * @param {HTMLElement} item
 */
function slotFor(item) {
  const blank = /** @type {HTMLTemplateElement} */ (document.getElementById(`blank-${item.dataset.kind}`));
  const [slot] = all(".slot", document.importNode(blank.content, true));
  input(".target", slot).value = item.dataset.target ?? "";
  return slot;
}

/**
 * Tells a screen reader where a slot is now, and asks for a script's command.
 * @param {HTMLElement} slot
 */
function placed(slot) {
  const zone = /** @type {HTMLElement} */ (slot.parentElement);
  const target = input(".target", slot);
  all("#moved")[0].textContent = `${target.value || "The script"} is step ${all(".slot", zone).indexOf(slot) + 1} of ${zone.dataset.phase}`;
  if (!target.value) {
    target.focus();
  }
  edited();
}

/**
 * Moves a slot by one place, and from the end of its zone into the next.
 * @param {HTMLElement} slot
 * @param {number} step
 */
function move(slot, step) {
  const next = zones[zones.findIndex((zone) => zone.contains(slot)) + step];
  if (step < 0 && slot.previousElementSibling) {
    slot.previousElementSibling.before(slot);
  } else if (step > 0 && slot.nextElementSibling) {
    slot.nextElementSibling.after(slot);
  } else {
    next?.[step < 0 ? "append" : "prepend"](slot);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("button");
  if (!button) {
    return;
  }
  const item = /** @type {HTMLElement} */ (button.closest("li"));
  if (button.dataset.add) {
    const slot = slotFor(item);
    zones.find((zone) => zone.dataset.phase === button.dataset.add)?.append(slot);
    placed(slot);
  } else if (button.dataset.move) {
    move(item, Number(button.dataset.move));
    placed(item);
    button.focus();
  } else if ("remove" in button.dataset) {
    const neighbour = item.nextElementSibling ?? item.previousElementSibling;
    (neighbour ? input("[data-remove]", neighbour) : input("#pool-search")).focus();
    item.remove();
    edited();
  } else if ("close" in button.dataset) {
    all("#preview")[0].replaceChildren();
  }
});

// Sortable follows the pointer itself, so that dragging is the same in every browser and by touch.
const dragging = { forceFallback: true, fallbackOnBody: true, fallbackTolerance: 4 };
for (const list of all(".pool ul")) {
  Sortable.create(list, { ...dragging, group: { name: "steps", pull: "clone", put: false }, sort: false, delay: 200, delayOnTouchOnly: true });
}
for (const zone of zones) {
  Sortable.create(zone, {
    ...dragging,
    group: "steps",
    handle: ".grip",
    animation: 120,
    onUpdate: ({ item }) => placed(item),
    onAdd({ item, clone }) {
      if (!item.dataset.kind) {
        return placed(item);
      }
      // The pool gets its own item back, which has the listeners that the copy lacks.
      const slot = slotFor(item);
      item.replaceWith(slot);
      clone.replaceWith(item);
      placed(slot);
    },
  });
}

input("#pool-search").addEventListener("input", () => {
  const words = input("#pool-search").value.toLowerCase().split(/\s+/);
  for (const group of all(".pool section")) {
    for (const item of all("li", group)) {
      const text = [...all("h2", group), ...all(".name, .help", item)].map((e) => e.textContent).join(" ").toLowerCase();
      item.hidden = !words.every((word) => text.includes(word));
    }
    group.hidden = all("li", group).every((item) => item.hidden);
  }
  all("#pool-empty")[0].hidden = all(".pool section").some((group) => !group.hidden);
});

/**
 * Returns the input that an error of the last check is about, if the form has one.
 * @param {HTMLElement} problem
 */
function inputOf({ dataset: { in: phase, slot, key } }) {
  const step = phase ? all(`ol[data-phase="${phase}"] > .slot`)[Number(slot)] : form;
  const name = phase ? `slot.${key || "target"}` : key;
  return step && name ? input(`[name="${name}"]`, step) : null;
}

/** Marks each step and field that has an error, and says the error below it. */
function markErrors() {
  all(".fault").forEach((note) => note.remove());
  for (const field of all("[data-checked]")) {
    field.removeAttribute("aria-invalid");
    delete field.dataset.checked;
  }
  const problems = all(".problem[data-note]");
  for (const problem of problems) {
    const field = inputOf(problem);
    if (!field) {
      continue;
    }
    field.setAttribute("aria-invalid", "true");
    field.dataset.checked = "";
    field.closest("details")?.setAttribute("open", "");
    if (field.name !== "end_state_condition") { // which has its own line
      const note = Object.assign(document.createElement("p"), { className: "fault bad small", textContent: problem.dataset.note });
      (field.closest(".until, .slot") ?? field.closest(".field"))?.append(note);
    }
  }
  Object.assign(all("#errors")[0], { hidden: !problems.length, textContent: problems.length === 1 ? "1 error" : `${problems.length} errors` });
}

markErrors();
all("#check")[0].addEventListener("htmx:afterSwap", markErrors);
all("#errors")[0].addEventListener("click", () => {
  const first = input("[data-checked]") ?? all("#check")[0];
  first.scrollIntoView({ block: "center" });
  first.focus();
});

input("[name=file]").addEventListener("input", () => {
  input("[name=displace]").checked = false;
  all("#displace")[0].hidden = true;
});
form.addEventListener("input", edited);
form.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, elt } = /** @type {CustomEvent} */ (event).detail;
  unsaved &&= elt !== form || xhr.status !== 204;
});
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
document.addEventListener("keydown", (event) => {
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    /** @type {HTMLFormElement} */ (form).requestSubmit();
  }
});
