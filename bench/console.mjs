// Prints how long each page of the console takes, from a fresh load until it shows its content.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("../.tools/browser/node_modules/playwright-core");
const [base, run, trials] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: process.env.WRIT_CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const page = await browser.newPage();
await page.goto(base);
await page.locator("input").fill(process.env.WRIT_TOKEN);
await page.keyboard.press("Enter");
await page.locator("aside").waitFor();

const medians = [];
for (const [route, text] of [["runs", "passes"], [`runs/${run}`, "foreach_1[0]"], ["playbooks", "generated-1"], ["playbooks/graph", "s38"], ["usage", "passes"]]) {
  const times = [];
  while (times.length < Number(trials)) {
    await page.goto("about:blank");
    await page.goto(`${base}/#/${route}`, { waitUntil: "commit" });
    const shown = await page.waitForFunction((text) => document.querySelector("main")?.textContent.includes(text) && performance.now(), text);
    times.push(await shown.jsonValue());
  }
  medians.push(`${route.replace(run, "RUN")} ${times.sort((a, b) => a - b)[times.length >> 1].toFixed(0)} ms`);
}
console.log(medians.join(", "));
await browser.close();
