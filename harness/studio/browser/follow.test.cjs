// The list, the log, and pages that follow a run which another tab or a terminal works on.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const { test, outside, waitFor, signal, write, project, gateloop, orchestrate, background, openStudio, see, press } = require("./helpers.cjs");

/** @typedef {import("playwright-core").Page} Page */

/**
 * Opens another tab.
 * @param {Page} page
 * @param {string} address
 */
async function beside(page, address) {
  const other = await page.context().newPage();
  await other.goto(address);
  return other;
}

/**
 * Runs a command to its end, whatever its verdict.
 * @param {string[]} args
 */
const run = (...args) => once(background(...args), "exit");

/** A project whose agent adds a file in each of three iterations, each once its number is signalled. */
function slowProject() {
  const iterations = [1, 2, 3].map((n) => ({ write: { [`f${n}.sh`]: `${n}\n` }, run: [waitFor(`${n}`)], usage: { input: 100, cost: 0.25 } }));
  project({ "gateloop.json": { checks: ["test -e f3.sh"], flaky_retries: 0, executor: "mock", mock_script: "mock.json" }, "mock.json": { iterations } });
}

test("the log has an agent's standard error and exit code, without colour codes", async (page) => {
  project({ "gateloop.json": { checks: ["true"] } });
  const agent = String.raw`printf '\033[1mworking\033[0m\n10%%\r100%%\n'; printf '\033[31mout of memory\033[0m\n' >&2; echo 1 > n.sh; exit 3`;
  write({ [outside("agent.sh")]: agent });
  await run("orchestrate", "crash", "--max-loops", "1", "--executor-command", `sh ${outside("agent.sh")}`);
  const { address } = await openStudio();
  await page.goto(`${address}runs/crash/log`);
  for (const line of [/^working$/, /^100%$/, /^out of memory$/, "exit code 3"]) {
    await see(page, "#log span", line);
  }
  assert.equal(await page.locator("#log span", { hasText: /^working/ }).count(), 1);
  for (const view of ["log", "log.txt", "overview", "prompts"]) {
    await page.goto(`${address}runs/crash/${view}`);
    assert.doesNotMatch(await page.locator("body").innerText(), /x1b|\[\d+m|\\r/, view);
  }
});

test("every view follows a live run, with its counts and states", async (page) => {
  slowProject();
  const { address } = await openStudio();
  const list = await beside(page, address);
  const ended = run("orchestrate", "grow");
  await see(list, ".run-row", "Running");
  await page.goto(`${address}runs/grow/log`);
  const [overview, files] = [await beside(page, `${address}runs/grow/overview`), await beside(page, `${address}runs/grow/files`)];
  const counted = (/** @type {Page} */ tab, /** @type {number} */ n) => see(tab, ".tabs a", new RegExp(`Files changed\\s*${n}`));
  await counted(page, 0);

  signal("1");
  await Promise.all([page, overview, files].map((tab) => counted(tab, 1)));
  await see(page, ".verdict", "The gate last said");
  await see(page, "#progress", "2 of 3");
  await see(overview, ".timeline", "Iteration 2");
  await see(overview, ".facts", "$0.25");
  await see(files, ".file", "f1.sh");
  await see(list, ".run-row", /1 iteration · 1 file\s*100 tokens/);

  background("stop", "grow");
  await Promise.all([page, overview, files].map((tab) => see(tab, "button", "Stopping…")));
  signal("2");
  await ended;
  await Promise.all([page, overview, files].map((tab) => see(tab, ".pill", "Stopped")));
  await see(files, ".file", "f2.sh");
  await see(list, ".run-row", "Stopped");
});

test("a page follows a run that is continued elsewhere, and keeps what was typed", async (page) => {
  slowProject();
  signal("1");
  orchestrate("require-human-review", "grow", "--max-loops", "1");
  const { address } = await openStudio();
  await page.goto(`${address}runs/grow/log`);
  const [other, typing] = [await beside(page, `${address}runs/grow`), await beside(page, `${address}runs/grow`)];
  await typing.getByLabel("Reason").fill("half a thought");

  await press(other, "Continue");
  await see(page, ".pill", "Running");
  await see(page, "#progress", "2 of 2");
  await see(typing, ".pill", "Running");
  await see(typing, "#stale", "The run has gone on");
  assert.equal(await typing.getByLabel("Reason").inputValue(), "half a thought");
  signal("2");
  await see(page, ".pill", "Needs review");

  signal("3");
  gateloop("resume", "grow", "--max-loops", "3");
  await Promise.all([page, other, typing].map((tab) => see(tab, ".pill", "Finalized")));
  await see(page, "#log .decision", "finalize");
  gateloop("apply", "grow");
  await see(page, ".pill:visible", "Applied");
  await press(typing, "Show it as it is now");
  await see(typing, ".timeline", "Iteration 3");
});

test("a search finds words in any order, in all of the task and its replies", async (page) => {
  project({ "gateloop.json": { checks: ["true"], max_loops: 1, executor_command: "sh -c 'echo a line >> notes.md'" } });
  await run("orchestrate", "Timeout: Raise the one for logins\n\nSee the Zürich report.", "--id", "first");
  await run("orchestrate", "Raise the limit", "--id", "second");
  await run("reply", "second", "Mention the quota too");
  await page.goto((await openStudio()).address);
  const searches = { "raise timeout": ["first"], "ZÜRICH": ["first"], "quota limit": ["second"], raise: ["second", "first"], "timeout quota": [] };
  for (const [search, found] of Object.entries(searches)) {
    await page.getByRole("searchbox").fill(search);
    await Promise.all([page.waitForURL((url) => url.searchParams.get("q") === search), page.keyboard.press("Enter")]);
    assert.deepEqual(await page.locator(".run-title").evaluateAll((links) => links.map((link) => link.id.replace("run-", ""))), found, search);
  }
});
