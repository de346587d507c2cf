// All datasets, jobs or sweeps.

import { h } from "../../shared/dom.js";
import { capitalised } from "../../shared/format.js";
import { button, go, heading } from "../controls.js";
import { listing } from "../listings.js";

export async function listPage({ collection, show, signal }) {
  const items = await listing(collection, { limit: 25 }, signal);
  show(
    heading(
      "Earlier work",
      capitalised(collection),
      button("Upload data", () => go("")),
    ),
    h("section.card.unbounded", {}, items),
  );
}
