// What the browser tests share. TestStudioInChromium and TestStudioInFirefox run each *.test.cjs with `gateloop` on PATH.
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const runner = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium, firefox } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {Record<string, string | object>} Files Contents by path. An object is written as JSON. */

const [executablePath] = process.argv.slice(2);
const inFirefox = path.basename(executablePath).startsWith("firefox");

/** Text that would run a script, were it ever taken for markup. */
const hostile = `"><img src=x onerror=alert(1)>`;

/** @type {Promise<import("playwright-core").Browser> | undefined} */
let browser;
/** @type {import("node:child_process").ChildProcess[]} */
let children = [];
let folder = "";

// Neither browser can look a name up, so neither reaches anything but the studio. The channel drives a stock Firefox, over WebDriver BiDi.
const launch = () =>
  inFirefox
    ? firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 } })
    : chromium.launch({ executablePath, args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });

runner.after(async () => (await browser)?.close());

/**
 * Declares a test for Chromium. It starts in an empty folder, and fails if a page throws, breaks the content policy or opens a dialog.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 */
function test(name, body) {
  if (!inFirefox) {
    testInBoth(name, body);
  }
}

/**
 * Declares a test that runs in Firefox too.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} body
 */
function testInBoth(name, body) {
  runner.test(name, async () => {
    folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "studio-")));
    fs.mkdirSync(outside("project"));
    process.chdir(outside("project"));
    const context = await (await (browser ??= launch())).newContext({ viewport: { width: 1280, height: 800 } });
    context.setDefaultTimeout(1000 * Number(process.env.STUDIO_SECONDS ?? 90));
    const faults = watch(context);
    const page = await context.newPage();
    try {
      await body(page);
      assert.deepEqual(faults, []);
    } catch (error) {
      console.error(page.url(), faults, (await page.locator("body").innerText()).replace(/\s*\n\s*/g, " | ").slice(0, 3000));
      throw error;
    } finally {
      await context.close();
      children.forEach((child) => child.kill());
      children = [];
      process.chdir(os.tmpdir());
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
    }
  });
}

/**
 * Collects what no page may do.
 * @param {import("playwright-core").BrowserContext} context
 */
function watch(context) {
  /** @type {string[]} */
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  context.on("dialog", (dialog) => {
    if (dialog.type() !== "beforeunload") {
      faults.push(`a script ran: ${dialog.message()}`);
    }
    return dialog.accept();
  });
  return faults;
}

/**
 * Returns a path beside the test's project.
 * @param {string} name
 */
const outside = (name) => path.join(folder, name);

/**
 * Returns a command that waits until signal(name) is called, or the test has ended.
 * @param {string} name
 */
const waitFor = (name) => `sh -c "until [ -e ${outside(name)} ] || [ ! -d ${folder} ]; do sleep 0.1; done"`;

/** @param {string} name */
const signal = (name) => fs.writeFileSync(outside(name), "");

/** @param {Files} files */
function write(files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(name), { recursive: true });
    fs.writeFileSync(name, typeof content === "string" ? content : JSON.stringify(content));
  }
}

/** @param {string[]} args */
const git = (...args) => execFileSync("git", args, { encoding: "utf8" });

/**
 * Makes the test's folder a repository with one commit.
 * @param {Files} files
 */
function project(files) {
  write(files);
  git("init", "-q", "-b", "main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  git("add", "-A");
  git("commit", "-q", "--allow-empty", "-m", "Start");
}

/**
 * Runs a command that must succeed, and returns its output.
 * @param {string[]} args
 */
const gateloop = (...args) => execFileSync("gateloop", args, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });

/**
 * Runs a task to its end, which must be this decision.
 * @param {string} decision
 * @param {string[]} args
 */
function orchestrate(decision, ...args) {
  const { stdout, stderr } = spawnSync("gateloop", ["orchestrate", "--json", ...args], { encoding: "utf8", maxBuffer: 1 << 28 });
  assert.equal(JSON.parse(stdout || "{}").decision?.action, decision, stderr);
}

/** @param {string[]} args */
function background(...args) {
  const child = spawn("gateloop", args, { stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  return child;
}

/** @param {string[]} args */
async function openStudio(...args) {
  const studio = background("studio", "--no-open", ...args);
  const [address] = await once(studio.stdout, "data");
  return { studio, address: String(address).trim() };
}

/**
 * Opens what `show --html` prints, as a file.
 * @param {Page} page
 * @param {string} id
 */
async function openExport(page, id) {
  fs.writeFileSync(outside("review.html"), gateloop("show", id, "--html"));
  await page.goto(pathToFileURL(outside("review.html")).href);
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/**
 * Presses a button by keyboard.
 * @param {Page} page
 * @param {string} name
 */
const press = (page, name) => page.getByRole("button", { name, exact: true }).press("Enter");

/**
 * Opens a view of the run whose page this is.
 * @param {Page} page
 * @param {string} name
 */
async function tab(page, name) {
  await page.getByRole("navigation", { name: "Run" }).getByRole("link", { name }).click();
  await see(page, ".tabs [aria-current]", name);
  await page.waitForLoadState();
}

/**
 * The hostile text shows, and has become no element.
 * @param {Page} page
 * @param {string} selector
 */
async function inert(page, selector) {
  await see(page, selector, hostile);
  assert.equal(await page.locator("body img, body script, a[href^='javascript']").count(), 0);
}

/**
 * The page needs no scrolling sideways.
 * @param {Page} page
 */
async function fits(page) {
  assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth - html.clientWidth), 0, `${page.url()} is too wide`);
}

module.exports = {
  test, testInBoth, hostile, outside, waitFor, signal, write, git, project, gateloop, orchestrate, background,
  openStudio, openExport, see, press, tab, inert, fits,
};
