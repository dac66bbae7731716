// A plan's graph. CSS lays the steps out in rows by depth; the edges are drawn over them afterwards.
import { fill, h } from "./dom.js";

const svg = "http://www.w3.org/2000/svg";

/** Of a step's passes, the one that is shown has the first of these statuses. */
const urgency = ["unknown", "failed", "waiting", "running", "undone", "succeeded", "skipped", "pending"];

/**
 * @param {Graph} graph
 * @param {AbortSignal} signal
 * @param {(path: string) => void} [open] shows a step of a run
 */
export function graphView(graph, signal, open) {
  /** @type {Map<string, {box: HTMLElement, state: HTMLElement, path: string}[]>} */
  const byLabel = new Map();
  /** @type {Map<Element, () => void>} */
  const painters = new Map();
  const observer = new ResizeObserver(() => painters.forEach((paint) => paint()));
  signal.addEventListener("abort", () => observer.disconnect());

  /** @type {(step: GraphStep) => HTMLElement} */
  function node(step) {
    const entry = { box: h("div", step.blocks ? "node group" : "node"), state: h("span", "state"), path: "" };
    const text = [h("strong", "", step.id), step.summary !== step.id && h("span", "muted", step.summary), step.writes && h("span", "tag", "writes"),
      step.if && h("code", "condition", "if " + step.if), entry.state];
    byLabel.set(step.label, [...(byLabel.get(step.label) ?? []), entry]);
    return fill(entry.box,
      open ? h("button", { class: "face", title: step.description, onclick: () => entry.path && open(entry.path) }, text) : h("div", { class: "face", title: step.description }, text),
      step.blocks && h("div", "branches", step.blocks.map((b) => h("div", "", step.summary === "switch" && h("code", "condition", b.when ? "when " + b.when : "otherwise"), block(b)))));
  }

  /** @type {(graph: Graph) => HTMLElement} */
  function block({ steps }) {
    /** @type {number[]} */
    const depths = [];
    /** @type {(i: number) => number} */
    const depth = (i) => (depths[i] ??= Math.max(-1, ...(steps[i].after ?? []).map(depth)) + 1);
    const boxes = steps.map(node);
    /** @type {HTMLElement[][]} */
    const rows = [];
    boxes.forEach((box, i) => (rows[depth(i)] ??= []).push(box));
    const edges = document.createElementNS(svg, "path");
    const canvas = fill(document.createElementNS(svg, "svg"), edges);
    canvas.setAttribute("aria-hidden", "true");
    const element = h("div", "block", canvas, rows.map((row) => h("div", "row", row)));
    painters.set(element, () => edges.setAttribute("d", steps.flatMap((step, i) => (step.after ?? []).map((j) => edge(boxes[j], boxes[i], depth(i) - depth(j) > 1))).join("")));
    observer.observe(element);
    return element;
  }

  const element = h("div", { class: "graph", tabindex: "0", role: "group", "aria-label": "Graph of the steps" }, block(graph));

  /** @param {Step[]} steps */
  function update(steps) {
    /** @type {Map<string, Step>} */
    const shown = new Map();
    for (const step of steps) {
      const label = step.path.replace(/\[\d+\]/g, "[]").replace(/@\d+/g, "");
      const other = shown.get(label);
      if (!other || urgency.indexOf(step.status) < urgency.indexOf(other.status)) shown.set(label, step);
    }
    for (const [label, entries] of byLabel) {
      const step = shown.get(label);
      for (const entry of entries) {
        entry.path = step?.path ?? "";
        entry.box.dataset.status = step?.status ?? "pending";
        const done = step?.progress?.done ?? step?.passes ?? 0;
        const total = step?.progress?.total ?? step?.items;
        fill(entry.state, step?.status ?? "pending", total ? [` ${done.toLocaleString()} of ${total.toLocaleString()}`, h("progress", { value: String(done), max: String(total) })] : done > 0 && ` ${done} done`);
      }
    }
  }
  return { element, update };
}

/**
 * An edge that skips a row swings out, so as not to pass for one of the steps behind it.
 * @type {(from: HTMLElement, to: HTMLElement, skips: boolean) => string}
 */
function edge(from, to, skips) {
  const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth / 2, from.offsetTop + from.offsetHeight, to.offsetLeft + to.offsetWidth / 2, to.offsetTop - 1];
  const [middle, swing] = [(y1 + y2) / 2, skips ? 150 : 0];
  return `M${x1} ${y1}C${x1 + swing} ${skips ? y1 + 20 : middle} ${x2 + swing} ${skips ? y2 - 30 : middle} ${x2} ${y2}m-4 -6l4 6l4 -6`;
}
