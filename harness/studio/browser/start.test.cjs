// New run and Continue: what they offer, what they refuse, and in which words.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const {
  test, hostile, outside, waitFor, signal, write, project, gateloop, orchestrate, background, openStudio, see, press, inert, fits,
} = require("./helpers.cjs");

/** @typedef {import("playwright-core").Page} Page */

const mocked = { checks: ["grep -q 2 n.sh"], flaky_retries: 0, executor: "mock", mock_script: "mock.json" };

/** @param {string} id */
const summary = (id) => JSON.parse(gateloop("show", id, "--json"));

/**
 * Presses a button, and expects a refusal that names no flag and marks a field.
 * @param {Page} page
 * @param {string} button
 * @param {string} field
 * @param {string | RegExp} words
 */
async function refused(page, button, field, words) {
  await press(page, button);
  await see(page, "[role=alert]", words);
  await page.locator(`[name=${field}][aria-invalid]`).waitFor();
  assert.doesNotMatch(await page.locator("[role=alert]", { hasText: words }).innerText(), /--[a-z]/);
}

/**
 * Calls body with a program named opencode on PATH, which sets n.sh to 2.
 * @param {() => Promise<void>} body
 */
async function withOpenCode(body) {
  const { PATH } = process.env;
  const finish = JSON.stringify({ type: "step_finish", sessionID: "s", part: { reason: "stop", cost: 0.5, tokens: { input: 1, output: 1 } } });
  write({ [outside("bin/opencode")]: `#!/bin/sh\n[ "$1" = --version ] && exec echo 1.0.0\necho 2 > n.sh\necho '${finish}'\n` });
  fs.chmodSync(outside("bin/opencode"), 0o755);
  process.env.PATH = `${outside("bin")}:${PATH}`;
  await body().finally(() => (process.env.PATH = PATH));
}

test("a workflow that has errors is refused, and no other run takes its place", async (page) => {
  project({
    "gateloop.json": mocked, "mock.json": {},
    "workflows/wrong.json": { loop_agents: ["fixer", "chekcer"] }, "workflows/late.json": { loop_agents: "fixer" },
  });
  const { address } = await openStudio();
  await page.goto(`${address}builder?workflow=wrong`);
  await page.getByRole("link", { name: "Run…" }).click();
  await see(page, "[role=alert]", /wrong cannot be run.*no agent "chekcer"/s);
  assert.equal(await page.getByRole("button", { name: "Start run" }).count(), 0);
  await page.goto(`${address}start?workflow=gone`);
  await see(page, "[role=alert]", "there is no workflow");

  // It may also break while the form is open.
  await page.goto(`${address}start?workflow=late`);
  write({ "workflows/late.json": { loop_agents: [] } });
  await page.getByLabel(/^Task/).fill("work");
  await press(page, "Start run");
  await see(page, "[role=alert]", "has no steps");
  assert.ok(!fs.existsSync(".agent-context/runs"));
});

test("New run refuses a limit of 0, and its refusals name its own fields", async (page) => {
  project({ "gateloop.json": { checks: ["true"], executor_command: "true" } });
  await page.setViewportSize({ width: 390, height: 700 });
  await page.goto(`${(await openStudio()).address}start?workflow=fix_and_review`);
  await refused(page, "Start run", "task", "give one with “Task”");
  await page.getByRole("radio", { name: /^One agent/ }).check();
  await page.getByLabel(/^Task/).fill("work");
  for (const [label, field] of [["Most dollars", "max-cost"], ["Most tokens", "max-tokens"], ["Most seconds", "max-time"], ["Most loops", "max-loops"]]) {
    await page.getByLabel(label).fill("0");
    await refused(page, "Start run", field, `“${label}”`);
    await page.getByLabel(label).clear();
  }
  await page.getByLabel("Most dollars").fill("1");
  await refused(page, "Start run", "max-cost", /does not report its cost, so “Most dollars” could not be kept.*“Most seconds”/);
  assert.equal(await page.locator("[aria-invalid]").count(), 1);
  await fits(page);
  assert.ok(!fs.existsSync(".agent-context/runs/work"));
});

test("Continue makes no call on a limit that is spent", async (page) => {
  const iterations = [3, 4, 2].map((n, i) => ({ write: { "n.sh": `${n}\n` }, usage: { input: 100, cost: i ? 0.1 : 0.7 } }));
  project({ "n.sh": "1\n", "gateloop.json": { ...mocked, max_loops: 2 }, "mock.json": { iterations } });
  orchestrate("require-human-review", "dear", "--max-cost", "0.8");
  await page.goto(`${(await openStudio()).address}runs/dear`);
  const form = page.locator(".continue");
  await form.getByLabel("Most loops").fill("2");
  await refused(page, "Continue", "max-loops", "more than the 2");
  await form.getByLabel("Most loops").fill("5");
  await form.getByLabel("Most dollars").fill("0.8");
  await refused(page, "Continue", "max-cost", "give a higher “Most dollars”");
  await form.getByLabel("Most dollars").fill("2");
  await form.getByLabel("More").check();
  for (const [label, field, value] of [["Most tokens", "max-tokens", "200"], ["Most tokens", "max-tokens", "0"], ["Most seconds", "max-time", "0.001"]]) {
    await form.getByLabel(label).fill(value);
    await refused(page, "Continue", field, `“${label}”`);
    await form.getByLabel(label).clear();
  }
  assert.equal(summary("dear").iterations.length, 2);
  await press(page, "Continue");
  await see(page, ".pill", "Finalized");
});

