// Writes each cluster's number on the map, so that colour is never the only cue.

import { themeColour } from "../shared/chart.js";
import { MANY_CLUSTERS } from "../shared/palette.js";

const CANDIDATES = 80;

/** A member in the thick of the cluster. A centre could lie between its pieces. The points are in random order. */
export function heartOf(points) {
  const some = points.slice(0, CANDIDATES);
  const distances = ({ x, y }) => some.map((other) => Math.hypot(other.x - x, other.y - y));
  const reaches = some.map((point) => distances(point).sort((a, b) => a - b)[Math.floor(some.length * 0.45)]);
  return some[reaches.indexOf(Math.min(...reaches))];
}

/** A number that would cover an earlier one is left out. */
export function drawNumbers({ ctx, scales, width }, groups, chosen) {
  // Among many small clusters, a number stands above its own and not over it.
  const crowded = groups.length > MANY_CLUSTERS || width < 500;
  const [size, drawn] = [crowded ? 11 : 13, []];
  ctx.save();
  Object.assign(ctx, { textAlign: "center", textBaseline: "middle" });
  ctx.font = `600 ${size}px ${Chart.defaults.font.family}`;
  const [ink, paper] = [themeColour("--text"), themeColour("--surface")];
  for (const { cluster, heart } of groups) {
    const x = scales.x.getPixelForValue(heart.x);
    const y = scales.y.getPixelForValue(heart.y) - (crowded ? size + 1 : 0);
    const covers = drawn.some(
      (other) => Math.abs(other.x - x) < 1.5 * size && Math.abs(other.y - y) < 1.2 * size,
    );
    if (cluster < 0 || covers || (chosen !== null && chosen !== cluster)) continue;
    drawn.push({ x, y });
    ctx.fillStyle = `${paper}dd`;
    ctx.beginPath();
    ctx.arc(x, y, crowded ? 7 : 11, 0, 2 * Math.PI);
    ctx.fill();
    ctx.fillStyle = ink;
    ctx.fillText(cluster, x, y + 1);
  }
  ctx.restore();
}
