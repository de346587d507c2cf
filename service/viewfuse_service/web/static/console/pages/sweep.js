// A sweep: its progress, and then its leaderboard.

import { fill, h } from "../../shared/dom.js";
import { counted, score, seconds, settings, whole } from "../../shared/format.js";
import { card, empty, figures, meter, note, table } from "../../shared/widgets.js";
import { get, pause, post } from "../api.js";
import {
  busy,
  button,
  deleteButton,
  downloadButton,
  failure,
  heading,
  link,
  status,
  underWay,
} from "../controls.js";

const POLL_MS = 500;

export async function sweepPage({ id, show, signal }) {
  let sweep = await get(`sweeps/${id}`, signal);
  if (underWay(sweep)) sweep = await watch(sweep, show, signal);
  const discard = deleteButton("sweeps", id, "Delete this sweep and all of its jobs?");
  if (sweep.status !== "succeeded") {
    const cause = sweep.error
      ? failure(sweep.error.detail)
      : empty("It was cancelled, so it has no leaderboard.");
    return show(titleOf(sweep, discard), cause);
  }
  const { items } = await get(`sweeps/${id}/table`, signal);
  show(
    titleOf(
      sweep,
      discard,
      downloadButton("Download table", `sweeps/${id}/table?format=csv`, `table-${id}.csv`),
      downloadButton(
        "Download consensus labels",
        `sweeps/${id}/labels?format=csv`,
        `labels-${id}.csv`,
        "primary",
      ),
    ),
    figures(
      ["Best method", link(`jobs/${sweep.best_job_id}`, items[0].method)],
      ["Candidates", whole(sweep.n_candidates)],
      ["Without a result", whole(sweep.n_failed)],
      [
        `Consensus of the best ${sweep.consensus.job_ids.length}`,
        counted(sweep.consensus.n_clusters, "cluster"),
      ],
    ),
    h("section.card.unbounded", {}, h("h2", {}, "Leaderboard"), leaderboard(items)),
  );
}

const titleOf = (sweep, ...buttons) =>
  heading(
    [
      "Sweep · ",
      link(`datasets/${sweep.dataset_id}`, "its dataset"),
      !underWay(sweep) && status(sweep.status),
    ],
    sweep.name || sweep.id,
    buttons,
  );

/** Gives the sweep once it has ended. */
async function watch(sweep, show, signal) {
  const stage = h("div");
  const cancel = button("Cancel", () => post(`sweeps/${sweep.id}/cancel`));
  show(titleOf(sweep, cancel), card("Running the candidates", stage));
  while (underWay(sweep)) {
    const { n_finished: done, n_candidates: all } = sweep;
    fill(stage, done < all ? busy(`${done} of ${all} have ended`, done / all) : busy("Ranking them"));
    await pause(POLL_MS);
    sweep = await get(`sweeps/${sweep.id}`, signal);
  }
  return sweep;
}

function leaderboard(rows) {
  const withSpread = (mean, spread) => [score(mean), spread != null && h("small", {}, ` ± ${score(spread)}`)];
  const method = (row) => [
    row.job_id ? link(`jobs/${row.job_id}`, row.method) : row.method,
    h("small.line", {}, settings(row.params)),
    row.error && h("small.line", {}, `${counted(row.n_failed, "run")} without a result: ${row.error}`),
  ];
  const columns = [
    { title: "Rank", numeric: true, cell: (row) => whole(row.rank) },
    { title: "Method", cell: method },
    { title: "Clusters", numeric: true, cell: (row) => whole(row.n_clusters) },
    {
      title: "Score",
      cell: (row) => row.score != null && meter(row.score / rows[0].score, score(row.score)),
    },
    "nmi_mean" in rows[0] && {
      title: "NMI",
      numeric: true,
      cell: (row) => withSpread(row.nmi_mean, row.nmi_std),
    },
    { title: "Runs", numeric: true, cell: (row) => whole(row.n_runs) },
    { title: "Time", numeric: true, cell: (row) => seconds(row.seconds_mean) },
  ];
  return [
    note(
      "Ranked by the label-free score of each setting's best seed. Reference labels play no part in the order.",
    ),
    table("Leaderboard", columns, rows),
  ];
}
