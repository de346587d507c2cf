// What the pages of a job and of a sweep share: watch it, and then show its results or why it has none.

import { h } from "../../shared/dom.js";
import { capitalised } from "../../shared/format.js";
import { card, empty } from "../../shared/widgets.js";
import { get, post } from "../api.js";
import { button, deleteButton, failure, heading, link, status, underWay } from "../controls.js";

/** `watch` draws the progress into a box and gives the ended run. `results` gives {buttons, content}. */
export const runPage = ({ kind, deletes, watch, results }) =>
  async function ({ collection, id, show, signal }) {
    let run = await get(`${collection}/${id}`, signal);
    const title = (...buttons) => {
      const origin = [`${capitalised(kind)} · `, link(`datasets/${run.dataset_id}`, "its dataset")];
      return heading([origin, !underWay(run) && status(run.status)], run.name || id, buttons);
    };
    if (underWay(run)) {
      const box = h("div.stack");
      show(title(button("Cancel", () => post(`${collection}/${id}/cancel`))), card("Progress", box));
      run = await watch(run, box, signal);
    }
    const discard = deleteButton(collection, id, `Delete this ${kind}, with ${deletes}?`);
    if (run.status === "succeeded") {
      const { buttons, content } = await results(run, signal);
      show(title(discard, buttons), content);
    } else {
      const cancelled = empty(`This ${kind} was cancelled, so it has no results.`);
      show(title(discard), run.error ? failure(run.error.detail) : cancelled);
    }
  };
