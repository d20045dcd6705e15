// Comments on the lines of a diff. They are a draft in the reply's form, and are edited beside their lines or in that form.
import { keep } from "./drafts.js";
import { all, from, on } from "./page.js";

/**
 * A comment, as reply.go reads it. `row` is the id of its last line.
 * @typedef {{old: number, new: number, code: string}} Line
 * @typedef {{row: string, file: string, tree: string, lines: Line[], text: string}} Comment
 */

/** @type {Comment[]} */
let comments = [];

/**
 * The comment that each editor is for.
 * @type {WeakMap<Element, Comment>}
 */
const edited = new WeakMap();

const field = () => /** @type {HTMLInputElement | null} */ (document.querySelector("#reply [name=comments]"));

function save() {
  const input = /** @type {HTMLInputElement} */ (field());
  const written = comments.filter(({ text }) => text.trim());
  input.value = written.length ? JSON.stringify(written) : "";
  keep(input);
  count();
}

function count() {
  const n = comments.filter(({ text }) => text.trim()).length;
  Object.assign(all(document, "#comment-count")[0], { hidden: n === 0, textContent: n === 1 ? "1 comment" : `${n} comments` });
}

/**
 * @param {Element} row
 * @returns {Line}
 */
function lineOf(row) {
  const [old, now] = all(row, ".n").map((cell) => Number(cell.textContent));
  const pieces = [...all(row, ".c")[0].childNodes].filter((node) => !(node instanceof Element && node.matches(".gist")));
  return { old, new: now, code: pieces.map((node) => node.textContent).join("") };
}

/** @param {Comment} comment */
function editor(comment) {
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById("comment"));
  const box = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
  const ends = [comment.lines[0], comment.lines[comment.lines.length - 1]].map((line) => line.new || line.old);
  const place = `${comment.file}:${[...new Set(ends)].join("–")}`;
  const [link, code, text] = all(box, "a, pre, textarea");
  link.textContent = place;
  link.setAttribute("href", `${link.getAttribute("href")}#${comment.row}`);
  code.textContent = comment.lines.map((line) => line.code).join("\n");
  Object.assign(text, { value: comment.text, ariaLabel: `Comment on ${place}` });
  edited.set(box, comment);
  return box;
}

/** Puts each comment below its line, if the diff has that line as it was, and unless it is there. */
function placeBesideLines() {
  const placed = all(document, ".file .comment").map((box) => edited.get(box));
  for (const comment of comments.filter((comment) => !placed.includes(comment))) {
    const row = document.getElementById(comment.row);
    if (row instanceof HTMLTableRowElement && lineOf(row).code === comment.lines[comment.lines.length - 1].code) {
      const below = document.createElement("tr");
      const cell = Object.assign(below.insertCell(), { className: "inline", colSpan: row.cells.length });
      cell.append(editor(comment));
      all(cell, "pre")[0].remove();
      row.after(below);
    }
  }
}

function show() {
  all(document, ".file .comment").filter((box) => !comments.some((comment) => comment === edited.get(box))).forEach((box) => box.closest("tr")?.remove());
  document.getElementById("comments")?.replaceChildren(...comments.map(editor));
  placeBesideLines();
  count();
}

function restore() {
  if (field()) {
    comments = JSON.parse(field()?.value || "[]");
    show();
  }
}

restore();
document.addEventListener("drafts", restore);
on("htmx:afterSwap", ({ target }) => target.matches(".part") && placeBesideLines());

/** @param {Comment | undefined} comment */
function remove(comment) {
  comments = comments.filter((other) => other !== comment);
  save();
  show();
}

document.addEventListener("input", (event) => {
  const comment = edited.get(from(event, ".comment") ?? document.body);
  if (comment) {
    comment.text = /** @type {HTMLTextAreaElement} */ (event.target).value;
    for (const box of all(document, ".comment").filter((box) => edited.get(box) === comment && !box.contains(document.activeElement))) {
      Object.assign(all(box, "textarea")[0], { value: comment.text });
    }
    save();
  }
});

/**
 * Where the lines that are picked begin.
 * @type {HTMLElement | undefined}
 */
let start;

/** @param {Element} inFile */
const rowsAround = (inFile) => all(/** @type {Element} */ (inFile.closest(".file")), "tr[id]");

/**
 * Picks a row or, with `more`, all from the one that was picked first.
 * @param {HTMLElement} row
 * @param {boolean} more
 */
function pick(row, more) {
  const rows = rowsAround(row);
  start = more && start && rows.includes(start) ? start : row;
  const [first, last] = [rows.indexOf(start), rows.indexOf(row)].sort((a, b) => a - b);
  all(document, ".picked").forEach((other) => other.classList.remove("picked"));
  rows.slice(first, last + 1).forEach((other) => other.classList.add("picked"));
  row.tabIndex = -1;
  row.focus();
}

/** Opens the comment on the picked lines. One that was left empty goes. */
function write() {
  const rows = all(document, ".picked");
  const last = rows[rows.length - 1];
  const lines = rows.map(lineOf);
  comments = comments.filter(({ text }) => text.trim());
  let comment = comments.find((other) => other.row === last.id && JSON.stringify(other.lines) === JSON.stringify(lines));
  if (!comment) {
    const file = last.closest(".file")?.getAttribute("data-path") ?? "";
    comment = { row: last.id, file, tree: last.closest(".files")?.getAttribute("data-tree") ?? "", lines, text: "" };
    comments.push(comment);
  }
  show();
  all(document, ".file .comment").filter((box) => edited.get(box) === comment).forEach((box) => all(box, "textarea")[0].focus());
}

document.addEventListener("click", (event) => {
  const row = from(event, ".commentable tr[id] > .n")?.parentElement;
  if (row) {
    pick(row, event.shiftKey);
    write();
  } else if (from(event, ".comment button")) {
    remove(edited.get(/** @type {Element} */ (from(event, ".comment"))));
  }
});

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const comment = edited.get(from(event, ".file .comment") ?? document.body);
  if (comment && event.key === "Escape") {
    pick(/** @type {HTMLElement} */ (document.getElementById(comment.row)), false);
    if (!comment.text.trim()) {
      remove(comment);
    }
  } else if (step && target.matches(".commentable :is(.file-rows, tr[id])") && !event.ctrlKey && !event.metaKey && !event.altKey) {
    const rows = rowsAround(target);
    const next = target.matches("tr") ? rows[rows.indexOf(target) + step] : rows.find((row) => row.getBoundingClientRect().top > 40);
    if (next) {
      event.preventDefault();
      pick(next, event.shiftKey);
    }
  } else if (event.key === "Enter" && target.matches(".commentable tr.picked")) {
    event.preventDefault();
    write();
  }
});
