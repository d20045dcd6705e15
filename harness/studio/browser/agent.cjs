// Starts, stops and continues real agent CLIs from the page. TestStudioWithRealAgents runs it beside their scripted model.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { setTimeout: pause } = require("node:timers/promises");
const { test, project, gateloop, openStudio, see, press } = require("./helpers.cjs");

/** Reports whether the command that the model holds an agent up with is running. */
const held = () =>
  fs.readdirSync("/proc").some((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8") === "sleep\u0000600\u0000";
    } catch {
      return false; // it is no process, or has ended
    }
  });

/** @param {import("playwright-core").Page} page */
async function stopOnceHeld(page) {
  await see(page, ".pill", "Running");
  while (!held()) {
    assert.equal(JSON.parse(gateloop("show", "count", "--json")).status, "running");
    await pause(500);
  }
  await press(page, "Stop now");
  await see(page, ".pill", "Stopped");
  assert.ok(!held(), "the agent's command outlived the run");
}

test("real agents are started, stopped and continued", async (page) => {
  project({ "gateloop.json": { checks: ["test -e three.md"] }, "hold.sh": "exec sleep 600\n" });
  await page.goto(`${(await openStudio()).address}start`);
  await page.getByLabel(/^Task/).fill("count");
  await press(page, "Start run");
  await see(page, "[role=alert]", "several agent CLIs are installed (opencode, claude-code); choose one with “Agent”");
  await page.getByLabel(/^Agent/).selectOption("claude-code");
  await press(page, "Start run");
  await see(page, "#log", "edit one.md");
  await see(page, "#progress", /[\d,]+ tokens/);
  await stopOnceHeld(page);
  await see(page, "#progress", "1 file changed");

  await press(page, "Continue");
  await stopOnceHeld(page);
  await see(page, "#progress", "2 files changed");

  await page.locator(".continue").getByLabel("Agent").selectOption("opencode");
  await press(page, "Continue");
  await see(page, "#log", "the agent (opencode) is working");
  await see(page, ".pill", "Finalized");
  await see(page, "#progress", "3 files changed");
  gateloop("audit", "count");
});
