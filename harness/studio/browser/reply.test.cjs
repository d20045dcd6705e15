// Talking back to a run's agent.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test, testInBoth, hostile, waitFor, signal, gateloop, background, openStudio, openExport, see, press, tab, inert, fits } = require("./helpers.cjs");
const { lines, played, openRun, review } = require("./samples.cjs");

/** @returns {string[]} */
const replies = () => JSON.parse(gateloop("show", "task", "--json")).replies?.map((/** @type {{text: string}} */ reply) => reply.text) ?? [];

/** @param {number} iteration */
const prompt = (iteration) => fs.readFileSync(`.agent-context/runs/task/iterations/00${iteration}/prompt.md`, "utf8");

testInBoth("comments on lines are sent as one reply, and what they changed is shown", async (page) => {
  const long = (/** @type {string} */ word) => lines(1500, (n) => (n === 1400 ? word : `step ${n}`));
  played({ "a.md": "one\ntwo\nthree\nfour\n" }, [
    { write: { "a.md": `one\n${hostile}\nthree\nfour\n`, "long.md": long("hurry") }, say: "Written." },
    { write: { "long.md": long("wait") }, say: "Now it waits." },
  ]);
  const run = await openRun(page, "finalize", "files", "Write the docs");

  // By mouse, on a removed line and far down.
  await page.locator("tr.del .n").first().click();
  await page.keyboard.type("Keep this.");
  await page.goto(`${run}/files#${await page.locator(".file[data-path='long.md']").getAttribute("id")}-L1400`);
  await page.locator("tr", { hasText: "hurry" }).locator(".n").last().click();
  await page.keyboard.type("Do not hurry.");
  await page.locator("tr", { hasText: "step 1402" }).locator(".n").last().click();
  await page.keyboard.type("Never mind.");
  await page.locator(".file .comment", { hasText: "long.md:1402" }).getByRole("button", { name: "Remove the comment" }).click();

  // By keyboard, on two lines.
  await page.locator(".tree").getByRole("link", { name: "a.md" }).click();
  await page.locator(".file-rows").first().focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "Shift+ArrowDown", "Enter"]) {
    await page.keyboard.press(key);
  }
  await page.keyboard.type("What is this?");
  await page.keyboard.press("Escape");
  await see(page, "tr:focus", "three");

  await tab(page, "Tests");
  await tab(page, "Overview");
  await page.getByLabel("Reply", { exact: true }).fill("Three things.");
  await page.getByLabel("Comment on long.md:1400").fill("Do not hurry, wait.");
  await page.reload();
  await inert(page, "#comments pre");
  await page.locator("#comments").getByRole("link", { name: "long.md:1400" }).click();
  assert.equal(await page.locator(".file").getByLabel("Comment on long.md:1400").inputValue(), "Do not hurry, wait.");
  await see(page, "#comment-count", "3 comments");
  await page.setViewportSize({ width: 390, height: 800 });
  await page.locator("#reply summary").click();
  await fits(page);
  await press(page, "Send reply");
  await see(page, ".claim", "Now it waits.");
  await see(page, ".pill", "Finalized");
  const sent = `Three things.\n\na.md:2 (removed)\n> -two\n\nKeep this.\n\nlong.md:1400\n> +hurry\n\nDo not hurry, wait.\n\n` +
    `a.md:2-3\n> +${hostile}\n>  three\n\nWhat is this?`;
  assert.deepEqual(replies(), [sent]);
  assert.match(prompt(2), /Do not hurry, wait\./);

  await tab(page, "Overview");
  await see(page, ".timeline", /Written\.[^]*replied[^]*Keep this\.[^]*Now it waits\./);
  await inert(page, ".message");
  assert.equal(await page.locator(".comment").count(), 0);
  assert.equal(await page.locator("#reply [name=text]").inputValue(), "");
  await page.getByRole("link", { name: "changed since the last reply" }).click();
  await see(page, ".tree", "1 file +1 −1");
  await see(page, "tr.add", /1400\s*wait/);

  await openExport(page, "task");
  await inert(page, ".message");
  assert.deepEqual(await page.locator("#since :is(.add, .del) .c").allInnerTexts(), ["hurry", "wait"]);
});

testInBoth("a question is answered where it is asked", async (page) => {
  played({ "a.md": "old\n" }, [{ say: "NEEDS HUMAN: Should the docs say add --force?" }, { write: { "a.md": "No force.\n" } }]);
  await openRun(page, review, "tests", "Write the docs");
  await page.getByRole("link", { name: "Answer" }).click();
  await see(page, "#reply .asked", "Should the docs say add --force?");
  await press(page, "Send answer");
  await see(page, "#reply [role=alert]", "the reply is empty");
  await page.getByLabel("Answer").fill("--no, never");
  await press(page, "Send answer");
  await see(page, ".pill", "Finalized");
  assert.deepEqual(replies(), ["--no, never"]);
  await tab(page, "Overview");
  await see(page, ".message", /say add --force\?\s*--no, never/);
});

test("a live run gets a reply at its next step", async (page) => {
  played({ "a.md": "old\n" }, [{ write: { "a.md": "a\n" }, run: [waitFor("first")] }, { write: { "b.md": "b\n" } }]);
  background("orchestrate", "Write the docs", "--id=task");
  await page.goto((await openStudio()).address);
  await page.getByRole("link", { name: "Write the docs" }).click();
  await see(page, "#progress", "Now: mock");
  await page.getByRole("link", { name: "Reply" }).click();
  await page.getByLabel("Reply", { exact: true }).fill("Write b too.");
  await press(page, "Send reply");
  await page.waitForURL(/log$/);
  await tab(page, "Overview");
  await see(page, ".message", /yet to get it\s*Write b too\./);
  signal("first");
  await see(page, ".pill", "Finalized");
  assert.match(prompt(2), /Write b too\./);
});

test("a reply to a run that has changed is refused, and kept", async (page) => {
  played({ "a.md": "old\n" }, [{ write: { "a.md": "a\n" } }, { write: { "a.md": "b\n" } }, { write: { "a.md": "c\n" } }]);
  await openRun(page, "finalize", "files", "Write the docs");
  await page.locator("tr.add .n").last().click();
  await page.keyboard.type("Why a?");
  gateloop("reply", "task", "Make it b.");
  await page.locator("#reply summary").click();
  await press(page, "Send reply");
  await see(page, "#reply [role=alert]", "has changed since this page was loaded");
  assert.deepEqual(replies(), ["Make it b."]);

  await page.getByRole("button", { name: "Show it as it is now" }).click();
  await see(page, "tr.add .c", /^b$/);
  assert.equal(await page.locator(".file .comment").count(), 0, "the line is another now");
  await page.locator("#reply summary").click();
  await press(page, "Send reply");
  await page.waitForURL(/log$/);
  await see(page, ".pill", "Finalized");
  assert.equal(replies()[1], "a.md:1 (in an earlier version of the change)\n> +a\n\nWhy a?");
});
