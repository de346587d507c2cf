// A job: its progress and curve while it runs, and then its report.

import { reportSections } from "../../report/sections.js";
import { byIteration } from "../../shared/curve.js";
import { fill, h } from "../../shared/dom.js";
import { capitalised } from "../../shared/format.js";
import { card, empty } from "../../shared/widgets.js";
import { events, get, pause, post } from "../api.js";
import {
  busy,
  button,
  deleteButton,
  downloadButton,
  failure,
  heading,
  link,
  status,
  underWay,
} from "../controls.js";

const RECONNECT_MS = 500;

export async function jobPage({ id, show, signal }) {
  let job = await get(`jobs/${id}`, signal);
  if (underWay(job)) job = await watch(job, show, signal);
  const discard = deleteButton("jobs", id, "Delete this job, with its results and its model?");
  if (job.status !== "succeeded") {
    const cause = job.error
      ? failure(job.error.detail)
      : empty("This job was cancelled, so it has no results.");
    return show(titleOf(job, discard), cause);
  }
  const report = h("div.sections", {}, busy("Making the report"));
  const title = titleOf(
    job,
    discard,
    downloadButton("Download report", `jobs/${id}/report`, `report-${id}.html`),
    downloadButton("Download labels", `jobs/${id}/labels?format=csv`, `labels-${id}.csv`, "primary"),
  );
  show(title, report);
  // The labels stay at hand even if the report cannot be made.
  const failed = (error) => failure(error.message);
  fill(report, await get(`jobs/${id}/report?format=json`, signal).then(reportSections, failed));
}

const titleOf = (job, ...buttons) =>
  heading(
    ["Job · ", link(`datasets/${job.dataset_id}`, "its dataset"), !underWay(job) && status(job.status)],
    job.name || job.id,
    buttons,
  );

/** Gives the job once it has ended. */
async function watch(job, show, signal) {
  const [stage, curve] = [h("div"), h("div")];
  const cancel = button("Cancel", () => post(`jobs/${job.id}/cancel`));
  show(titleOf(job, cancel), card(`Running ${job.method}`, stage, curve));
  while (underWay(job)) {
    for await (const event of events(`jobs/${job.id}/events`, signal)) {
      if (!underWay(event)) return event;
      const waiting = event.status === "queued" ? "waiting for a worker" : "starting";
      fill(stage, busy(capitalised(event.progress?.stage ?? waiting), event.progress?.fraction));
      fill(curve, liveCurve(event.convergence));
    }
    await pause(RECONNECT_MS);
    job = await get(`jobs/${job.id}`, signal);
  }
  return job;
}

function liveCurve({ name, values }) {
  if (values.length) return byIteration(name, values);
  return empty(name ? "The curve appears with the first iteration." : "This job has no curve to follow.");
}
