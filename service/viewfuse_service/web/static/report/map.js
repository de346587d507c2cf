// The 2-D map, with each cluster's number on it and a button that singles the cluster out.

import { chartBox, themeColour } from "../shared/chart.js";
import { h } from "../shared/dom.js";
import { clusterName, percent, whole } from "../shared/format.js";
import { colourVariable, MANY_CLUSTERS, marker, swatch } from "../shared/palette.js";
import { folded, note } from "../shared/widgets.js";
import { drawNumbers, heartOf } from "./map-numbers.js";

const MAP_SOURCES = {
  embedding: "the method's fused coordinates",
  views: "the views side by side, at the weights of this job",
};
const FADED = "22";

export function sampleMap(map, nSamples) {
  const groups = groupedPoints(map);
  let chosen = null;
  const box = chartBox(`A map of ${whole(map.x.length)} samples, coloured by cluster`, () => ({
    type: "scatter",
    data: { datasets: groups.map((group) => mapLayer(group, map.x.length, chosen)) },
    options: {
      layout: { padding: 20 },
      scales: { x: { display: false, bounds: "data" }, y: { display: false, bounds: "data" } },
      plugins: { tooltip: { callbacks: { title: () => "", label: (item) => item.dataset.label } } },
      interaction: { mode: "nearest" },
    },
    plugins: [{ id: "numbers", afterDatasetsDraw: (chart) => drawNumbers(chart, groups, chosen) }],
  }));
  box.classList.add("map");

  const buttons = groups.map(({ cluster }) => {
    const properties = {
      ariaLabel: clusterName(cluster),
      ariaPressed: "false",
      onclick: () => choose(cluster),
    };
    return h("button", properties, swatch(cluster), cluster < 0 ? "none" : String(cluster));
  });
  function choose(cluster) {
    chosen = chosen === cluster ? null : cluster;
    buttons.forEach((button, i) => (button.ariaPressed = String(groups[i].cluster === chosen)));
    box.chart.data = box.configure().data;
    box.chart.update();
  }
  const legend = h("div.legend", { role: "group", ariaLabel: "Single out a cluster" }, buttons);
  return [
    mapCaption(map, nSamples),
    box,
    groups.length > MANY_CLUSTERS ? folded("Single out a cluster", legend) : legend,
  ];
}

function mapCaption({ x, source, separation }, nSamples) {
  return note(
    x.length < nSamples ? `${whole(x.length)} of the ${whole(nSamples)} samples` : "All samples",
    `, each near its neighbours in ${MAP_SOURCES[source]}. `,
    "The size of a gap means little. ",
    separation != null && `${percent(separation)} of a point's nearest on this map are in its own cluster.`,
  );
}

function groupedPoints({ x, y, labels }) {
  const members = new Map([...new Set(labels)].sort((a, b) => a - b).map((cluster) => [cluster, []]));
  labels.forEach((cluster, i) => members.get(cluster).push({ x: x[i], y: y[i] }));
  return [...members].map(([cluster, points]) => ({ cluster, points, heart: heartOf(points) }));
}

function mapLayer({ cluster, points }, nPoints, chosen) {
  const colour =
    themeColour(colourVariable(cluster)) + (chosen === null || chosen === cluster ? "cc" : FADED);
  const radius = nPoints > 2500 ? 2 : nPoints > 300 ? 2.5 : 4.5;
  return {
    label: clusterName(cluster),
    data: points,
    order: cluster === chosen ? 0 : cluster < 0 ? 2 : 1,
    pointStyle: marker(cluster),
    pointRadius: marker(cluster) === "circle" ? radius : radius * 1.3,
    backgroundColor: colour,
    borderColor: colour,
    borderWidth: cluster < 0 ? 1 : 0,
    clip: false,
  };
}
