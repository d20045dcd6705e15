// Projects for the tests of a run's page.
const { project, orchestrate, openStudio } = require("./helpers.cjs");

/** @typedef {import("./helpers.cjs").Files} Files */

/**
 * Returns n lines of text.
 * @param {number} n
 * @param {(number: number) => string} line
 */
const lines = (n, line) => Array.from({ length: n }, (_, i) => `${line(i + 1)}\n`).join("");

/**
 * Makes a project whose agent is the mock, with a play for each iteration. Unless it is Go's, its one check passes.
 * @param {Files} files
 * @param {object[]} iterations
 * @param {object} [config]
 */
function played(files, iterations, config) {
  const checks = files["go.mod"] ? undefined : ["true"];
  project({ ...files, "mock.json": { iterations }, "gateloop.json": { executor: "mock", mock_script: "mock.json", checks, ...config } });
}

/**
 * Runs a task as the run "task", to this decision, and opens one of its views. Returns the address of the run.
 * @param {import("playwright-core").Page} page
 * @param {string} decision
 * @param {string} view
 * @param {string[]} args
 */
async function openRun(page, decision, view, ...args) {
  orchestrate(decision, "--id=task", ...args);
  const run = `${(await openStudio()).address}runs/task`;
  await page.goto(view ? `${run}/${view}` : run);
  return run;
}

/**
 * Returns a Go test that fails on a condition.
 * @param {string} name
 * @param {string} failsIf
 */
const goTest = (name, failsIf) => `func ${name}(t *testing.T) {\n\tif ${failsIf} {\n\t\tt.Error("wrong")\n\t}\n}\n`;

/**
 * @param {string} pkg
 * @param {string[]} tests
 */
const goTests = (pkg, ...tests) => `package ${pkg}\n\nimport "testing"\n\n${tests.join("\n")}`;

const goMod = { "go.mod": "module shop\n\ngo 1.22\n" };

module.exports = { lines, played, openRun, goTest, goTests, goMod, review: "require-human-review" };
