// Forms. Values go to the server as text, where each is read by its input's type.
import { fill, h, problem } from "./dom.js";

/** @type {(data: unknown) => string} */
const asText = (data) => (typeof data === "string" ? data : JSON.stringify(data));

/** @type {(label: Child, control: HTMLElement, hint?: Child) => HTMLElement} */
export const labelled = (label, control, hint) => h("label", "field", h("span", "", label), control, hint && h("small", "", hint));

/** @type {(name: string, choices: string[], blank?: string) => HTMLSelectElement} */
export const select = (name, choices, blank) =>
  h("select", { name }, blank !== undefined && Object.assign(h("option", "", blank), { value: "" }), choices.map((choice) => h("option", { value: choice }, choice)));

/** @param {Field} field */
function control({ name, schema, sensitive }) {
  const required = !("default" in schema);
  const fallback = required || sensitive || schema.default === null ? "" : asText(schema.default);
  const choices = schema.enum?.map(asText) ?? (schema.type === "boolean" ? ["true", "false"] : null);
  let element;
  if (choices) element = select(name, choices, fallback ? `${fallback} (the default)` : "");
  else if (schema.type === "array" || schema.type === "object") element = h("textarea", { name, rows: "2", placeholder: fallback, spellcheck: "false" });
  else element = h("input", { name, type: sensitive ? "password" : "text", placeholder: fallback, autocomplete: "off", autocapitalize: "off" });
  element.required = required;
  const how = schema.type === "array" ? "separated by commas, or JSON" : schema.type === "object" ? "JSON" : "";
  return { name, element, label: labelled([name, h("em", "", [schema.type, how, !required && "optional"].flat().filter(Boolean).join(", "))], element, schema.description) };
}

/**
 * Makes the fields of inputs. One that is left empty keeps its default.
 * @param {Field[]} inputs
 */
export function fields(inputs) {
  const controls = inputs.map(control);
  return {
    elements: controls.map((c) => c.label),
    args: () => Object.fromEntries(controls.filter((c) => c.element.value !== "").map((c) => [c.name, c.element.value])),
  };
}

/** @type {(text: string, action: string, style?: string) => HTMLButtonElement} */
export const submit = (text, action, style = "") => h("button", { value: action, class: style }, text);

/**
 * Makes a form that is busy while its action runs, and shows why that failed.
 * @param {(action: string) => Promise<unknown>} act gets the value of the button that was pressed
 * @param {Child} body
 * @param {HTMLButtonElement[]} buttons
 * @param {{clickOnly?: boolean}} options clickOnly keeps Enter in a field from pressing a button
 */
export function form(act, body, buttons, { clickOnly } = {}) {
  const outcome = h("div", "slot");
  const all = h("fieldset", "", body, outcome, h("div", "buttons", buttons));
  return h("form", {
    onkeydown: (/** @type {KeyboardEvent} */ event) => clickOnly && event.key === "Enter" && event.target instanceof HTMLInputElement && event.preventDefault(),
    onsubmit: async (/** @type {SubmitEvent} */ event) => {
      event.preventDefault();
      all.disabled = true;
      fill(outcome);
      await act(event.submitter?.getAttribute("value") ?? "").catch((error) => fill(outcome, problem(error)));
      all.disabled = false;
    },
  }, all);
}

/**
 * Opens a modal dialog, which Escape closes.
 * @param {Child} title
 * @param {(close: () => void) => Child} body
 */
export function dialog(title, body, style = "") {
  const element = h("dialog", { class: style, "aria-labelledby": "dialog-title" });
  element.addEventListener("close", () => element.remove());
  const close = () => element.close();
  fill(element, h("header", "", h("h2", { id: "dialog-title" }, title), h("button", { class: "quiet", onclick: close }, "Close")), body(close));
  addEventListener("hashchange", close, { once: true });
  document.body.append(element);
  element.showModal();
}
