// How a dataset's files were read, and the forms that cluster it.

import { h } from "../../shared/dom.js";
import { bytes, counted, percent, whole } from "../../shared/format.js";
import { card, figures, folded, note, table, warningList } from "../../shared/widgets.js";
import { get, getWhenEnded } from "../api.js";
import { busy, button, deleteButton, failure, heading, switcher, underWay } from "../controls.js";
import { listing } from "../listings.js";
import { jobForm, sweepForm } from "../run-forms.js";
import { holdsFilesOf, reopenUpload } from "../upload-form.js";

const VIEW_COLUMNS = [
  { title: "View", cell: (view) => [h("b", {}, view.name), h("small.line", {}, view.file)] },
  {
    title: "Kind",
    cell: (view) => (view.kind === "features" && view.sparse ? "sparse features" : view.kind),
  },
  { title: "Columns", numeric: true, cell: (view) => (view.kind === "graph" ? "–" : whole(view.n_features)) },
  { title: "Samples", numeric: true, cell: (view) => `${whole(view.n_present)} (${percent(view.coverage)})` },
  { title: "Id column", cell: (view) => view.id_column ?? "none" },
  { title: "Read as", cell: (view) => h("small", {}, view.read_as.join("; ")) },
];
const COLUMN_COLUMNS = [
  { title: "Column", cell: (column) => column.name },
  { title: "Type", cell: (column) => column.type },
  { title: "Levels", numeric: true, cell: (column) => whole(column.n_levels) },
  { title: "Missing", numeric: true, cell: (column) => whole(column.n_missing) },
];
const DROPPED_COLUMNS = [
  { title: "Left out", cell: ({ column }) => column ?? "all of it" },
  { title: "From", cell: ({ file }) => file },
  { title: "Why", cell: ({ reason }) => reason },
];

export async function datasetPage({ id, show, signal }) {
  let dataset = await get(`datasets/${id}`, signal);
  while (underWay(dataset)) {
    show(titleOf(dataset), busy("Reading the files"));
    dataset = await getWhenEnded(`datasets/${id}`, signal);
  }
  if (dataset.status !== "ready")
    return show(titleOf(dataset), failure(dataset.error?.detail ?? "It failed."));

  const [{ items: methods }, jobs] = await Promise.all([
    get("methods", signal),
    listing("jobs", { dataset_id: id, limit: 10 }, signal),
  ]);
  const forms = [
    ["One method", jobForm(dataset, methods)],
    ["Compare several", sweepForm(dataset, methods)],
  ];
  show(
    titleOf(dataset),
    figures(
      ["Samples", whole(dataset.n_samples)],
      ["Views", whole(dataset.views.length)],
      ["Reference classes", whole(dataset.n_reference_classes)],
      ["Stored", bytes(dataset.stored_bytes)],
    ),
    warningList(dataset.warnings),
    card("How the files were read", reading(dataset)),
    card("Cluster it", switcher("What to run", forms)),
    card("Jobs on this dataset", jobs),
  );
}

const titleOf = ({ id, name }) =>
  heading(
    "Dataset",
    name || id,
    holdsFilesOf(id) && button("Read differently", reopenUpload),
    deleteButton("datasets", id, "Delete this dataset? Finished jobs keep their results."),
  );

function reading({ views, dropped, described_columns: described }) {
  const columnsOf = ({ name, columns, n_features }) => {
    const title = `${name}: ${columns.length < n_features ? "the first " : ""}${counted(columns.length, "column")}`;
    return folded(title, table(title, COLUMN_COLUMNS, columns));
  };
  return [
    table("Views", VIEW_COLUMNS, views),
    dropped.length > 0 && table("Left out", DROPPED_COLUMNS, dropped),
    described.length > 0 &&
      note(`Profiled but never fitted: ${described.map(({ name }) => name).join(", ")}.`),
    h("div.folders", {}, views.filter(({ columns }) => columns.length).map(columnsOf)),
  ];
}