test("New run chooses the agent and the exam, and Continue changes the agent", (page) => withOpenCode(async () => {
  const exam = 'package n\n\nimport "testing"\n\nfunc TestExamN(t *testing.T) {\n\tif N() != 2 {\n\t\tt.Fail()\n\t}\n}\n';
  const code = (/** @type {number} */ n) => `package n\n\nfunc N() int { return ${n} }\n`;
  project({
    "go.mod": "module n\n\ngo 1.21\n", "n.go": code(1), "n.sh": "1\n",
    "gateloop.json": { executor: "mock", mock_script: "mock.json", strength_budget: 0, max_loops: 1 },
    "mock.json": { iterations: [{ write: { "n.go": code(2) } }], agents: { examiner: [{ write: { "exam_test.go": exam } }] } },
  });
  const { address } = await openStudio();
  await page.goto(`${address}start`);
  assert.match(await page.locator("[name=executor]").innerText(), /The config’s: mock.*opencode/s);
  await page.getByLabel(/^Task/).fill("make N return 2");
  await page.getByRole("checkbox", { name: /^Exam/ }).check();
  await press(page, "Start run");
  await see(page, "#log .decision", /./);
  assert.equal(summary("make-n-return-2").decision.exam, "The change passed 1 of 1 independent test.");

  write({ "gateloop.json": { ...mocked, max_loops: 1 } });
  await page.goto(`${address}start`);
  await page.getByLabel(/^Task/).fill("chosen");
  await page.getByLabel(/^Agent/).selectOption("opencode");
  await press(page, "Start run");
  await see(page, ".pill", "Finalized");
  assert.equal(summary("chosen").executor, "opencode");

  // From a command to an installed CLI, and from the mock to the config's command.
  orchestrate("require-human-review", "to a cli", "--executor-command", "sh -c 'echo 3 > n.sh'");
  orchestrate("require-human-review", "to the config");
  write({ "gateloop.json": { executor_command: "sh -c 'echo 2 > n.sh'" } });
  for (const [id, label, executor] of [["to-a-cli", "opencode", "opencode"], ["to-the-config", "The config’s: the command sh", "command"]]) {
    await page.goto(`${address}runs/${id}`);
    await page.locator(".continue").getByLabel("Agent").selectOption({ label });
    await press(page, "Continue");
    await see(page, "#log", `the agent (${executor}) is working`);
    await page.getByRole("button", { name: "Stop now" }).waitFor({ state: "detached" });
    assert.match(gateloop("show", id, "--patch"), /^\+2$/m);
  }
}));

test("a workflow that lacks a state update says what to do on the page, and goes on without one", async (page) => {
  project({ "gateloop.json": { executor_command: "true" }, "workflows/mute.json": { gate: false, preparation_agents: "fixer" } });
  await page.goto(`${(await openStudio()).address}start?workflow=mute`);
  await press(page, "Start run");
  await see(page, ".verdict", "set “Without a state update” under More");
  await page.locator(".continue").getByLabel("More").check();
  await page.getByLabel("Without a state update").selectOption("Go on");
  await press(page, "Continue");
  await see(page, ".pill", "Finalized");
});

test("a slow init_script shows its output, and is stopped from the page or the terminal", async (page) => {
  const token = "s3cr3t-value-0123456789";
  const script = `export MY_TOKEN=${token}; printf '\\033[32m%s\\033[0m\\n' '${hostile}'; echo "uses $MY_TOKEN" >&2; ${waitFor("ready")}`;
  project({ "workflows/slow.json": { init_script: script, gate: false, preparation_agents: { script: "false" } } });
  const { address } = await openStudio();
  await page.goto(`${address}start?workflow=slow`);
  await page.getByLabel(/^Task/).fill("set up");
  await press(page, "Start run");
  await see(page, "#starting pre", "uses");
  await inert(page, "#starting pre");
  assert.ok(await page.getByRole("button", { name: "Start run" }).isDisabled());
  assert.doesNotMatch(await page.locator("#starting").innerText(), new RegExp(`${token}|32m`));
  await press(page, "Stop");
  await see(page, "[role=alert]", "stopped in its init_script");
  assert.equal(await page.getByLabel(/^Task/).inputValue(), "set up");

  await page.goto(address);
  background("workflow", "run", "slow");
  await see(page, "#starting", "Run the workflow slow");
  gateloop("stop", "slow");
  await page.locator("#starting section").waitFor({ state: "detached" });

  // It runs again when the run is continued.
  await page.goto(`${address}start?workflow=slow`);
  await press(page, "Start run");
  await see(page, "#starting pre", "uses");
  signal("ready");
  await see(page, ".pill", "Aborted");
  fs.rmSync(outside("ready"));
  await press(page, "Continue");
  await see(page, "#starting pre", "uses");
  await press(page, "Stop");
  await see(page, "[role=alert]", "stopped in its init_script");
});

test("a task that is typed outlasts a look at another page, until its run starts", async (page) => {
  project({ "gateloop.json": mocked, "mock.json": { iterations: [{ write: { "n.sh": "2\n" } }] } });
  const { address } = await openStudio();
  await page.goto(`${address}start`);
  await page.getByLabel(/^Task/).fill("count to two");
  await page.goto(`${address}builder`);
  await page.goto(`${address}start`);
  assert.equal(await page.getByLabel(/^Task/).inputValue(), "count to two");
  await press(page, "Start run");
  await see(page, ".pill", "Finalized");
  await page.goto(`${address}start`);
  assert.equal(await page.getByLabel(/^Task/).inputValue(), "");
});
