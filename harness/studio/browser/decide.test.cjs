// Approving, rejecting, applying and sending a run, and what the page says when that fails.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test, testInBoth, outside, write, git, gateloop, openExport, see, press, tab, fits } = require("./helpers.cjs");
const { played, openRun, review } = require("./samples.cjs");

/** @typedef {import("playwright-core").Page} Page */

/**
 * Opens a run that has changed a.md, and awaits review.
 * @param {Page} page
 */
function openReview(page) {
  played({ "a.md": "old\n" }, [{ write: { "a.md": "new\n" }, say: "NEEDS HUMAN: Is new right?" }, { write: { "a.md": "newer\n" } }]);
  return openRun(page, review, "", "Update the docs");
}

/** @param {Page} page */
async function approve(page) {
  await page.getByLabel("Reason").fill("It is right.");
  await press(page, "Approve");
  await see(page, ".pill", "Approved");
  await page.waitForLoadState();
}

testInBoth("a typed reason outlasts Review, another view and a reload", async (page) => {
  await openReview(page);
  const reason = page.getByLabel("Reason");
  await reason.fill("Half a thought");
  for (const leave of [async () => {}, () => tab(page, "Files changed"), () => page.reload()]) {
    await leave();
    await page.getByRole("link", { name: "Review", exact: true }).click();
    await page.locator("[name=reason]:focus").waitFor();
    assert.equal(await reason.inputValue(), "Half a thought");
  }
  await press(page, "Reject");
  await see(page, ".message", /rejected this[^]*Half a thought/);
  assert.equal(await reason.inputValue(), "");

  gateloop("reply", "task", "Try again.");
  await see(page, ".timeline", /rejected this[^]*replied[^]*Iteration 2/);
});

testInBoth("every target is listed, and rejecting an applied run takes a word", async (page) => {
  await openReview(page);
  await approve(page);
  for (const branch of ["one", "", "two"]) {
    await page.getByLabel("Branch to apply to").fill(branch);
    await page.getByRole("button", { name: /^Apply/ }).click();
    await see(page, "#apply .notice", branch ? `Branch ${branch}` : "Applied to 1 file");
  }
  const targets = /branch one[^]*the checkout[^]*branch two/;
  await see(page, "#apply h2", targets);
  await see(page, "#deliveries", targets);

  await page.getByText("Change the answer").click();
  await page.getByLabel("Reason").fill("On second thought, no.");
  await press(page, "Reject");
  await see(page, "#review [role=alert]", "rejecting it takes nothing back");
  await page.getByLabel(targets).check();
  await press(page, "Reject");
  await see(page, ".run-head .notice", /still in branch one/);
  await openExport(page, "task");
  await see(page, "#deliveries", targets);
});

test("an action on a run that was applied meanwhile is refused", async (page) => {
  await openReview(page);
  await approve(page);
  await page.getByText("Change the answer").click();
  await page.getByLabel("Reason").fill("No.");
  gateloop("apply", "task");
  await press(page, "Reject");
  await see(page, "#review [role=alert]", "has changed since this page was loaded");
});

testInBoth("a refusal speaks of the page's fields, and covers none", async (page) => {
  await openReview(page);
  await approve(page);
  write({ "a.md": "mine\n" });
  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 500 });
    await page.getByRole("button", { name: "Apply", exact: true }).click();
    await see(page, "#flash", "name a branch");
    assert.doesNotMatch(await page.locator("#flash").innerText(), /--/);
    const [banner, field] = [await page.locator("#flash").boundingBox(), await page.getByLabel("Branch to apply to").boundingBox()];
    assert.ok(banner && field && banner.y >= 0 && banner.y + banner.height <= field.y, "the banner is on the screen, above the field");
    await page.keyboard.press("Escape");
  }
  assert.equal(fs.readFileSync("a.md", "utf8"), "mine\n");
});

test("advice on record names no flag", async (page) => {
  played({ "a.sh": "echo 1\n" }, [{ write: { "a.sh": "echo 2\n" } }], { checks: undefined });
  await openRun(page, review, "", "Print two", "--max-loops=1");
  await see(page, "#review .questions", 'Name a check under "checks"');
  assert.doesNotMatch(await page.locator("main").innerText(), /--[a-z]/);
});

test("the offline banner goes once the studio answers again", async (page) => {
  await openReview(page);
  await page.getByLabel("Reason").fill("It is right.");
  await page.context().setOffline(true);
  await press(page, "Approve");
  await see(page, "#offline", "does not answer");
  await page.context().setOffline(false);
  await page.locator("#offline").waitFor({ state: "hidden" });
  await press(page, "Approve");
  await see(page, ".message", "It is right.");
});

testInBoth("a pull request is shown, and then opened as shown", async (page) => {
  // The remote is a folder, and gh a script that notes what it is asked.
  const gh = `#!/bin/sh\n[ "$2" = list ] && exec echo []\necho "$*" >${outside("call")}\ncat >${outside("body")}\necho https://forge.test/pull/5\n`;
  write({ [outside("bin/gh")]: gh });
  fs.chmodSync(outside("bin/gh"), 0o755);
  process.env.PATH = `${outside("bin")}:${process.env.PATH}`;
  await openReview(page);
  await approve(page);
  await page.getByRole("link", { name: "Pull request…" }).click();
  await see(page, "#pull-preview .note", /^it cannot be opened, since the repository has no remote/i);

  git("init", "-q", "--bare", "-b", "main", outside("remote.git"));
  git("remote", "add", "origin", outside("remote.git"));
  git("push", "-q", "origin", "main");
  await page.getByLabel("As a draft").check();
  await see(page, "#pull-preview", "Pushes gateloop/task to origin");
  await page.getByLabel("Forge").selectOption("github");
  await page.locator("#pull form:not(.htmx-request)").waitFor();
  await page.setViewportSize({ width: 390, height: 800 });
  await fits(page);
  const body = await page.locator("#pull-preview pre").textContent();
  assert.match(body ?? "", /Update the docs[^]*It is right\./);
  assert.equal(git("-C", outside("remote.git"), "branch", "--list", "gateloop/*"), "");

  await press(page, "Push and open");
  await see(page, "#pull", "Opened https://forge.test/pull/5");
  await see(page, "#deliveries", /branch gateloop\/task[^]*pull\/5/);
  assert.equal(fs.readFileSync(outside("body"), "utf8"), body);
  assert.match(fs.readFileSync(outside("call"), "utf8"), /^pr create .*--draft/);
  assert.equal(git("-C", outside("remote.git"), "show", "gateloop/task:a.md"), "new\n");
});
