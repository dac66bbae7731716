import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("../../../.tools/browser/node_modules/playwright-core");
const [base, link] = process.argv.slice(2);
const origin = new URL(base).origin;
const browser = await chromium.launch({
  executablePath: process.env.WRIT_CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const [desktop, phone] = [{ width: 1360, height: 860 }, { width: 390, height: 800 }];
const faults = [];

async function person() {
  const page = await (await browser.newContext({ viewport: desktop })).newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (m) => /Content Security|Trusted/.test(m.text()) && faults.push(m.text()));
  page.on("dialog", () => faults.push("a script ran"));
  return page;
}

// Every page has to fit a phone, and to hold none of the markup that the tests feed it.
async function look(page, name) {
  for (const [label, size, colorScheme] of [["phone", phone, "dark"], ["desktop", desktop, "light"]]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} overflows a ${label}`);
    if (process.env.WRIT_SCREENSHOTS) await page.screenshot({ path: `${process.env.WRIT_SCREENSHOTS}/${name}-${label}.png`, fullPage: label === "phone" && name !== "step" });
  }
  assert.equal(await page.locator("img[src=x]").count(), 0);
  assert.doesNotMatch(await page.locator("body").innerText(), /[\u001b\u202e]/);
}

const see = (page, text) => page.getByText(text).first().waitFor();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const status = (page, text) => page.locator("#status", { hasText: text }).waitFor({ timeout: 120e3 });
const calls = async () => (await fetch(origin + "/calls")).json();
const release = (name) => fetch(`${origin}/release/${name}`);
const say = (text) => fetch(origin + "/say", { method: "POST", body: text });
const go = (page, name) => page.locator("aside").getByRole("link", { name }).click();

async function start(page, playbook, inputs = {}) {
  await page.goto(`${base}/#/playbooks/${playbook}`);
  for (const [name, text] of Object.entries(inputs)) await page.locator(`[name=${name}]`).fill(text);
  await press(page, "Run");
}

const hostile = '<img src=x onerror=alert(1)>\u001b[2K\u202e';
const asker = await person();
const reviewer = await person();

const steps = {
  async "a link signs in once"() {
    await asker.goto(link);
    await see(asker, "Say what needs doing");
    await see(asker, "swap a host");
    await look(asker, "ask-empty");
    await reviewer.goto(link);
    await see(reviewer, "has been used");
    await look(reviewer, "sign-in");
  },
  async "OIDC signs in with PKCE, and comes back to the page"() {
    await reviewer.goto(base + "/#/approvals");
    await press(reviewer, "Sign in");
    await see(reviewer, "Nothing is waiting");
    await see(reviewer, "reviewer@example.com");
    await look(reviewer, "approvals-empty");
  },
  async "asking shows the plan, and writes once it is confirmed"() {
    await asker.keyboard.type("lock the accounts that nobody uses");
    await asker.keyboard.press("Enter");
    await see(asker, '"legacy-reports"');
    await look(asker, "ask");
    await press(asker, "Confirm and run");
    await see(asker, "Outputs");
    await asker.getByLabel("Your request").fill("deploy a release <b>now</b>\u202e");
    await press(asker, "Ask");
    await see(asker, "needs more");
    await look(asker, "ask-missing");
    assert.deepEqual(await calls(), []);
  },
  async "a form starts a run, a second person approves it, and it is shown live"() {
    await go(asker, "Playbooks");
    await see(asker, "Tag ten thousand");
    await look(asker, "playbooks");
    await asker.getByLabel("Search playbooks").fill("swapping hosts");
    await asker.getByText("Tag ten thousand").waitFor({ state: "detached" });
    await asker.getByRole("link", { name: "replace-host" }).click();
    await asker.locator("[name=host]").fill("web-1");
    await look(asker, "playbook");
    await press(asker, "Run");
    await see(asker, "somebody else's");
    assert.equal(await asker.getByRole("button", { name: "Approve" }).count(), 0);

    for (const text of ["oncall, through api", "9007199254740993", "known later", "Cannot be undone", "it destroys (+40)"]) await see(reviewer, text);
    await look(reviewer, "approvals");
    await reviewer.setViewportSize(phone);
    await reviewer.locator("[name=reason]").fill("checked " + hostile);
    await reviewer.keyboard.press("Enter");
    assert.deepEqual(await calls(), ["get:web-1"], "Enter in a field approves nothing");
    await press(reviewer, "Approve");

    await asker.locator("[data-status=succeeded]", { hasText: "drain" }).waitFor();
    await asker.locator("[data-status=running]", { hasText: "build" }).waitFor();
    await look(asker, "run");
    await release("built");
    await status(asker, "succeeded");
    assert.equal((await calls()).at(-1), "drop:web-1");
    await press(asker, "Audit");
    await see(asker, /Verified: \d+ entries/);
    await see(asker, "approved by reviewer@example.com");
    await look(asker, "audit");
  },
  async "a failure is shown as text, and rolled back"() {
    await start(asker, "deploy", { release: hostile });
    await status(asker, "failed");
    await see(asker, "no luck with <img src=x onerror=alert(1)>\\u001b[2K\\u202e");
    await look(asker, "failed");
    await asker.locator(".timeline").getByRole("button", { name: /smoke/ }).click();
    await see(asker, "1 call");
    await look(asker, "step");
    await asker.keyboard.press("Escape");
    await press(asker, "Roll back");
    await press(asker, "Roll back the run");
    await status(asker, "rolled back");
    assert.equal((await calls()).at(-1), "put:revert");
  },
  async "an unknown outcome is resolved"() {
    await start(asker, "charge");
    await see(asker, "may or may not have taken effect");
    await look(asker, "unknown");
    await asker.locator("[name=result]").fill("{oops");
    await press(asker, "It took effect");
    await see(asker, "not JSON");
    await asker.locator("[name=result]").fill('{"receipt": 9007199254740995}');
    await press(asker, "It took effect");
    await status(asker, "succeeded");
    await see(asker, "9007199254740995");
    assert.equal((await calls()).filter((c) => c === "put:charge").length, 1);
  },
  async "a loop of 10,000 stays small, and can be cancelled"() {
    await start(asker, "tag-everything");
    await asker.getByText("9,999 of 10,000").waitFor({ timeout: 120e3 });
    await see(asker, "resources[9000].tag");
    assert.ok((await asker.locator("*").count()) < 1000);
    await look(asker, "loop");
    await press(asker, "Cancel");
    await press(asker, "Cancel the run");
    await asker.getByRole("dialog").waitFor({ state: "detached" });
    await release("end");
    await status(asker, "cancelled");
  },
  async "runs are filtered and paged"() {
    await go(asker, "Runs");
    await see(asker, "tag-everything");
    await look(asker, "runs");
    await asker.locator("[name=status]").selectOption("rolled_back");
    await asker.getByText("tag-everything").waitFor({ state: "detached" });
    await see(asker, "deploy");
    await asker.goto(base + "/#/runs?limit=4");
    await asker.getByRole("link", { name: "Older" }).click();
    await see(asker, "disable-dormant-accounts");
  },
  async "a model's answer and its explanation of a plan stay text"() {
    const markup = ` <b>bold</b> <script>alert(2)</script> ![chart](x) [here](javascript:alert(3)) <a href="x">there</a> <img src=x onerror=alert(1)>\u202e`;
    const staysText = async (page, lead) => {
      const paragraph = page.locator(".prose", { hasText: lead });
      assert.equal(await paragraph.textContent(), lead + markup.replace("\u202e", "\\u202e"));
      assert.equal(await paragraph.locator("*").count(), 0);
    };
    const ask = async (text) => {
      await asker.getByLabel("Your request").fill(text);
      await press(asker, "Ask");
    };
    await go(asker, "Ask");
    await say(JSON.stringify({ route: "answer", text: "I answer:" + markup }));
    await ask("what can you do?");
    await staysText(asker, "I answer:");

    await say(JSON.stringify({ route: "plan", name: "general" }));
    await say("I explain:" + markup + "\n```yaml\nsteps: [{id: note, call: fleet.put, with: {v: noted}}]\n```");
    await ask("leave a note on the fleet");
    await staysText(asker, "I explain:");
    await see(asker, "Confirm and run");
    await look(asker, "ask-model");
    await asker.getByRole("link", { name: "plan by general" }).click();
    await status(asker, "waiting");
    await staysText(asker, "I explain:");
    await go(asker, "Approvals");
    await asker.getByRole("heading", { name: "Approvals" }).waitFor();
    await staysText(asker, "I explain:");
    await look(asker, "approvals-model");
  },
  async "health, usage and errors are shown"() {
    await go(asker, "Health");
    await see(asker, "it checks");
    await look(asker, "health");
    await go(asker, "Usage");
    await see(asker, "replace-host");
    await look(asker, "usage");
    await asker.goto(base + "/#/runs/nothing");
    await see(asker, "no recent run");
    await look(asker, "error");
  },
  async "other sites are refused"() {
    const token = await asker.evaluate(() => localStorage.getItem("writ-token:/stage/"));
    const post = (headers) => fetch(base + "/v1/runs", { method: "POST", body: '{"playbook": "list-accounts"}', headers: { Authorization: "Bearer " + token, "Content-Type": "application/json", ...headers } });
    assert.equal((await post({ Origin: "https://other.example.com" })).status, 403);
    assert.equal((await post({})).status, 200);
    assert.match((await fetch(base + "/")).headers.get("Content-Security-Policy"), /default-src 'none'; script-src 'self'/);
    await press(asker, "Sign out");
    await see(asker, "Use a token instead");
  },
};

try {
  for (const [name, step] of Object.entries(steps)) {
    console.log(name);
    await step();
    assert.deepEqual(faults, []);
  }
  console.log("all passed");
} catch (error) {
  console.log(faults, await asker.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
