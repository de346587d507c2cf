// The report's sections, in order. The console shows the same ones on a finished job's page.

import { finishedCurve } from "../shared/curve.js";
import { h } from "../shared/dom.js";
import { score, seconds, whole } from "../shared/format.js";
import { card, empty, figures, warningList } from "../shared/widgets.js";
import { sampleMap } from "./map.js";
import { clusterProfiles } from "./profiles.js";
import { howToRepeat } from "./repeat.js";
import { scoresByK, scoreTable } from "./scores.js";
import { clusterSizes } from "./sizes.js";
import { supportTable, viewWeights } from "./views.js";

export function reportSections(report) {
  const { result, map, profiles, missing, model_job_id } = report;
  const nSamples = result.sizes.reduce((sum, size) => sum + size, result.n_noise);
  const leftOut = (part) => empty(part in missing ? `Left out. ${missing[part]}` : "No cluster was found.");
  const profiled = profiles?.length > 0;
  return [
    model_job_id &&
      h(
        "p.notice",
        {},
        `This job placed new samples with the model of ${model_job_id}, whose weights it shows.`,
      ),
    headline(result, nSamples),
    warningList(report.warnings),
    card("Map", map ? sampleMap(map, nSamples) : leftOut("map")),
    h(
      "div.pairs",
      {},
      card("Cluster sizes", clusterSizes(result, nSamples)),
      card("View weights", viewWeights(report.weights)),
      card("Convergence", finishedCurve(report.convergence)),
      card("Scores", scoreTable(result.metrics)),
      report.k_scores && card("Number of clusters", scoresByK(report.k_scores)),
    ),
    card("Profiles", profiled ? clusterProfiles(profiles, result.n_clusters, nSamples) : leftOut("profiles")),
    profiled && card("Clusters by view", supportTable(profiles)),
    card("Repeat this run", howToRepeat(report)),
  ];
}

function headline({ n_clusters, method, metrics, timings, preparation }, nSamples) {
  return figures(
    ["Clusters", whole(n_clusters)],
    ["Samples", whole(nSamples)],
    ["Views", whole(Object.keys(preparation).length)],
    ["Method", method],
    metrics.nmi != null && ["NMI with reference", score(metrics.nmi)],
    ["Run time", seconds(timings.run)],
  );
}
