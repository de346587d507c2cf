// A cluster's colour and marker. Colours repeat after ten, and then markers tell them apart.

import { h } from "./dom.js";

// Above this, colours no longer help to find a cluster.
export const MANY_CLUSTERS = 30;
const COLOURS = 10;
const MARKERS = ["circle", "triangle", "rect", "rectRot"];

export const colourVariable = (cluster) => (cluster < 0 ? "--noise" : `--cluster-${cluster % COLOURS}`);

export const marker = (cluster) =>
  cluster < 0 ? "crossRot" : MARKERS[Math.floor(cluster / COLOURS) % MARKERS.length];

export const swatch = (cluster) =>
  h(`span.swatch.${marker(cluster)}`, { style: { "--colour": `var(${colourVariable(cluster)})` } });
