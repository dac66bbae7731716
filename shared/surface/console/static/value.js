// Values as an approver has to read them: strings in quotes, so that no data can pass for a placeholder.
import { h, paged } from "./dom.js";

/** @type {(base: string, key: string | number) => string} */
const pointer = (base, key) => `${base}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** @type {(name: string) => string} */
const keyText = (name) => (/^[\w.:/@-]+$/.test(name) ? name : JSON.stringify(name));

/**
 * @param {unknown} data
 * @param {string[]} later the JSON pointers of what is known later
 * @returns {Child}
 */
export function value(data, later = [], at = "") {
  if (later.includes(at)) return h("span", "later", "known later");
  if (data === null || typeof data !== "object" || JSON.isRawJSON?.(data)) return h("code", typeof data === "string" ? "string" : "scalar", JSON.stringify(data));
  const entries = Object.entries(data);
  if (!entries.length) return h("code", "scalar", Array.isArray(data) ? "[]" : "{}");
  if (Array.isArray(data)) {
    const flat = data.every((item) => item === null || typeof item !== "object");
    if (flat && data.length <= 200) return h("span", "flat", "[", data.map((item, i) => [i > 0 && ", ", value(item, later, pointer(at, i))]), "]");
  }
  return paged(entries, 100, (page) =>
    h("dl", "value", page.map(([key, item]) => [h("dt", "", Array.isArray(data) ? `[${key}]` : keyText(key)), h("dd", "", value(item, later, pointer(at, key)))])));
}
