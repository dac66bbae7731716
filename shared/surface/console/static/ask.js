// Plain words in, a plan to confirm out.
import { Refused, newKey, request } from "./api.js";
import { empty, fill, h, heading, loading, problem, runLink, runStatus, slot } from "./dom.js";
import { fields, form, submit } from "./form.js";
import { follow } from "./run.js";
import { value } from "./value.js";

/**
 * Starts a run and shows it in a reply, or asks there for what is missing.
 * @param {HTMLElement} reply
 * @param {Record<string, unknown>} body
 * @param {AbortSignal} signal
 */
async function answer(reply, body, signal) {
  try {
    /** @type {Run} */
    const started = await request("v1/runs?passes=1", { body, key: newKey() });
    const head = slot();
    const live = follow(started.id, signal, (run) => head.show([run.status, run.caveat], () => [
      h("div", "call-head", h("strong", "", runLink(run.id, run.playbook)), runStatus(run), run.profile && h("span", "tag", run.profile)),
      run.explanation && h("p", "muted prose", run.explanation),
      Object.keys(run.inputs ?? {}).length > 0 && value(run.inputs),
    ]));
    fill(reply, head.element, live.element);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const { refusal } = error;
    if (refusal.answer) fill(reply, h("p", "prose", refusal.message));
    else if (!refusal.missing || body.playbook) throw error;
    else {
      const asked = fields(refusal.missing);
      const complete = () => answer(reply, { ...body, playbook: refusal.playbook, inputs: refusal.inputs, profile: refusal.profile, args: asked.args() }, signal);
      fill(reply, h("p", "", "The playbook ", h("strong", "", refusal.playbook), " fits, and needs more:"), form(complete, asked.elements, [submit("Go on", "", "primary")]));
    }
  }
}

/** @param {Page} page */
export async function askPage({ signal }) {
  const box = h("textarea", {
    name: "request", rows: "2", required: true, autofocus: true, "aria-label": "Your request", placeholder: "What needs doing?",
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      composer.requestSubmit();
    },
  });
  const examples = h("span", "examples");
  const welcome = empty("Say what needs doing", "You will see the plan, with its real values, before anything is written.", examples);
  const thread = h("div", { class: "stack thread", role: "log" }, welcome);
  const composer = form(async () => {
    const reply = h("section", "card reply", loading());
    const text = box.value;
    welcome.remove();
    thread.append(h("p", "asked prose", text), reply);
    box.value = "";
    reply.scrollIntoView({ block: "nearest" });
    await answer(reply, { request: text }, signal).catch((error) => fill(reply, problem(error)));
  }, box, [submit("Ask", "ask", "primary")]);
  composer.className = "composer";

  request("v1/playbooks", { signal }).then((/** @type {{playbooks: Playbook[]}} */ { playbooks }) =>
    fill(examples, playbooks.flatMap((pb) => pb.examples?.slice(0, 1) ?? []).slice(0, 4).map((text) =>
      h("button", { onclick: () => { box.value = text; box.focus(); } }, text))), () => {});
  return [heading("Ask"), thread, composer];
}
