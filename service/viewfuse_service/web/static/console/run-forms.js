// The forms that start a job or a sweep on a dataset.

import { fill, h } from "../shared/dom.js";
import { capitalised, counted } from "../shared/format.js";
import { folded, note } from "../shared/widgets.js";
import { post } from "./api.js";
import { form, go } from "./controls.js";
import * as fields from "./fields.js";
import { schemaFields } from "./schema-fields.js";

const { field, fieldGrid } = fields;

export function jobForm(dataset, methods) {
  const groups = byFamily(methods).map(([label, members]) =>
    h(
      "optgroup",
      { label },
      members.map(({ id }) => h("option", {}, id)),
    ),
  );
  const method = h("select", { onchange: showMethod }, groups);
  const clusters = h("input", { type: "number", min: 2 });
  const seed = h("input", { type: "number", min: 0, placeholder: 0 });
  const common = commonFields(dataset);
  const about = h("div.stack");
  let params;

  function showMethod() {
    const { summary, reference, capabilities, params_schema } = methods.find(({ id }) => id === method.value);
    clusters.disabled = capabilities.n_clusters === "finds";
    clusters.placeholder = clusters.disabled ? "found by the method" : "chosen for you";
    params = schemaFields(params_schema);
    const folder = params.count > 0 && folded(counted(params.count, "parameter"), params.element);
    fill(about, note(fields.withCode(summary), " ", h("cite", {}, reference)), folder);
  }

  async function submit() {
    const spec = { method: method.value, n_clusters: fields.numberIn(clusters), seed: fields.numberIn(seed) };
    go(`jobs/${(await post("jobs", { ...common.read(method.value), ...spec, params: params.read() })).id}`);
  }

  showMethod();
  const first = [field("Method", method), field("Number of clusters", clusters), field("Seed", seed)];
  return form("Cluster", submit, fieldGrid(first, common.name), about, common.views);
}

export function sweepForm(dataset, methods) {
  const families = byFamily(methods).map(([family, members]) =>
    choiceGroup(
      family,
      members.map(({ id }) => fields.checkbox(id, id === "auto")),
    ),
  );
  const chosen = h("div.stack", {}, families);
  const clusters = fields.wholeNumbersInput({ placeholder: "chosen for you" });
  const seeds = fields.wholeNumbersInput({ placeholder: 0 });
  const common = commonFields(dataset);

  async function submit() {
    const grid = { n_clusters: fields.wholeNumbers(clusters), seeds: fields.wholeNumbers(seeds) };
    const methods = atLeastOne(chosen, "method");
    go(`sweeps/${(await post("sweeps", { ...common.read("Sweep"), ...grid, methods })).id}`);
  }

  const first = [
    field("Numbers of clusters", clusters, "Such as 4, 5, 6."),
    field("Seeds", seeds, "Such as 0, 1."),
  ];
  return form("Run the sweep", submit, fieldGrid(first, common.name), chosen, common.views);
}

function commonFields({ id, name: datasetName, views }) {
  const name = h("input", { maxLength: 200, placeholder: "after the dataset" });
  const used = choiceGroup(
    "Views to use",
    views.map((view) => fields.checkbox(view.name, true)),
  );
  /** Scripts find their model by name, so a default name must not be just the dataset's. */
  function read(what) {
    const names = atLeastOne(used, "view");
    return {
      dataset_id: id,
      name: name.value || `${what} on ${[...(datasetName ?? id)].slice(0, 150).join("")}`,
      views: names.length < views.length ? names : undefined,
    };
  }
  return { name: field("Name", name), views: views.length > 1 && used, read };
}

function atLeastOne(group, noun) {
  const values = fields.checkedValues(group);
  if (!values.length) throw new Error(`Choose at least one ${noun}.`);
  return values;
}

const choiceGroup = (title, boxes) => h("fieldset", {}, h("legend", {}, title), boxes);

const byFamily = (methods) =>
  [...new Set(methods.map(({ family }) => family))].map((family) => [
    capitalised(family),
    methods.filter((method) => method.family === family),
  ]);
