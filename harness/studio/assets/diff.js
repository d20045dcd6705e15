// Fetches the parts of a diff before they are scrolled to, and takes a link to its place. Neither moves what is being read.
import { all, from, on } from "./page.js";

/** @param {Element} part */
const load = (part) => all(part, ".more")[0]?.click();

/**
 * Returns the part that has the line which an id names, whether it has been fetched or not.
 * @param {string} id
 */
function partOf(id) {
  const [, file, side, line] = id.match(/^(.*)-([LO])(\d+)$/) ?? [];
  const parts = all(document.getElementById(file) ?? new DocumentFragment(), ".part");
  return parts.find(({ dataset }) => Number(side === "L" ? dataset.new : dataset.old) >= Number(line));
}

/** The id of the place that was last asked for, and whether its part is still on the way. */
let place = "";
let awaited = false;

function goToPlace() {
  place = location.hash.slice(1);
  const element = document.getElementById(place);
  const target = element ?? partOf(place);
  awaited = !element;
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
  if (target && !element) {
    load(target);
  } else if (element?.matches("tr")) {
    all(document, ".picked").forEach((row) => row.classList.remove("picked"));
    element.classList.add("picked");
  } else if (element?.matches("#review, #reply")) {
    all(element, "textarea")[0].focus({ preventScroll: true });
  }
}

addEventListener("hashchange", goToPlace);
document.addEventListener("click", (event) => {
  if (/** @type {HTMLAnchorElement | null} */ (from(event, "a"))?.href === location.href && location.hash) { // that changes no hash
    event.preventDefault();
    goToPlace();
  }
});
addEventListener("load", goToPlace); // the browser's own jump comes before, and takes the focus

const nearby = new IntersectionObserver((entries) => entries.forEach((entry) => entry.isIntersecting && load(entry.target)), { rootMargin: "1500px" });
const watch = () => all(document, ".part:has(.more)").forEach((part) => nearby.observe(part));
watch();

// A part is rarely just as high as the room that was kept for it. So the page scrolls by the difference, where that lies above what is read.
/** @type {(() => number) | undefined} */
let edge;
let edgeBefore = 0;

on("htmx:beforeSwap", ({ target }) => {
  edge = undefined;
  if (target.matches(".part")) {
    const marked = document.getElementById(place);
    const top = marked?.getBoundingClientRect().top ?? NaN;
    if (marked && top > -1 && top < innerHeight) {
      edge = () => marked.getBoundingClientRect().top;
    } else if (target.getBoundingClientRect().top < 0 && target.getBoundingClientRect().bottom < innerHeight) {
      edge = () => target.getBoundingClientRect().bottom;
    }
    edgeBefore = edge?.() ?? 0;
  }
});
on("htmx:afterSwap", ({ target }) => {
  if (!target.matches(".part")) {
    watch();
  } else if (awaited && document.getElementById(place)) {
    goToPlace();
  } else if (edge && edge() !== edgeBefore) {
    scrollBy(0, edge() - edgeBefore);
  }
});
