// The pieces that pages are made of.

import { h } from "./dom.js";

export const note = (...text) => h("p.note", {}, text);
export const empty = (...text) => h("p.empty", {}, text);

export const card = (title, ...content) => h("section.card", {}, h("h2", {}, title), content);
export const folded = (title, ...content) => h("details", {}, h("summary", {}, title), content);

export function warningList(messages) {
  const items = messages.map((text) => h("li", {}, text));
  return items.length > 0 && h("section.notice.warning", {}, h("h2", {}, "Warnings"), h("ul", {}, items));
}

/** `entries` are [term, value] pairs; false ones are left out. */
function termList(style, entries) {
  const pair = ([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value));
  return h(`dl.${style}`, {}, entries.filter(Boolean).map(pair));
}

export const figures = (...entries) => termList("figures", entries);
export const facts = (...entries) => termList("facts", entries);

/** A column is {title, cell(row), numeric}; false ones are left out. It scrolls, also by keyboard. */
export function table(label, allColumns, rows) {
  const columns = allColumns.filter(Boolean);
  const style = (column) => (column.numeric ? ".numeric" : "");
  const titles = columns.map((column) => h(`th${style(column)}`, { scope: "col" }, column.title));
  const cells = (row) => columns.map((column) => h(`td${style(column)}`, {}, column.cell(row)));
  const lines = rows.map((row) => h("tr", {}, cells(row)));
  return h(
    "div.scroll",
    { tabIndex: 0, role: "region", ariaLabel: label },
    h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, lines)),
  );
}

/** A bar that fills `share` of its track, and the text that says the same. */
export function meter(share, text) {
  const track = h("span.track", { style: { "--share": Math.max(0, share ?? 0) } });
  return h("span.meter", {}, track, h("span", {}, text));
}
