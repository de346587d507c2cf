// How good the clustering is, and how the number of clusters was chosen.

import { h } from "../shared/dom.js";
import { score } from "../shared/format.js";
import { lineChart } from "../shared/line-chart.js";
import { empty, note, table } from "../shared/widgets.js";

const MEASURES = [
  ["silhouette", "Silhouette", "Compact and apart: from -1 to 1, higher is better"],
  ["davies_bouldin", "Davies-Bouldin", "Overlap with the nearest cluster: lower is better"],
  ["modularity", "Modularity", "Links that stay inside, beyond chance: higher is better"],
  ["view_agreement", "View agreement", "0 by chance, 1 if the views always agree"],
  ["nmi", "NMI", "Against the reference labels: 1 is best"],
  ["ari", "Adjusted Rand index", "Against the reference labels: 0 by chance, 1 is best"],
  ["accuracy", "Accuracy", "Against the reference labels, best matched"],
];

export function scoreTable(metrics) {
  const measured = MEASURES.filter(([key]) => metrics[key] != null);
  const columns = [
    { title: "Measure", cell: ([, name, meaning]) => [name, h("small.line", {}, meaning)] },
    { title: "Value", numeric: true, cell: ([key]) => score(metrics[key]) },
  ];
  return measured.length ? table("Scores", columns, measured) : empty("No score was measured for this job.");
}

export function scoresByK({ k, score: ys }) {
  const best = k[ys.indexOf(Math.max(...ys))];
  const edge = best === k.at(-1) && " That is the most that were tried, so more may fit better.";
  return [
    note(`Of ${k[0]} to ${k.at(-1)} clusters, ${best} scored highest.`, edge),
    lineChart({ xs: k, ys, xTitle: "number of clusters", yTitle: "score", marked: best }),
  ];
}
