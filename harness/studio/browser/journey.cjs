// Takes a person's way through the studio in Chromium. TestStudioInChromium runs it in a repository made for it.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

// The mock's agents wait for files in the folder `signals`. `hostile` is in the task, a file's name, the log and an agent's file.
const [executablePath, signals, hostile] = process.argv.slice(2);

/** @typedef {import("playwright-core").Page} Page */

/** @type {import("node:child_process").ChildProcess[]} */
const children = [];

/** @param {string[]} args */
const gateloop = (...args) => execFileSync("gateloop", args, { encoding: "utf8" });

/** @param {string[]} args */
function background(...args) {
  const child = spawn("gateloop", args, { stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  return child;
}

async function openStudio() {
  const studio = background("studio", "--no-open");
  const [address] = await once(studio.stdout, "data");
  return { studio, address: String(address).trim() };
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/**
 * @param {Page} page
 * @param {string} name
 */
const press = (page, name) => page.getByRole("button", { name, exact: true }).press("Enter");

/**
 * The hostile text shows, and has become no element.
 * @param {Page} page
 * @param {string} selector
 */
async function inert(page, selector) {
  await see(page, selector, hostile);
  assert.equal(await page.locator("body img, body script, a[href^='javascript']").count(), 0);
}

/** @param {Page} page */
async function build(page) {
  await page.getByRole("link", { name: "Build a workflow" }).click();
  await page.getByRole("searchbox").fill("team");
  await page.locator("li[data-target=amala]").waitFor({ state: "hidden" });
  await press(page, "writer");
  await see(page, "#preview strong", "carefully");
  await inert(page, "#preview .prose");
  await page.getByRole("searchbox").fill("");

  await page.locator("li[data-target=writer]").dragTo(page.locator("ol[data-phase=loop]"), { sourcePosition: { x: 10, y: 10 } });
  await press(page, "Add reviewer to finalization");
  await page.locator("ol[data-phase=finalization]").getByRole("button", { name: "Move up" }).press("Enter");
  await press(page, "Add script to preparation");
  await page.keyboard.type(`echo '{"ready": true}'`);

  await page.getByLabel("Until").fill("is_compleet");
  await see(page, "#condition .bad", "is_compleet");
  await page.getByLabel("Until").fill("is_complete and payload['ready']");
  await see(page, "#check", "payload['ready']");
  await see(page, "#check", "No problems");
  await page.getByLabel("File name").fill("mine");
  await press(page, "Save");
  await page.waitForURL(/saved/);
  const file = "workflows/mine.json";
  const saved = fs.readFileSync(file, "utf8");
  assert.deepEqual(JSON.parse(saved), {
    preparation_agents: [{ script: `echo '{"ready": true}'` }],
    loop_agents: ["writer", "reviewer"],
    end_state_condition: "is_complete and payload['ready']",
  });

  // An edit on disk is not overwritten, and once reloaded it is kept.
  const commented = saved.replace("{", '// mine\n{\n  "x-owner": "qa",');
  fs.writeFileSync(file, commented);
  await page.getByLabel("Most rounds").fill("3");
  await press(page, "Save");
  await see(page, "#flash", "has changed on disk");
  assert.equal(fs.readFileSync(file, "utf8"), commented);
  await page.reload();
  await page.getByLabel("Most rounds").fill("2");
  await see(page, "#check tr.add", '"max_loops": 2');
  assert.equal(await page.locator("#check tr.add").last().evaluate((row) => row.checkVisibility({ opacityProperty: true })), true);
  await press(page, "Save");
  await see(page, "#saved", /^Saved$/);
  assert.equal(fs.readFileSync(file, "utf8"), commented.replace(/\n}\n$/, ',\n  "max_loops": 2\n}\n'));
}

/** @param {Page} page */
async function start(page) {
  await page.getByRole("link", { name: "Run…" }).click();
  await page.getByLabel(/^Task/).fill(`Tidy ${hostile}`);
  await press(page, "Start run");
  await see(page, "#progress", "Now: writer");
  await see(page, "#progress .add", '"ready": true');
  await inert(page, "h1");
}

/** @param {Page} page */
async function stopAndContinue(page) {
  await page.locator(".run-title").click();
  await press(page, "Stop after this step");
  await see(page, "button", "Stopping…");
  fs.writeFileSync(`${signals}/writer`, "");
  await see(page, ".pill", "Stopped");
  await see(page, "#progress", "Next: reviewer");
  await see(page, "#progress", "1,200 tokens · $0.25");
  await inert(page, "#log");

  await press(page, "Continue");
  await see(page, "#progress", "Now: reviewer");
  await press(page, "Stop now");
  await press(page, "Continue");
  await see(page, ".pill", "Running");
  fs.writeFileSync(`${signals}/reviewer`, "");
  await see(page, ".pill", "Needs review");
}

/** @param {Page} page */
async function review(page) {
  const id = await page.locator("h1 .id").innerText();
  /** @param {string} name */
  const tab = (name) => page.getByRole("navigation", { name: "Run" }).getByRole("link", { name }).click();
  await tab("Files changed");
  await inert(page, ".file summary");
  await see(page, "tr:has-text('N()') + tr .finding", "expect");
  await page.locator(".more").scrollIntoViewIfNeeded();
  await see(page, "tr.add", "line 699");
  await tab("Tests");
  await see(page, ".split td.add mark", "3");
  await see(page, ".results tr", /TestN\s*Passed\s*Passed/);
  await tab("Impact");
  await see(page, ".graph", "n_test.go");
  await tab("Prompts");
  await inert(page, ".prompt");

  await tab("Overview");
  assert.equal(await page.getByRole("button", { name: "Apply" }).count(), 0);
  await page.getByLabel("Reason").fill(`Three is right ${hostile}`);
  await press(page, "Approve");
  await see(page, ".pill", "Approved");
  await inert(page, ".timeline .lines");
  await press(page, "Apply");
  await see(page, "#apply", "Applied to 4 files");
  assert.match(fs.readFileSync("n.go", "utf8"), /return 3/);
  gateloop("audit", id);
  return id;
}

/** @param {Page} page */
async function singleTask(page) {
  await page.getByRole("link", { name: "New run" }).click();
  await press(page, "Start run");
  await see(page, "#flash", "the task is empty");
  await page.getByLabel(/^Task/).fill("--document\nthe usage");
  await page.getByLabel("Most loops").fill("1");
  await press(page, "Start run");
  await see(page, ".pill", "Needs review");
  await press(page, "Continue");
  await see(page, ".pill", "Finalized");
}

/**
 * @param {Page} page
 * @param {string} address
 */
async function followTerminal(page, address) {
  await page.goto(`${address}?is=running`);
  await see(page, ".empty", "No run matches");
  const agent = `sh -c "echo first; until [ -e ${signals}/terminal ]; do sleep 0.1; done; echo second; sleep 600"`;
  const run = background("orchestrate", "from a terminal", "--executor-command", agent);
  await page.getByRole("link", { name: "from a terminal" }).click();
  await see(page, "#log", "first");
  fs.writeFileSync(`${signals}/terminal`, "");
  await see(page, "#log", "second");
  assert.equal(await page.locator("#log p", { hasText: "first" }).count(), 1);
  await Promise.all([once(run, "exit"), press(page, "Stop now")]);
  await see(page, ".pill", "Stopped");
}

async function main() {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(90_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "beforeunload") {
      faults.push(`a script ran: ${dialog.message()}`);
    }
    return dialog.accept();
  });
  try {
    const first = await openStudio();
    await page.goto(first.address);
    await build(page);
    await start(page);

    // The run outlives the studio that started it.
    first.studio.kill("SIGKILL");
    await see(page, "#flash", "does not answer");
    const { address } = await openStudio();
    await page.goto(address);
    await stopAndContinue(page);
    const id = await review(page);
    await singleTask(page);
    await followTerminal(page, address);

    const exported = `${signals}/review.html`;
    fs.writeFileSync(exported, gateloop("show", id, "--html"));
    page.on("request", (request) => request.url().endsWith("review.html") || faults.push(`the page loads ${request.url()}`));
    await page.goto(pathToFileURL(exported).href);
    await inert(page, ".file summary");
    await see(page, "tr.add", "line 699");
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(page.url(), faults, (await page.locator("body").innerText()).slice(0, 2000));
    throw error;
  } finally {
    for (const name of ["writer", "reviewer"]) {
      fs.writeFileSync(`${signals}/${name}`, "");
    }
    children.forEach((child) => child.kill());
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
