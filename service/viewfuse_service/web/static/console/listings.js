// Tables of earlier work, newest first.

import { fill, h } from "../shared/dom.js";
import { bytes, moment, whole } from "../shared/format.js";
import { empty, table } from "../shared/widgets.js";
import { get } from "./api.js";
import { actions, button, link, status } from "./controls.js";

const askedClusters = ({ n_clusters: k }) => (k?.max ? `${k.min} to ${k.max}` : k ? whole(k) : "chosen");

const COLUMNS = {
  datasets: [
    { title: "Samples", numeric: true, cell: (dataset) => whole(dataset.n_samples) },
    { title: "Views", numeric: true, cell: (dataset) => whole(dataset.views.length) },
    { title: "Stored", numeric: true, cell: (dataset) => bytes(dataset.stored_bytes) },
  ],
  jobs: [
    { title: "Method", cell: (job) => job.method + (job.model_job_id ? " (predict)" : "") },
    { title: "Clusters", numeric: true, cell: askedClusters },
  ],
  sweeps: [{ title: "Candidates", numeric: true, cell: (sweep) => whole(sweep.n_candidates) }],
};

export async function listing(collection, query, signal) {
  const columns = [
    { title: "Name", cell: ({ id, name }) => link(`${collection}/${id}`, name || id) },
    { title: "Status", cell: (item) => status(item.status) },
    ...COLUMNS[collection],
    { title: "Created", numeric: true, cell: (item) => moment(item.created_at) },
  ];
  const [box, items] = [h("div.stack"), []];

  async function showMore(from) {
    const page = await get(`${collection}?${new URLSearchParams({ ...query, ...from })}`, signal);
    items.push(...page.items);
    const more =
      page.next_cursor && actions(button("Show more", () => showMore({ cursor: page.next_cursor })));
    fill(box, items.length ? table(collection, columns, items) : empty(`No ${collection} yet.`), more);
  }

  await showMore({});
  return box;
}
