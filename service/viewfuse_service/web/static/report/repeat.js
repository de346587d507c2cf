// What it takes to run the job again.

import { h } from "../shared/dom.js";
import { moment, settings } from "../shared/format.js";
import { facts, note } from "../shared/widgets.js";

export function howToRepeat({ job_id, model_job_id, finished_at, request, result }) {
  const route = model_job_id ? `/v1/jobs/${model_job_id}/predict` : "/v1/jobs";
  const versions = Object.entries(result.versions).map((pair) => pair.join(" "));
  const preparation = Object.entries(result.preparation).map(([view, steps]) =>
    h("div", {}, h("b", {}, view), `: ${steps}`),
  );
  return [
    note("Send this request, with the id of a dataset made from the same files and options."),
    h("pre", {}, `POST ${route}\n${JSON.stringify(request, null, 2)}`),
    facts(
      ["Job", h("code", {}, job_id)],
      ["Finished", `${moment(finished_at)}, on ${result.device}`],
      result.data_hash && ["Data (SHA-256)", h("code", {}, result.data_hash)],
      ["Parameters as used", settings(result.params) || "none"],
      ["Preparation", preparation],
      ["Versions", versions.join(", ")],
    ),
  ];
}
