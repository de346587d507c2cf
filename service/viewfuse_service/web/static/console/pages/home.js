// Where work starts: upload files, or run the example.

import { h } from "../../shared/dom.js";
import { card, note } from "../../shared/widgets.js";
import { getWhenEnded, post } from "../api.js";
import { actions, button, go, heading, underWay } from "../controls.js";
import { listing } from "../listings.js";
import { forgetSentFiles, uploadForm } from "../upload-form.js";

const DIGITS = 10;

export async function homePage({ show, signal }) {
  const recent = await listing("jobs", { limit: 5 }, signal);
  forgetSentFiles();
  const example = card(
    "Or try the example",
    note("1,797 handwritten digits in three views: their pixels, their ink profiles and their edges."),
    actions(button("Run the example", runExample)),
    h("small", {}, "Data: E. Alpaydin and C. Kaynak, UCI Machine Learning Repository."),
  );
  show(
    heading("Multi-view clustering", "Find the groups in your data"),
    h("div.start", {}, card("Upload your views", uploadForm), example),
    card("Recent jobs", recent),
  );
}

async function runExample() {
  let dataset = await post("datasets/example");
  while (underWay(dataset)) dataset = await getWhenEnded(`datasets/${dataset.id}`);
  go(
    `jobs/${(await post("jobs", { dataset_id: dataset.id, name: `Example: ${dataset.name}`, n_clusters: DIGITS })).id}`,
  );
}
