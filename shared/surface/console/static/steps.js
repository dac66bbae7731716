// A run's timeline, one step's details, and its journal.
import { request, runPath } from "./api.js";
import { badge, between, count, duration, fill, h, loading, paged, problem, runLink, table, time } from "./dom.js";
import { dialog } from "./form.js";
import { value } from "./value.js";

/** @type {(run: Run, open: (path: string) => void) => Child} */
export function timeline(run, open) {
  const steps = run.steps.filter((step) => step.kind !== "pass");
  const start = Date.parse(run.started_at);
  const end = steps.reduce((latest, s) => Math.max(latest, Date.parse(s.ended_at ?? s.started_at ?? run.started_at)), start + 1);
  const span = (run.ended_at ? end : Math.max(end, Date.now())) - start;
  return paged(steps, 300, (page) => h("ol", "timeline", page.map((step) => {
    const bar = h("i", step.status);
    if (step.started_at ?? step.ended_at) {
      const from = Math.max(0, Date.parse(step.started_at ?? step.ended_at ?? "") - start) / span;
      const to = step.ended_at ? (Date.parse(step.ended_at) - start) / span : 1;
      bar.style.left = `min(${100 * from}%, 100% - 4px)`;
      bar.style.width = `max(4px, ${100 * (to - from)}%)`;
    }
    const path = h("code", "", step.path);
    path.style.paddingLeft = `${step.path.split(".").length - 1}em`;
    return h("li", "", h("button", { "data-key": step.path, onclick: () => open(step.path) },
      badge(step.status), path, h("span", "track", bar),
      h("span", "muted took", (step.attempts ?? 0) > 1 && `${step.attempts} tries, `, between(step.started_at, step.ended_at)),
      step.error && h("span", "bad-text why", step.error.slice(0, 300))));
  })));
}

/** @type {(id: string, path: string) => void} */
export function showStep(id, path) {
  const body = h("div", "stack", loading());
  dialog(["Step ", h("code", "", path)], () => body, "drawer");
  request(runPath(id, "/step?path=" + encodeURIComponent(path))).then((/** @type {StepDetail} */ step) => fill(body,
    h("p", "", badge(step.status), " ", h("span", "muted", step.tool ?? step.kind), step.child && [" started run ", runLink(step.child)]),
    step.error && h("p", "notice bad", step.error),
    step.result !== null && [h("h3", "", "Result"), value(step.result)],
    step.calls.length > 0 && h("h3", "", count(step.calls.length, "call")),
    paged(step.calls, 50, (page) => h("ol", "calls", page.map((call) => h("li", "call " + call.effect,
      h("div", "call-head", h("span", "badge " + call.effect, call.role === "call" ? call.effect : call.role), h("strong", "", call.tool, call.profile && " on " + call.profile),
        h("span", "muted", call.outcome ? `${call.outcome.replace("_", " ")} in ${duration(call.ms)}` : "in flight", ", ", time(call.at))),
      value(call.args), call.error && h("p", "bad-text", call.error),
      call.result !== null && h("details", "", h("summary", "", "Answer"), value(call.result))))))),
  (error) => fill(body, problem(error)));
}

/** @param {string} id */
export function journal(id) {
  const body = h("div", "stack", loading());
  request(runPath(id, "/audit")).then((/** @type {Audit} */ { entries, proof }) => fill(body,
    proof.faults ? proof.faults.map((fault) => h("p", "notice bad", "Not verified: " + fault))
      : h("p", "notice good", `Verified: ${proof.entries.toLocaleString()} entries under ${count(proof.seals, "signed seal")}`, proof.unsealed > 0 && `; ${proof.unsealed} are not sealed yet`, "."),
    paged(entries, 200, (page) => table(["Time", "Step", "Entry", "What"], page.map((e) => [time(e.at), e.step && h("code", "", e.step), e.kind, e.text])))),
  (error) => fill(body, problem(error)));
  return body;
}
