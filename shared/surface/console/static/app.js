// The frame around every page, and the routes to them.
import { Refused, poll, request, token } from "./api.js";
import { approvalsPage } from "./approvals.js";
import { askPage } from "./ask.js";
import { empty, fill, h, loading, problem } from "./dom.js";
import { playbookPage, playbooksPage } from "./playbooks.js";
import { healthPage, usagePage } from "./reports.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { completeSignIn, signInPage } from "./signin.js";

/** @type {Record<string, {title: string, list: (page: Page) => Promise<Child>, one?: (page: Page) => Promise<Child>}>} */
const sections = {
  ask: { title: "Ask", list: askPage },
  approvals: { title: "Approvals", list: approvalsPage },
  runs: { title: "Runs", list: runsPage, one: runPage },
  playbooks: { title: "Playbooks", list: playbooksPage, one: playbookPage },
  health: { title: "Health", list: healthPage },
  usage: { title: "Usage", list: usagePage },
};

/** @param {string | null} theme */
function setTheme(theme) {
  if (!theme) return;
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("writ-theme", theme);
}

const dark = () => (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";

/** @type {(me: Me, session: AbortSignal) => void} */
function frame(me, session) {
  const main = h("main", { tabindex: "-1" });
  const waiting = h("span", "count");
  const links = Object.entries(sections).map(([name, { title }]) => h("a", { href: "#/" + name }, title, name === "approvals" && waiting));
  fill(document.body,
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
    h("aside", "",
      h("div", "brand", h("img", { src: "console/icon.svg", alt: "" }), h("b", "", "Writ"), h("span", "tag", me.env)),
      h("nav", { "aria-label": "Pages" }, links),
      h("footer", "", h("span", { title: me.identity }, me.person ?? me.identity),
        h("button", { class: "quiet", onclick: () => setTheme(dark() ? "light" : "dark") }, "Theme"),
        h("button", { class: "quiet", onclick: () => dispatchEvent(new Event("signed-out")) }, "Sign out"))),
    main);

  let page = new AbortController();
  const route = async () => {
    if (location.hash.startsWith("#/sign-in/")) return start();
    page.abort();
    page = new AbortController();
    const signal = AbortSignal.any([page.signal, session]);
    const [path, search] = location.hash.slice(2).split("?");
    const [name, argument = ""] = (path || "ask").split("/");
    const section = Object.hasOwn(sections, name) ? sections[name] : null;
    for (const link of links) link.setAttribute("aria-current", link.hash === "#/" + name ? "page" : "false");
    document.title = `${section?.title ?? "Not found"} · Writ ${me.env}`;
    main.className = name;
    fill(main, loading());
    const draw = argument ? section?.one : section?.list;
    const content = await Promise.resolve().then(() => draw?.({ signal, me, argument: decodeURIComponent(argument), query: new URLSearchParams(search) }))
      .catch((error) => [problem(error), h("div", "buttons", h("button", { onclick: route }, "Try again"))]);
    if (signal.aborted) return;
    fill(main, content ?? empty("There is no such page", h("a", { href: "#/runs" }, "See the runs")));
    /** @type {HTMLElement} */ (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  addEventListener("hashchange", route, { signal: session });
  route();
  const recount = poll(session, async () => {
    const { runs, next } = await request("v1/runs?status=waiting&person=true&limit=20", { signal: session });
    fill(waiting, runs.length > 0 && runs.length + (next ? "+" : ""));
    return 10e3;
  }, () => {});
  addEventListener("run-changed", recount, { signal: session });
}

let session = new AbortController();

/** @returns {Promise<void>} */
async function start() {
  session.abort();
  session = new AbortController();
  let failure = await completeSignIn().then(() => null, (error) => error);
  if (token.get()) {
    try {
      return frame(await request("v1/me"), session.signal);
    } catch (error) {
      failure ??= error instanceof Refused && error.refusal.status === 401 ? "You have been signed out." : error;
    }
  }
  fill(document.body, await signInPage(failure, start));
  addEventListener("hashchange", start, { signal: session.signal });
}

addEventListener("signed-out", () => {
  token.set(null);
  start();
});
setTheme(localStorage.getItem("writ-theme"));
start();
