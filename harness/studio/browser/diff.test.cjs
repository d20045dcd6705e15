// The diff shows all of a change, and takes its reader to the place that was asked for.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test, testInBoth, outside, openExport, see, tab, fits } = require("./helpers.cjs");
const { lines, played, openRun, review } = require("./samples.cjs");

/** @typedef {import("playwright-core").Page} Page */

/** @param {import("playwright-core").Locator} element */
const top = (element) => element.evaluate((node) => node.getBoundingClientRect().top);

/**
 * Waits until no part of the diff near the screen is still to come.
 * @param {Page} page
 */
const settled = (page) =>
  page.locator("html").evaluate(async (html) => {
    const isNear = (/** @type {Element} */ part) => part.getBoundingClientRect().bottom > -1000 && part.getBoundingClientRect().top < html.clientHeight + 1000;
    do {
      await new Promise((done) => setTimeout(done, 50));
    } while ([...html.querySelectorAll(".more")].some(isNear));
  });

testInBoth("no change is cut or reads as none, in the studio or the export", async (page) => {
  const wide = (/** @type {number} */ limit) => `${"key: 1, ".repeat(800)}limit: ${limit}, ${"end: 2, ".repeat(800)}`;
  const said = `${"All is well. ".repeat(100)}I did NOT get to __init__. ${"All is well. ".repeat(100)}`;
  const task = `Document the limit\n${"Some words. ".repeat(1500)}Mind the *middle*. ${"Some words. ".repeat(1500)}`;
  const login = (/** @type {string} */ password) => `Use postgres://app:${password}@db.example/app\n`;
  fs.writeFileSync(outside("latin"), Buffer.from("caf\xe8 au lait\n", "latin1"));
  fs.writeFileSync("latin.md", Buffer.from("caf\xe9 au lait\n", "latin1"));
  const write = { "wide.md": `${wide(9)}\n`, "unseen.md": "role is\u00a0admin\u200b\n", "end.md": "last", "login.md": login("Zq8rT2mW9xLp"), "nul.md": "a\0b" };
  played({ "wide.md": `${wide(5)}\n`, "unseen.md": "role is admin\n", "end.md": "last\n", "login.md": login("Hk3vB7nD1sYc") }, [
    { write, run: [`cp ${outside("latin")} latin.md`], say: `${said}\nNEEDS HUMAN: Is nine right?` },
  ]);
  await openRun(page, review, "files", task);
  const showsAll = async () => {
    await see(page, "tr.del .gist mark", /^5$/);
    await see(page, "tr.add .gist mark", /^9$/);
    assert.ok((await page.locator("tr.add", { hasText: "limit: 9" }).textContent())?.endsWith(wide(9)));
    assert.deepEqual(await page.locator(".file .spelt").allTextContents(), ["\\xe9", "\\xe8", "\\u00a0", "\\u200b"]);
    await see(page, "tr.add.unended", "last");
    await see(page, ".file .note", "masked secret");
    await see(page, ".file .note", "binary");
    assert.doesNotMatch(await page.content(), /Zq8rT2mW9xLp|Hk3vB7nD1sYc/);
    assert.ok((await page.locator(".claim > p").textContent())?.includes(said));
  };
  await showsAll();
  await tab(page, "Overview");
  await see(page, ".box .lines", "Mind the *middle*.");
  await openExport(page, "task");
  await showsAll();
  await see(page, "#overview .lines", "Mind the *middle*.");
});

