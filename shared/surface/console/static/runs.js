// The list of runs. Its filters and its page are in the URL.
import { poll, request } from "./api.js";
import { between, card, empty, h, heading, loading, problem, runLink, runStatus, slot, table, time } from "./dom.js";
import { form, labelled, select, submit } from "./form.js";

const statuses = ["running", "waiting", "succeeded", "failed", "rolled_back", "rejected", "denied", "cancelled"];

/** @param {Page} page */
export async function runsPage({ query, signal }) {
  const controls = [select("status", statuses, "any"), h("input", { name: "playbook" }), h("input", { name: "requester" })];
  for (const control of controls) control.value = query.get(control.name) ?? "";
  const chosen = () => new URLSearchParams(controls.filter((c) => c.value.trim()).map((c) => [c.name, c.value.trim()]));
  const applied = chosen();
  const filters = form(async () => { location.hash = "#/runs?" + chosen(); }, controls.map((c) => labelled(c.name, c)), [submit("Filter", "")]);
  filters.className = "filters";
  controls[0].addEventListener("change", () => filters.requestSubmit());

  const list = slot();
  list.show(null, loading);
  poll(signal, async () => {
    /** @type {{runs: Summary[], next?: string}} */
    const { runs, next } = await request("v1/runs?" + query, { signal });
    list.show([runs, next], () => [
      runs.length === 0
        ? empty("No runs here", applied.size ? "None fits those filters." : ["Start one from ", h("a", { href: "#/playbooks" }, "a playbook"), ", or ", h("a", { href: "#/ask" }, "ask"), "."])
        : card(null, table(["Playbook", "Status", "Run", "Profile", "Requester", "Started", "Took"], runs.map((run) =>
          [runLink(run.id, run.playbook), runStatus(run), h("code", "muted", run.id.slice(0, 8)), run.profile, run.requester, time(run.started_at), between(run.started_at, run.ended_at)]))),
      h("nav", { class: "buttons", "aria-label": "Pages" },
        query.has("after") && h("a", { class: "button", href: "#/runs?" + applied }, "Newest"),
        next && h("a", { class: "button", href: `#/runs?${new URLSearchParams([...applied, ["after", next]])}` }, "Older")),
    ]);
    return 3000;
  }, (error) => error && list.show(String(error), () => problem(error)));
  return [heading("Runs"), filters, list.element];
}
