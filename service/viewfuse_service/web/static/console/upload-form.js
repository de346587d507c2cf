// Chooses files and says what they mean. It is made once, so that a reading can be corrected and sent again.

import { fill, h } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { folded } from "../shared/widgets.js";
import { postForm } from "./api.js";
import { form, go } from "./controls.js";
import { commaList, field, fieldGrid, parsedJson } from "./fields.js";

const files = new Map();
const list = h("ul.files");
const picker = h("input.unseen", { type: "file", multiple: true, onchange: () => add(picker.files) });
const name = h("input", { maxLength: 200 });
const idColumn = h("input", { placeholder: "found for you" });
const referenceColumn = h("input");
const describeColumns = h("input");
const further = h("textarea", {
  rows: 3,
  spellcheck: false,
  placeholder: '{"views": {"links": {"kind": "graph"}}}',
});
let lastDatasetId = null;

const zone = h(
  "label.drop",
  {
    ondragover(event) {
      event.preventDefault();
      zone.classList.add("over");
    },
    ondragleave: () => zone.classList.remove("over"),
    ondrop(event) {
      event.preventDefault();
      zone.classList.remove("over");
      add(event.dataTransfer.files);
    },
  },
  picker,
  h("b", {}, "Drop files here, or choose them"),
  h(
    "small",
    {},
    "A file a view: CSV, Excel, Parquet, JSON, NumPy, MATLAB, HDF5, edge lists, or a zip of them",
  ),
);

const options = folded(
  "Options",
  fieldGrid(
    field("Dataset name", name),
    field("Id column", idColumn, "Views are joined by it."),
    field("Reference column", referenceColumn, "Known labels, only for scoring. A name, or -1 for the last."),
    field("Describe-only columns", describeColumns, "Profiled but never fitted. Names, with commas."),
  ),
  field("Further options", further, "Any upload options, as JSON."),
);

export const uploadForm = form("Upload", upload, zone, list, options);

/** Whether the form still holds the files of this dataset. */
export const holdsFilesOf = (datasetId) => datasetId === lastDatasetId;

export function reopenUpload() {
  options.open = true;
  lastDatasetId = null;
  go("");
}

/** Empties the form if its files have been sent, so that they do not join the next upload unnoticed. */
export function forgetSentFiles() {
  if (!lastDatasetId) return;
  lastDatasetId = null;
  files.clear();
  uploadForm.reset();
  showFiles();
}

function add(chosen) {
  for (const file of chosen) files.set(file.name, file);
  picker.value = "";
  showFiles();
}

function showFiles() {
  const row = (file) => {
    function onclick() {
      files.delete(file.name);
      showFiles();
      picker.focus();
    }
    const discard = h("button", { type: "button", ariaLabel: `Remove ${file.name}`, onclick }, "Remove");
    return h("li", {}, h("span", {}, file.name), h("small", {}, bytes(file.size)), discard);
  };
  fill(list, [...files.values()].map(row));
}

async function upload() {
  if (!files.size) throw new Error("Choose at least one file.");
  const body = new FormData();
  body.append("options", JSON.stringify(uploadOptions()));
  for (const file of files.values()) body.append("files", file);
  lastDatasetId = (await postForm("datasets", body)).id;
  go(`datasets/${lastDatasetId}`);
}

function uploadOptions() {
  // A column may be named by digits, so only a negative number is taken as a position.
  const column = (text) => (/^-\d+$/.test(text) ? Number(text) : text || undefined);
  const [first, ...others] = files.keys();
  return {
    name: name.value || first.slice(0, 150) + (others.length ? ` and ${others.length} more` : ""),
    id_column: column(idColumn.value.trim()),
    reference_column: column(referenceColumn.value.trim()),
    describe_columns: commaList(describeColumns.value).map(column),
    ...(further.value.trim() && parsedJson(further.value, "Further options")),
  };
}
