// The builder: what it opens and writes, how it shows errors, dragging, and a phone's screen.
/* global document, window */
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test, testInBoth, git, project, openStudio, see, press, fits } = require("./helpers.cjs");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

/**
 * @param {Page} page
 * @param {string} workflow
 */
async function openBuilder(page, workflow = "") {
  const { address } = await openStudio();
  await page.goto(`${address}builder?workflow=${workflow}`);
  return address;
}

/** @param {Page} page */
async function save(page) {
  await see(page, "#saved", "Not saved");
  await press(page, "Save");
  await see(page, "#saved", /^Saved$/);
  await page.waitForLoadState();
}

/** @param {string} name */
const saved = (name) => fs.readFileSync(`workflows/${name}.json`, "utf8");

/**
 * The middle of the element is on the screen, and nothing lies over it.
 * @param {Locator} element
 */
async function uncovered(element) {
  const isOnTop = await element.evaluate((e) => {
    const { x, y, width, height } = e.getBoundingClientRect();
    return e.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
  assert.ok(isOnTop, `${element} cannot be seen`);
}

test("a workflow named as another JSON file is the one that is edited and run", async (page) => {
  project({ "package.json": { name: "app" }, "workflows/nodes.json": { nodes: [] }, "gateloop.json": { checks: ["true"], executor: "mock" } });
  const address = await openBuilder(page);
  await press(page, "Add script to preparation");
  await page.keyboard.type(`echo '{"from": "the workflow"}'`);
  await page.getByLabel("File name").fill("package");
  await save(page);
  await page.getByLabel("Most rounds").fill("2");
  await save(page);
  assert.equal(JSON.parse(saved("package")).max_loops, 2);
  await page.getByRole("link", { name: "Run…" }).click();
  await press(page, "Start run");
  await see(page, "#log", "the workflow");
  await see(page, ".pill", "Finalized");

  for (const name of ["nodes", "package.json", "../package"]) {
    await page.goto(`${address}builder?workflow=${name}`);
    await see(page, "main", "there is no workflow");
  }
  await page.goto(`${address}builder`);
  await page.getByLabel("File name").fill("nodes");
  await press(page, "Save");
  await see(page, "[role=alert]", "exists already");
  assert.equal(git("status", "--short"), "?? workflows/package.json\n");
});

test("changing a value in a hand-written workflow changes nothing else", async (page) => {
  let text = '\ufeff// Nightly.\r\n{\r\n\t"description" : "two\\nlines",\n\r\n\t"preparation_agents": [ {"script": ["make",   "all",],}, "proteus" ],\r\n' +
    '\t"loop_agents": [\r\n\t\t"amala", // writes\n\r\n\t\t// "fixer",\r\n\t\t{ "agent": "vera",\r\n\t\t  "timeout": 60, },\r\n\t],\r\n\t"max_loops": 3,\r\n}';
  project({ "workflows/mine.json": text });
  await openBuilder(page, "mine");
  const steps = page.locator(".slot");
  await steps.nth(3).locator("summary").click();
  for (const [field, value, before, after] of /** @type {const} */ ([
    [steps.nth(3).getByLabel("timeout"), "90", "60", "90"],
    [steps.nth(0).getByLabel("script"), "make test", '"all"', '"test"'],
    [steps.nth(2).getByLabel("agent"), "fixer", '"amala"', '"fixer"'],
    [page.getByLabel("Most rounds"), "4", "3,", "4,"],
  ])) {
    await field.fill(value);
    await see(page, "#check tr.add", after);
    assert.equal(await page.locator("#check tr.add").count(), 1);
    await save(page);
    assert.equal(saved("mine"), (text = text.replace(before, after)));
  }
});

test("a wrong step or field is marked, and no error lies over it", async (page) => {
  project({
    "agents/odd.md": "---\nname: odd\nexecutor: vim\n---\nWork.\n",
    "workflows/mine.json": '{"loop_agents": [null, "amala", "verra", {"agent": "vera", "timeout": "soon"}, "odd"], "timeout": -1}',
  });
  await openBuilder(page, "mine");
  const steps = page.locator(".slot");
  const wrong = () => steps.evaluateAll((all) => all.map((step) => step.querySelector("[aria-invalid]")?.getAttribute("name") ?? ""));
  await see(page, "#errors", "4 errors");
  assert.deepEqual(await wrong(), ["", "slot.target", "slot.timeout", "slot.target"]);
  await see(page, ".slot:nth-child(2) .fault", 'did you mean "vera"');
  await see(page, ".slot:nth-child(4) .fault", "odd.md:3");
  await see(page, ".field:has([name=timeout][aria-invalid]) .fault", "whole number");

  // The marks go with their steps, and go away.
  await steps.nth(1).getByRole("button", { name: "Move up" }).click();
  await steps.nth(0).getByLabel("agent").fill("fixer");
  await steps.nth(1).getByLabel("agent").fill("");
  await page.getByLabel("Most rounds").fill("0");
  await see(page, ".until .fault", "“Most rounds” must be at least 1");
  assert.deepEqual(await wrong(), ["", "slot.target", "slot.timeout", "slot.target"]);
  await page.locator("#errors").click();
  await uncovered(steps.nth(1).getByLabel("agent"));

  await page.getByLabel("File name").fill("../up");
  await press(page, "Save");
  await see(page, "[role=alert]", "name the file");
  await page.locator("[name=file][aria-invalid]").waitFor();
  await uncovered(page.getByLabel("File name"));
  await uncovered(page.locator("[role=alert]", { hasText: "name the file" }));
});

test("a new workflow takes a shipped one's name only when asked to", async (page) => {
  project({});
  await openBuilder(page);
  await press(page, "Add fixer to loop");
  await page.getByLabel("File name").fill("fix_and_review");
  await press(page, "Save");
  await see(page, "[role=alert]", "ships with Gateloop");
  assert.ok(!fs.existsSync("workflows"));
  await page.getByLabel("Take its place").check();
  await save(page);
  assert.deepEqual(JSON.parse(saved("fix_and_review")), { loop_agents: ["fixer"] });
});

test("the builder fits a phone, with Save always on the screen", async (page) => {
  project({ "gateloop.json": { workflows_dir: "tools/automation/agents/workflows" } });
  await page.setViewportSize({ width: 390, height: 700 });
  await openBuilder(page, "test_generation");
  await page.getByRole("button", { name: "Add script to finalization" }).click();
  await see(page, "#errors", "1 error");
  for (const top of [0, 500, 100_000]) {
    await page.evaluate((y) => window.scrollTo(0, y), top);
    await fits(page);
    await uncovered(page.getByRole("button", { name: "Save" }));
    await uncovered(page.getByLabel("File name"));
  }
  assert.ok(await page.locator(".slot .target").first().evaluate((input) => input.clientWidth > 150));
});

/**
 * Drags as a hand does, to the top or the bottom of the target.
 * @param {Page} page
 * @param {Locator} from
 * @param {Locator} to
 * @param {number} share of the target's height
 */
async function drag(page, from, to, share) {
  const [start, end] = [await from.boundingBox(), await to.boundingBox()];
  assert.ok(start && end);
  await page.mouse.move(start.x + 10, start.y + 10);
  await page.mouse.down();
  await page.mouse.move(start.x + 25, start.y + 12, { steps: 3 });
  await page.locator(".sortable-ghost").waitFor();
  const target = await to.elementHandle();
  await page.mouse.move(end.x + 60, end.y + end.height * share, { steps: 1 });
  // The place for the drop has opened in the target's zone, once the zone has stopped moving.
  await page.waitForFunction((e) => e?.closest("ol")?.querySelector(".sortable-ghost") && !document.getAnimations().length, target);
  await page.mouse.up();
  await page.locator(".sortable-ghost").waitFor({ state: "detached" });
}

testInBoth("steps are dragged from the pool and between the zones", async (page) => {
  project({ "workflows/mine.json": { loop_agents: ["vera"] } });
  await openBuilder(page, "mine");
  /** @param {string} phase */
  const zone = (phase) => page.locator(`ol[data-phase=${phase}]`);
  await drag(page, page.locator("li[data-target=amala]"), zone("preparation"), 0.5);
  await drag(page, page.locator("li[data-target=fixer]"), zone("loop").locator(".slot"), 0.1);
  await drag(page, zone("preparation").locator(".grip"), zone("finalization"), 0.5);
  await save(page);
  assert.deepEqual(JSON.parse(saved("mine")), { loop_agents: ["fixer", "vera"], finalization_agents: ["amala"] });
});
