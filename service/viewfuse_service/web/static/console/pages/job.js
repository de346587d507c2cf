// A job: its progress and curve while it runs, and then its report.

import { reportSections } from "../../report/sections.js";
import { byIteration } from "../../shared/curve.js";
import { fill, h } from "../../shared/dom.js";
import { empty } from "../../shared/widgets.js";
import { events, get, pause } from "../api.js";
import { busy, downloadButton, failure, underWay } from "../controls.js";
import { runPage } from "./run.js";

const RECONNECT_MS = 500;

export const jobPage = runPage({ kind: "job", deletes: "its results and its model", watch, results });

/** The labels are at hand before the report is made, and even if it cannot be. */
function results({ id }, signal) {
  const content = h("div.sections", {}, busy("Making the report"));
  get(`jobs/${id}/report?format=json`, signal).then(
    (report) => fill(content, reportSections(report)),
    (error) => fill(content, failure(error.message)),
  );
  const buttons = [
    downloadButton("Download report", `jobs/${id}/report`, `report-${id}.html`),
    downloadButton("Download labels", `jobs/${id}/labels?format=csv`, `labels-${id}.csv`, "primary"),
  ];
  return { buttons, content };
}

async function watch(job, box, signal) {
  while (underWay(job)) {
    for await (const event of events(`jobs/${job.id}/events`, signal)) {
      if (!underWay(event)) return event;
      const stage =
        event.progress?.stage ?? (event.status === "queued" ? "waiting for a worker" : "starting");
      fill(box, busy(`${job.method}: ${stage}`, event.progress?.fraction), liveCurve(event.convergence));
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
