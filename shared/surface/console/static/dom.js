// Building blocks. Text only ever becomes text nodes, so nothing can turn into markup.

/**
 * Spells out characters that could hide or reorder what is read.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[^\P{C}\n\t]|[\u2028\u2029]/gu, (c) => "\\u" + (c.codePointAt(0) ?? 0).toString(16).padStart(4, "0"));
}

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  return children.flatMap((c) => {
    if (Array.isArray(c)) return nodes(c);
    if (c instanceof Node) return [c];
    return c || c === 0 ? [printable(String(c))] : [];
  });
}

/**
 * Makes an element. A string in place of the attributes is its class.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Record<string, string | boolean | undefined | ((event: any) => unknown)>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

/** Makes a place that is redrawn only when what it shows has changed, so typing and focus survive polling. */
export function slot() {
  const element = h("div", "slot");
  let shown = "";
  /** @type {(key: unknown, draw: () => Child) => void} */
  const show = (key, draw) => {
    const text = JSON.stringify([key]);
    if (text === shown) return;
    shown = text;
    const focused = element.contains(document.activeElement) ? document.activeElement?.getAttribute("data-key") : null;
    fill(element, draw());
    if (focused) /** @type {HTMLElement | null} */ (element.querySelector(`[data-key="${CSS.escape(focused)}"]`))?.focus({ preventScroll: true });
  };
  return { element, show };
}

/** @type {(status: string) => HTMLElement} */
export const badge = (status) => h("span", "badge " + status, status.replace("_", " "));

/** @type {(id: string, ...text: Child[]) => HTMLElement} */
export const runLink = (id, ...text) => h("a", { href: "#/runs/" + encodeURIComponent(id), "data-key": id }, text.length ? text : h("code", "", id));

/** @type {(title: string, ...rest: Child[]) => HTMLElement} */
export const heading = (title, ...rest) => h("header", "page-head", h("h1", "", title), rest);

/** @type {(title: Child, ...body: Child[]) => HTMLElement} */
export const card = (title, ...body) => h("section", "card", title && h("h2", "", title), body);

/** @type {(title: string, ...hint: Child[]) => HTMLElement} */
export const empty = (title, ...hint) => h("div", "empty", h("strong", "", title), h("p", "", hint));

export const loading = () => h("div", { class: "loading", role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/** @type {(error: unknown) => HTMLElement} */
export const problem = (error) => h("p", { class: "notice bad", role: "alert" }, error instanceof Error ? error.message : String(error));

/** @type {(headings: string[], rows: Child[][]) => HTMLElement} */
export const table = (headings, rows) =>
  h("div", "table", h("table", "",
    h("thead", "", h("tr", "", headings.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", "", rows.map((row) => h("tr", "", row.map((cell, i) => h("td", { "data-label": headings[i] }, cell)))))));

/** @type {(pairs: [string, Child][]) => HTMLElement} */
export const facts = (pairs) => h("dl", "facts", pairs.filter(([, value]) => value).map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value))));

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60e3) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60e3);
  return minutes < 60 ? `${minutes} min ${Math.floor(ms / 1000) % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @type {(from?: string, to?: string) => string} */
export const between = (from, to) => (from && to ? duration(Date.parse(to) - Date.parse(from)) : "");

const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false, timeZoneName: "short" });

/** @type {(at: string) => HTMLElement} */
export const time = (at) => h("time", { datetime: at, title: at }, clock.format(new Date(at)));

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Draws a long list a page at a time.
 * @template T
 * @param {T[]} items
 * @param {number} size
 * @param {(page: T[]) => Child} draw
 * @returns {Child}
 */
export function paged(items, size, draw) {
  const rest = h("div", "slot");
  if (items.length > size) {
    const more = () => fill(rest, paged(items.slice(size), size * 4, draw));
    fill(rest, h("button", { class: "more", type: "button", onclick: more }, `Show more: ${(items.length - size).toLocaleString()} are not shown yet`));
  }
  return [draw(items.slice(0, size)), rest];
}

/** A run's status, with what goes with it, such as "3 of 5,000 passes failed". @type {(run: Summary) => Child} */
export const runStatus = (run) => [badge(run.status), run.caveat && [" ", h("span", "bad-text", run.caveat)]];
