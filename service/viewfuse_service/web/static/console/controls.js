// Buttons, forms and labels that every page of the console uses.

import { fill, h } from "../shared/dom.js";
import { capitalised } from "../shared/format.js";
import { download, remove } from "./api.js";

export const go = (path) => (location.hash = `#/${path}`);
export const link = (path, text) => h("a", { href: `#/${path}` }, text);
export const failure = (...text) => h("p.notice.error", { role: "alert" }, text);
export const status = (state) => h(`span.status.${state}`, {}, capitalised(state));
export const underWay = ({ status }) => ["queued", "running", "processing"].includes(status);
export const actions = (...buttons) => h("div.actions", {}, buttons);

export const busy = (text, fraction) =>
  h("label.busy", {}, h("span", {}, text), h("progress", { value: fraction }));

export function heading(kind, title, ...buttons) {
  document.title = `${title} · Viewfuse`;
  return h("header.heading", {}, h("div", {}, h("p.kind", {}, kind), h("h1", {}, title)), actions(buttons));
}

/** Runs `work` once at a time, and shows its failure below the button's row. */
async function attempt(control, work) {
  if (control.ariaBusy) return;
  const row = control.closest(".heading") ?? control.closest(".actions");
  if (row.nextElementSibling?.matches(".error")) row.nextElementSibling.remove();
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    row.after(failure(error.message));
  }
  control.ariaBusy = null;
}

/** It must stand in `actions` or a `heading`. */
export function button(text, work, style = "plain") {
  const control = h(`button.${style}`, { type: "button", onclick: () => attempt(control, work) }, text);
  return control;
}

export function form(submitText, work, ...fields) {
  const submit = h("button.primary", {}, submitText);
  function onsubmit(event) {
    event.preventDefault();
    attempt(submit, work);
  }
  const element = h("form.stack", { onsubmit }, fields, actions(submit));
  // A browser cannot point at a faulty field that is folded away.
  element.addEventListener(
    "invalid",
    ({ target }) => target.closest("details")?.toggleAttribute("open", true),
    true,
  );
  return element;
}

export const downloadButton = (text, path, filename, style) =>
  button(text, () => download(path, filename), style);

export function deleteButton(collection, id, question) {
  return button("Delete", async () => {
    if (!confirm(question)) return;
    await remove(`${collection}/${id}`);
    go(collection);
  });
}

/** Shows one of several panels, chosen by radio buttons. `panels` are [title, element] pairs. */
export function switcher(name, panels) {
  const shown = h("div", {}, panels[0][1]);
  const choices = panels.map(([title, panel], i) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name, checked: i === 0, onchange: () => fill(shown, panel) }),
      title,
    ),
  );
  return [h("div.switcher", { role: "radiogroup", ariaLabel: name }, choices), shown];
}
