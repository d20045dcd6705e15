// Prints what the large views cost Chromium's main thread. `bench studio -browser` runs it.
/* global document, requestAnimationFrame */
const { chromium } = require("playwright-core");

const [executablePath, address] = process.argv.slice(2);

async function main() {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.goto(`${address}start`);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpu = async () => 1000 * ((await session.send("Performance.getMetrics")).metrics.find((m) => m.name === "ThreadTime")?.value ?? NaN);

  // The time since the page began to load, once it has been painted.
  async function spent() {
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    return cpu();
  }

  console.log("in Chromium, CPU ms of the main thread");
  for (const view of ["", "runs/big/log", "runs/big/files"]) {
    const costs = [];
    while (costs.length < 5) {
      await page.goto(address + view);
      costs.push(await spent());
    }
    console.log(`/${view}: ${costs.sort((a, b) => a - b)[2].toFixed(0)} to load, median of 5`);
  }
  const costs = [];
  const loaded = await spent();
  const scroll = () =>
    new Promise((done) => {
      document.body.addEventListener("htmx:afterSettle", done, { once: true });
      const next = document.querySelector(".more");
      if (next) {
        next.scrollIntoView();
      } else {
        done(null); // the last part came meanwhile
      }
    });
  while (await page.evaluate(() => document.querySelector(".more") !== null)) {
    const before = await spent();
    await page.evaluate(scroll);
    costs.push((await spent()) - before);
  }
  const all = (await spent()) - loaded;
  console.log(`scrolling to the diff's end: ${costs.length} steps, at most ${Math.max(0, ...costs).toFixed(0)} each, ${all.toFixed(0)} in all`);
  await browser.close();
}

main();
