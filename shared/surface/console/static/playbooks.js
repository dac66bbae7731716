// The playbooks, and the form that starts one.
import { newKey, request } from "./api.js";
import { badge, card, empty, fill, h, heading, paged, problem } from "./dom.js";
import { fields, form, labelled, select, submit } from "./form.js";
import { graphView } from "./graph.js";

/** @type {(pb: Playbook) => Child} */
const marks = (pb) => [pb.status !== "active" && badge(pb.status), pb.tags?.map((tag) => h("span", "tag", tag))];

/** @param {Page} page */
export async function playbooksPage({ signal }) {
  /** @type {{playbooks: Playbook[]}} */
  const { playbooks } = await request("v1/playbooks", { signal });
  const list = h("div", "stack");
  /** @param {Playbook[]} found */
  const show = (found) => fill(list, found.length === 0
    ? empty("No playbook fits", playbooks.length ? "Try other words." : "None is published, or none is granted to you.")
    : paged(found, 60, (page) => h("div", "tiles", page.map((pb) =>
      h("a", { class: "card", href: "#/playbooks/" + encodeURIComponent(pb.name) }, h("strong", "", pb.name), h("p", "muted", pb.description), h("div", "call-head", marks(pb)))))));
  const search = async () => {
    const text = box.value.trim();
    /** @type {{hits: {name: string, kind: string}[]}} */
    const { hits } = text ? await request("v1/search?limit=100&q=" + encodeURIComponent(text), { signal }) : { hits: [] };
    const ranked = hits.flatMap((hit) => playbooks.filter((pb) => hit.kind === "playbook" && pb.name === hit.name));
    if (text === box.value.trim()) show([...new Set([...ranked, ...playbooks.filter((pb) => pb.name.toLowerCase().includes(text.toLowerCase()))])]);
  };
  let timer = 0;
  const box = h("input", {
    type: "search", placeholder: "Search by what it does", "aria-label": "Search playbooks",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(() => search().catch((error) => fill(list, problem(error))), 150);
    },
  });
  show(playbooks);
  return [heading("Playbooks"), box, list];
}

/** @param {Page} page */
export async function playbookPage({ argument, signal }) {
  /** @type {PlaybookDetail} */
  const pb = await request("v1/playbooks/" + encodeURIComponent(argument), { signal });
  const inputs = fields(pb.inputs);
  const profile = select("profile", pb.profiles ?? [], "the default");
  // The same values give the same run, should an answer be lost on the way.
  const keys = new Map();
  /** @param {string} action */
  const start = async (action) => {
    const body = { playbook: pb.name, args: inputs.args(), profile: profile.value, dry: action === "plan" };
    const text = JSON.stringify(body);
    if (!keys.has(text)) keys.set(text, newKey());
    location.hash = "#/runs/" + (await request("v1/runs?passes=1", { body, key: keys.get(text) })).id;
  };
  return [
    heading(pb.name, marks(pb), h("div", "buttons", h("a", { class: "button", href: "#/runs?playbook=" + encodeURIComponent(pb.name) }, "Its runs"))),
    h("p", "prose", pb.description),
    h("div", "columns",
      card("Steps", graphView(pb.graph, signal).element),
      h("div", "stack first",
        card("Start it", form(start, [inputs.elements, pb.profiles && labelled("profile", profile), h("p", "muted", "A preview makes only the reads ahead of the first write.")],
          [submit("Preview", "plan"), submit("Run", "run", "primary")])),
        card(null, h("details", "", h("summary", "", pb.file), h("pre", "", pb.source))))),
  ];
}
