// Takes a person's way through the studio: builds a workflow, runs it, stops it, continues it, reviews it and applies it.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const { test, hostile, outside, waitFor, signal, project, gateloop, background, openStudio, openExport, see, press, tab, inert } = require("./helpers.cjs");

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
async function build(page) {
  await page.getByRole("link", { name: "Build a workflow" }).click();
  await page.getByRole("searchbox").fill("team");
  await page.locator("li[data-target=amala]").waitFor({ state: "hidden" });
  await press(page, "writer");
  await see(page, "#preview strong", "carefully");
  await inert(page, "#preview .prose");
  await page.getByRole("searchbox").fill("");

  await press(page, "Add writer to loop");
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
  await see(page, "[role=alert]", "has changed on disk");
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
  signal("writer");
  await see(page, ".pill", "Stopped");
  await see(page, "#progress", "Next: reviewer");
  await see(page, "#progress", "1,200 tokens · $0.25");
  await inert(page, "#log");

  await press(page, "Continue");
  await see(page, "#progress", "Now: reviewer");
  await press(page, "Stop now");
  await press(page, "Continue");
  await see(page, ".pill", "Running");
  signal("reviewer");
  await see(page, ".pill", "Needs review");
}

/** @param {Page} page */
async function review(page) {
  const id = await page.locator("h1 .id").innerText();
  await tab(page, "Files changed");
  await inert(page, ".file summary");
  await see(page, "tr:has-text('N()') + tr .finding", "expect");
  await page.locator("#reply").evaluate((tray) => tray.parentElement?.scrollIntoView(false));
  await see(page, "tr.add", "line 699");
  await tab(page, "Tests");
  await see(page, ".split td.add mark", "3");
  await see(page, ".results tr", /TestN n\s*Passed\s*Passed/);
  await tab(page, "Impact");
  await see(page, ".graph", "n_test.go");
  await tab(page, "Prompts");
  await inert(page, ".prompt");

  await tab(page, "Overview");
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
  await see(page, "[role=alert]", "the task is empty");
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
  const agent = `sh -c "echo first; until [ -e ${outside("terminal")} ]; do sleep 0.1; done; echo second; sleep 600"`;
  const run = background("orchestrate", "from a terminal", "--executor-command", agent);
  await page.getByRole("link", { name: "from a terminal" }).click();
  await see(page, "#log", "first");
  signal("terminal");
  await see(page, "#log", "second");
  assert.equal(await page.locator("#log p", { hasText: "first" }).count(), 1);
  await Promise.all([once(run, "exit"), press(page, "Stop now")]);
  await see(page, ".pill", "Stopped");
}

/** @param {number} n */
const code = (n) => ({
  "n.go": `package n\n\nfunc N() int { return ${n} }\n`,
  "n_test.go": `package n\n\nimport "testing"\n\nfunc TestN(t *testing.T) {\n\tif N() != ${n} {\n\t\tt.Fail()\n\t}\n}\n`,
});

test("from an empty studio to an applied patch", async (page) => {
  const notes = Array.from({ length: 700 }, (_, i) => `line ${i}\n`).join("");
  const writer = {
    write: { ...code(3), [`${hostile}.md`]: "<script>alert(2)</script>\n", "notes.md": notes },
    run: [waitFor("writer")],
    say: `${hostile} <state_update>{"done": 1}</state_update>`,
    usage: { input: 1000, output: 200, cost: 0.25 },
  };
  project({
    ...code(2),
    "go.mod": "module n\n\ngo 1.21\n",
    "gateloop.json": { executor: "mock", mock_script: "mock.json" },
    "mock.json": {
      iterations: [{ say: "Nothing yet." }, { write: { "usage.md": "Call N.\n" } }],
      agents: { writer: [writer], reviewer: [{ run: [waitFor("reviewer")], say: '<state_update>{"is_complete": true}</state_update>' }] },
    },
    "agents/team/writer.md": `---\nname: writer\ndescription: '${hostile}'\n---\nWork **carefully**. ${hostile}\n\n` +
      "<script>alert(3)</script>\n\n[go](javascript:alert(4)) ![](x)\n",
  });
  const first = await openStudio();
  await page.goto(first.address);
  await build(page);
  await start(page);

  // The run outlives the studio that started it.
  first.studio.kill("SIGKILL");
  await see(page, "[role=alert]", "does not answer");
  const { address } = await openStudio();
  await page.goto(address);
  await stopAndContinue(page);
  const id = await review(page);
  await singleTask(page);
  await followTerminal(page, address);

  await openExport(page, id);
  await inert(page, ".file summary");
  await see(page, "tr.add", "line 699");
});
