// A sweep: its progress, and then its leaderboard.

import { fill, h } from "../../shared/dom.js";
import { counted, score, seconds, settings, whole } from "../../shared/format.js";
import { figures, meter, note, table } from "../../shared/widgets.js";
import { get, pause } from "../api.js";
import { busy, downloadButton, link, underWay } from "../controls.js";
import { runPage } from "./run.js";

const POLL_MS = 500;

export const sweepPage = runPage({ kind: "sweep", deletes: "all of its jobs", watch, results });

async function results({ id, best_job_id, n_candidates, n_failed, consensus }, signal) {
  const { items } = await get(`sweeps/${id}/table`, signal);
  const summary = figures(
    ["Best method", link(`jobs/${best_job_id}`, items[0].method)],
    ["Candidates", whole(n_candidates)],
    ["Without a result", whole(n_failed)],
    [`Consensus of the best ${consensus.job_ids.length}`, counted(consensus.n_clusters, "cluster")],
  );
  return {
    buttons: [
      downloadButton("Download table", `sweeps/${id}/table?format=csv`, `table-${id}.csv`),
      downloadButton(
        "Download consensus labels",
        `sweeps/${id}/labels?format=csv`,
        `labels-${id}.csv`,
        "primary",
      ),
    ],
    content: [summary, h("section.card.unbounded", {}, h("h2", {}, "Leaderboard"), leaderboard(items))],
  };
}

async function watch(sweep, box, signal) {
  while (underWay(sweep)) {
    const { n_finished: done, n_candidates: all } = sweep;
    fill(
      box,
      done < all ? busy(`${done} of ${all} candidates have ended`, done / all) : busy("Ranking them"),
    );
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
