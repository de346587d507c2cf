// How many samples each cluster has.

import { chartBox, themeColour } from "../shared/chart.js";
import { clusterName, counted, percent, whole } from "../shared/format.js";
import { colourVariable, MANY_CLUSTERS } from "../shared/palette.js";
import { note } from "../shared/widgets.js";

export function clusterSizes({ sizes, n_noise }, nSamples) {
  const clusters = [...sizes.entries()].filter(([, size]) => size > 0);
  const bars = n_noise ? [...clusters, [-1, n_noise]] : clusters;
  const counts = clusters.map(([, size]) => size);
  const summary = [
    counts.length > 1 && `From ${whole(Math.min(...counts))} to ${whole(Math.max(...counts))} samples.`,
    n_noise > 0 && `In no cluster: ${counted(n_noise, "sample")}.`,
  ];
  const callbacks = {
    title: ([item]) => clusterName(bars[item.dataIndex][0]),
    label: (item) => `${counted(item.raw, "sample")}, ${percent(item.raw / nSamples)}`,
  };
  const colourOf = (cluster) =>
    bars.length > MANY_CLUSTERS && cluster >= 0 ? "--accent" : colourVariable(cluster);
  const box = chartBox("The size of each cluster", () => ({
    type: "bar",
    data: {
      labels: bars.map(([cluster]) => (cluster < 0 ? "none" : cluster)),
      datasets: [
        {
          data: bars.map(([, size]) => size),
          backgroundColor: bars.map(([cluster]) => themeColour(colourOf(cluster))),
          maxBarThickness: 56,
        },
      ],
    },
    options: {
      plugins: { tooltip: { displayColors: false, callbacks } },
      scales: {
        x: { title: { display: true, text: "Cluster" }, grid: { display: false }, ticks: { maxRotation: 0 } },
        y: { title: { display: true, text: "Samples" }, ticks: { precision: 0, maxTicksLimit: 6 } },
      },
    },
  }));
  return [note(summary.filter(Boolean).join(" ")), box];
}
