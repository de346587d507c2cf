// What the views contributed: overall, and to each cluster.

import { h } from "../shared/dom.js";
import { percent, whole } from "../shared/format.js";
import { swatch } from "../shared/palette.js";
import { meter, note, table } from "../shared/widgets.js";

const WEIGHT_KINDS = {
  learned: "Learned by the method.",
  fixed: "Fixed, not learned.",
  derived: "Measured after the fit.",
};

export function viewWeights({ kind, weights, meaning }) {
  const columns = [
    { title: "View", cell: ([name]) => name },
    { title: "Weight", cell: ([, share]) => meter(share, percent(share)) },
  ];
  return [note(`${WEIGHT_KINDS[kind]} ${meaning}`), table("View weights", columns, Object.entries(weights))];
}

export function supportTable(profiles) {
  const shaded = (support) =>
    h("span.heat", { style: { "--share": Math.max(0, support ?? 0) } }, support?.toFixed(2) ?? "–");
  const columns = [
    { title: "Cluster", cell: ({ cluster }) => [swatch(cluster), String(cluster)] },
    { title: "Samples", numeric: true, cell: ({ size }) => whole(size) },
    ...Object.keys(profiles[0].support).map((view) => ({
      title: view,
      numeric: true,
      cell: ({ support }) => shaded(support[view]),
    })),
  ];
  return [
    note("How far a cluster's members are also each other's neighbours in one view: 0 by chance, 1 always."),
    table("Support by cluster and view", columns, profiles),
  ];
}
