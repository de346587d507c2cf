// Shows the page that the address names: #/, #/COLLECTION or #/COLLECTION/ID.

import { fill } from "../shared/dom.js";
import { actions, busy, button, failure, heading } from "./controls.js";
import { datasetPage } from "./pages/dataset.js";
import { homePage } from "./pages/home.js";
import { jobPage } from "./pages/job.js";
import { listPage } from "./pages/list.js";
import { sweepPage } from "./pages/sweep.js";

const ITEM_PAGES = { datasets: datasetPage, jobs: jobPage, sweeps: sweepPage };
const ADDRESS = /^(?:#\/?(?:(datasets|jobs|sweeps)(?:\/(\w+))?)?)?$/;
const main = document.querySelector("main");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const show = (...content) => signal.aborted || fill(main, content);
  const [known, collection = "", id] = ADDRESS.exec(location.hash) ?? [];
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${collection}` ? "page" : null;
  }
  show(busy("Loading"));
  try {
    if (known === undefined) throw new Error("There is no page at this address.");
    const page = id ? ITEM_PAGES[collection] : collection ? listPage : homePage;
    await page({ collection, id, show, signal });
  } catch (error) {
    if (signal.aborted) return;
    show(
      heading("Error", "This page cannot be shown"),
      failure(error.message),
      actions(button("Try again", route)),
    );
  }
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  route();
});
// A file dropped beside the drop zone would otherwise replace the console.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
route();
