// The 2-D map, with each cluster's number on it and a button that singles the cluster out.

import { chartBox, themeColour } from "../shared/chart.js";
import { h } from "../shared/dom.js";
import { clusterName, percent, whole } from "../shared/format.js";
import { colourVariable, marker, swatch } from "../shared/palette.js";
import { note } from "../shared/widgets.js";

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
      layout: { padding: 14 },
      parsing: false,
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
  return [
    mapCaption(map, nSamples),
    box,
    h("div.legend", { role: "group", ariaLabel: "Single out" }, buttons),
  ];
}

function mapCaption({ x, source, separation }, nSamples) {
  return note(
    x.length < nSamples ? `${whole(x.length)} of the ${whole(nSamples)} samples` : "Every sample",
    `, placed near its neighbours in ${MAP_SOURCES[source]}. `,
    "The size of a gap means little. ",
    separation != null && `${percent(separation)} of a point's nearest on this map are in its own cluster.`,
  );
}

function groupedPoints({ x, y, labels }) {
  const members = new Map([...new Set(labels)].sort((a, b) => a - b).map((cluster) => [cluster, []]));
  labels.forEach((cluster, i) => members.get(cluster).push({ x: x[i], y: y[i] }));
  return [...members].map(([cluster, points]) => ({ cluster, points, middle: middlePoint(points) }));
}

/** A member, so that the number of a cluster in several pieces still lies on one of them. */
function middlePoint(points) {
  const median = (axis) => points.map((point) => point[axis]).sort((a, b) => a - b)[points.length >> 1];
  const [x, y] = [median("x"), median("y")];
  const offset = (point) => Math.hypot(point.x - x, point.y - y);
  return points.reduce((best, point) => (offset(point) < offset(best) ? point : best));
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

/** A number that would cover an earlier one is left out. */
function drawNumbers({ ctx, scales }, groups, chosen) {
  const [size, drawn] = [groups.length > 30 ? 11 : 15, []];
  ctx.save();
  Object.assign(ctx, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4 });
  ctx.font = `700 ${size}px ${Chart.defaults.font.family}`;
  [ctx.fillStyle, ctx.strokeStyle] = [themeColour("--text"), themeColour("--surface")];
  for (const { cluster, middle } of groups) {
    // Among many small clusters, a number stands above its own and not over it.
    const lift = groups.length > 30 ? size : 0;
    const [x, y] = [scales.x.getPixelForValue(middle.x), scales.y.getPixelForValue(middle.y) - lift];
    const covers = drawn.some((other) => Math.abs(other.x - x) < 1.4 * size && Math.abs(other.y - y) < size);
    if (cluster < 0 || covers || (chosen !== null && chosen !== cluster)) continue;
    drawn.push({ x, y });
    ctx.strokeText(cluster, x, y);
    ctx.fillText(cluster, x, y);
  }
  ctx.restore();
}
