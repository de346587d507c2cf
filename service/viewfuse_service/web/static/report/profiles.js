// What sets each cluster apart.

import { h } from "../shared/dom.js";
import { clusterName, counted, number, percent, whole } from "../shared/format.js";
import { swatch } from "../shared/palette.js";
import { folded, note } from "../shared/widgets.js";

const OPEN_PROFILES = 12;

export function clusterProfiles(profiles, nClusters, nSamples) {
  const grid = (some) =>
    h(
      "div.profiles",
      {},
      some.map((profile) => profileOf(profile, nSamples)),
    );
  const rest = profiles.slice(OPEN_PROFILES);
  return [
    note(
      "The columns that differ most between a cluster (first value) and all others (second). ",
      "Numbers and dates are medians; ▲ is higher or commoner, ▼ lower or rarer. ",
      profiles.length < nClusters && `These are the ${whole(profiles.length)} largest clusters.`,
    ),
    grid(profiles.slice(0, OPEN_PROFILES)),
    rest.length > 0 && folded(counted(rest.length, "more cluster"), grid(rest)),
  ];
}

function profileOf({ cluster, size, typical, traits, links, support }, nSamples) {
  const severalViews = Object.keys(support).length > 1;
  const lines = [
    ...traits.map((trait) => traitLine(trait, severalViews)),
    ...Object.entries(links).map(linksLine),
  ];
  const extent = h("small", {}, `${counted(size, "sample")} · ${percent(size / nSamples)}`);
  return h(
    "article",
    {},
    h("h3", {}, swatch(cluster), clusterName(cluster), extent),
    lines.length ? h("ul", {}, lines) : note("No column differs from the other clusters beyond chance."),
    typical.length > 0 && note(`Typical ids: ${typical.join(", ")}`),
  );
}

function traitLine({ view, trait }, severalViews) {
  const [own, others] = compared(trait);
  const name = /^\d+$/.test(trait.name) ? `column ${trait.name}` : trait.name;
  const origin = view === null ? "not fitted" : severalViews && view;
  const rising = trait.effect > 0;
  return h(
    "li",
    {},
    h("span.arrow", { role: "img", ariaLabel: rising ? "higher" : "lower" }, rising ? "▲" : "▼"),
    h("span", {}, name, trait.level != null && `: ${trait.level}`, " ", h("small", {}, origin)),
    h("span.values", {}, h("b", {}, own), h("small", {}, ` vs ${others}`)),
  );
}

function compared(trait) {
  if (trait.type === "date") return [trait.median, trait.others_median];
  if (trait.type !== "number") return [percent(trait.share), percent(trait.others_share)];
  const medians = [number(trait.median), number(trait.others_median)];
  return medians[0] === medians[1] ? [`mean ${number(trait.mean)}`, number(trait.others_mean)] : medians;
}

function linksLine([view, { internal_share, mean_degree, hubs }]) {
  const text = `${percent(internal_share)} of link weight stays inside; ${number(mean_degree)} links a member. `;
  const central = hubs.length > 0 && `Hubs: ${hubs.join(", ")} `;
  return h("li.links", {}, text, central, h("small", {}, view));
}