testInBoth("in 60 files, a link leads to its place and scrolling up does not jump", async (page) => {
  // Some lines wrap, so the room that is kept for a part is not its height.
  const text = (/** @type {number} */ file) => lines(90, (n) => `file ${file} line ${n} ${n % 3 ? "" : "and then some more words ".repeat(4)}`);
  const write = Object.fromEntries(Array.from({ length: 59 }, (_, i) => [`docs/${i + 10}.md`, text(i + 10)]));
  fs.writeFileSync(outside("deep.md"), lines(2001, (n) => (n === 1500 ? ["token = ghp", "R7kQ2mZx9LpW4vTb8NcY3hJd6FsA1gUe5XoK"].join("_") : `deep ${n}`)));
  played({}, [{ write, run: [`cp ${outside("deep.md")} .`] }]);
  await openRun(page, "rollback", "", "Write the docs", "--max-loops=1");

  await page.getByRole("link", { name: "deep.md:1500" }).first().click();
  const found = page.locator("tr.picked");
  await found.waitFor();
  await settled(page);
  assert.match(await found.innerText(), /^\s*1500\s/);
  assert.ok(Math.abs((await top(found)) - 120) < 3, `the finding's line is at ${await top(found)}`);

  await page.locator(".tree").getByRole("link", { name: "docs/68.md" }).click();
  await see(page, "tr", "file 68 line 90");
  await settled(page);
  assert.ok(Math.abs(await top(page.locator(".file", { hasText: "docs/68.md" }))) < 3);

  // Whatever is loaded meanwhile, a row moves by just what is scrolled.
  for (let step = 0; step < 16; step++) {
    const id = await page.locator("html").evaluate((html) => [...html.querySelectorAll("tr[id]")].find((row) => row.getBoundingClientRect().top > 0)?.id);
    const before = await top(page.locator(`#${id}`));
    await page.locator("html").evaluate((html) => html.scrollBy(0, -700));
    await settled(page);
    const moved = (await top(page.locator(`#${id}`))) - before;
    assert.ok(Math.abs(moved - 700) < 3, `700 pixels of scrolling moved a row by ${moved}`);
  }

  assert.equal(await page.getByText("file 40 line 1 ").count(), 0);
  await page.getByRole("link", { name: "Load the whole diff" }).click();
  await page.waitForURL(/whole/);
  assert.equal(await page.locator("tr.add").count(), 59 * 90 + 2001);
  assert.equal(await page.locator(".more").count(), 0);
});

test("the export has every line, and the diffs that were rolled back", async (page) => {
  const forbidden = { ".github/workflows/ci.yml": "on: push\n" };
  played({}, [{ write: { ...forbidden, "a.md": lines(21000, (n) => `first try ${n}`) } }, { write: { ...forbidden, "a.md": "second try\n" } }]);
  await openRun(page, "rollback", "files", "Write the docs", "--max-loops=2");
  await page.locator(".empty").getByRole("link", { name: "Iteration 2" }).click();
  await see(page, "tr.add", "second try");

  await openExport(page, "task");
  assert.equal(await page.getByText("No changes").count(), 0);
  assert.equal(await page.locator("#rolled-back-1 tr.add").count(), 21001);
  await see(page, "#rolled-back-2 tr.add", "second try");
  await page.locator("#overview .finding a").first().click();
  await see(page, "#rolled-back-2 .file:target .finding", "ci.yml");
});

test("every count of files agrees after a rename", async (page) => {
  played({ "old.md": lines(20, String), "other.md": "a\n" }, [{ write: { "new.md": lines(21, String), "other.md": "b\n" }, delete: ["old.md"] }]);
  await openRun(page, "finalize", "files", "Rename the docs");
  assert.equal(await page.locator(".tabs .counter").innerText(), "3");
  await see(page, ".tree", "3 files");
  assert.equal(await page.locator(".file").count(), 3);
  await see(page, ".file[data-path='old.md']", "Renamed to new.md");
  await page.setViewportSize({ width: 390, height: 800 });
  await fits(page);
  await tab(page, "Overview");
  await see(page, ".timeline .links", "3 files");
  await see(page, ".turn", "3 files edited");
  await page.getByRole("button", { name: "Apply" }).click();
  await see(page, "#apply", "Applied to 3 files");
  await page.getByRole("link", { name: "Runs" }).click();
  await see(page, ".run-row", "3 files");
});
