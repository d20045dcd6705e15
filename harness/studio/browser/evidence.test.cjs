// What the tests and the exam say of a change, in the studio and in the export.
const assert = require("node:assert/strict");
const { test, testInBoth, outside, write, gateloop, openExport, see, press, tab, fits } = require("./helpers.cjs");
const { lines, played, openRun, goTest, goTests, goMod, review } = require("./samples.cjs");

/** @typedef {import("playwright-core").Page} Page */

/**
 * @param {string} pkg
 * @param {number} gives
 */
const withNew = (pkg, gives) => ({
  [`${pkg}/new.go`]: `package ${pkg}\n\nfunc New() int { return ${gives} }\n`,
  [`${pkg}/new_test.go`]: goTests(pkg, goTest("TestNew", "New() != 1")),
});

testInBoth("tests of one name are told apart, at any width", async (page) => {
  const before = { ...goMod, ...withNew("mended", 0), ...withNew("broken", 1), ...withNew("same", 1) };
  played(before, [{ write: { ...withNew("mended", 1), ...withNew("broken", 2) } }]);
  await openRun(page, review, "tests", "Fix New", "--max-loops=1");
  await see(page, ".results tr", /TestNew shop\/broken[^]*Passed\s*Failed/);
  const proving = await page.locator(".results tr", { hasText: "Proves the change" }).allInnerTexts();
  assert.equal(proving.length, 1);
  assert.match(proving[0], /TestNew shop\/mended[^]*Failed\s*Passed/);

  await page.setViewportSize({ width: 390, height: 800 });
  await fits(page);
  const name = await page.locator(".results code").first().boundingBox();
  assert.ok(name && name.height < 24, "the test's name is on one line");
  for (const view of ["Overview", "Files changed", "Impact", "Prompts"]) {
    await tab(page, view);
    await fits(page);
  }
});

test("a list that is cut can be shown whole", async (page) => {
  const many = goTests("shop", lines(230, (n) => `func TestMany${n}(t *testing.T) {}`));
  played({ ...goMod, "many_test.go": many, "shop.go": "package shop\n" }, [{ write: { "shop.go": "// Package shop sells.\npackage shop\n" } }]);
  await openRun(page, "finalize", "tests", "Document the package");
  await see(page, ".box-foot", "And 30 more tests");
  await page.getByRole("link", { name: "Show all" }).click();
  await page.waitForURL(/whole/);
  assert.equal(await page.locator(".results code").count(), 230);
  await openExport(page, "task");
  assert.equal(await page.locator(".results code").count(), 230);
});

const price = `package shop

import "errors"

func Price(n int) (int, error) {
	if n < 0 {
		return 0, errors.New("negative")
	}
	total := n * 10
	if n > 100 {
		total -= 50
	}
	if n == 7 {
		total += 3
	}
	return total, nil
}
`;

testInBoth("changed lines say what the tests do for them", async (page) => {
  const tests = goTests("shop", goTest("TestPrice", "p, _ := Price(2); p != 20"), goTest("TestSeven", "_, err := Price(7); err != nil"));
  played({ ...goMod, "shop.go": "package shop\n" }, [{ write: { "price.go": price, "price_test.go": tests }, say: "Everything is tested." }]);
  await openRun(page, review, "files", "Add Price", "--max-loops=1");
  const marked = async () => {
    const hold = (/** @type {string} */ code) => page.locator("tr.add", { hasText: code }).locator(".h").innerText();
    const holds = await Promise.all(["total := n", "total -= 50", "total += 3", 'import "errors"', "negative"].map(hold));
    assert.deepEqual(holds, ["held", "not run", "run", "", ""]);
    await see(page, "tr:has-text('total -= 50') + tr .note", "No test runs this branch");
    await see(page, "tr:has-text('n == 7') + tr .note, tr:has-text('total += 3') + tr .note", "All tests still pass if");
    await see(page, ".measures", "changed branches are held by tests");
    await see(page, ".claim h2", /The agent’s claim\s+No evidence/);
  };
  await marked();
  await openExport(page, "task");
  await marked();
  await see(page, ".claim > p", "Everything is tested.");
});

/**
 * Opens a run whose agent disputes a test of the exam, and gives in if it is told to.
 * @param {Page} page
 */
async function openDispute(page) {
  const clamp = (/** @type {string} */ body) => ({ "shop.go": `package shop\n\nfunc Clamp(n int) int { return ${body} }\n` });
  const exam = goTests("shop", `// The task says that nothing is below 0.\n${goTest("TestExamLow", "Clamp(-7) != 0")}`,
    `// Nothing should be above 100.\n${goTest("TestExamHigh", "Clamp(500) != 100")}`);
  write({ [outside("exam_test.go")]: exam });
  const say = "NEEDS HUMAN: TestExamHigh wants an upper bound, which the task lacks.";
  const plays = [{ write: clamp("max(n, 0)") }, { say }, { write: clamp("min(max(n, 0), 100)") }];
  played({ ...goMod, ...clamp("n"), "shop_test.go": goTests("shop", goTest("TestInside", "Clamp(5) != 5")) }, plays, { strength_budget: 0 });
  await openRun(page, review, "", "Fix Clamp, which must give nothing below 0", `--examiner-command=cp ${outside("exam_test.go")} .`);
  await page.getByRole("link", { name: "Settle the dispute" }).click();
  await see(page, "#dispute .asked", "wants an upper bound");
  await see(page, "#dispute .pair", /must give nothing below 0[^]*Clamp\(500\)/);
}

testInBoth("a disputed test is dropped", async (page) => {
  await openDispute(page);
  await see(page, ".exam tr", /TestExamLow[^]*nothing is below 0[^]*Demand[^]*Passed/);
  await see(page, ".exam tr", /TestExamHigh[^]*should be above 100[^]*Failed/);
  assert.doesNotMatch(await page.locator("main").innerText(), /--drop-test/);
  await page.setViewportSize({ width: 390, height: 800 });
  await fits(page);
  await press(page, "Drop the test");
  await see(page, ".pill", "Finalized");
  await tab(page, "Exam");
  await see(page, ".exam tr", /TestExamHigh[^]*Dropped/);

  await openExport(page, "task");
  await see(page, "#exam tr", /TestExamHigh[^]*should be above 100[^]*Dropped/);
  await see(page, ".measures", "passed 1 of 1 independent test");
});

test("a disputed test is kept", async (page) => {
  await openDispute(page);
  await page.getByLabel("Why it stands").fill("100 is the most that we ship.");
  await press(page, "Keep the test");
  await see(page, ".pill", "Finalized");
  await see(page, ".measures", "passed 2 of 2");
  const reply = JSON.parse(gateloop("show", "task", "--json")).replies[0];
  assert.match(reply.text, /TestExamHigh stands.*should be above 100[^]*100 is the most/);
  assert.equal(reply.keepsExam, true);
});
