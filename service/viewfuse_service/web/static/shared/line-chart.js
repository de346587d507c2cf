// One measure against a count, such as iterations or clusters.

import { chartBox, themeColour } from "./chart.js";
import { capitalised, number } from "./format.js";

const MOST_DOTS = 50;

/** `marked` is the x to single out. */
export function lineChart({ xs, ys, xTitle, yTitle, marked }) {
  const description = `${yTitle} by ${xTitle}, ${ys.length} points from ${number(ys[0])} to ${number(ys.at(-1))}`;
  const axis = (text, more) => ({ title: { display: true, text: capitalised(text) }, ...more });
  const titles = { title: ([item]) => `${capitalised(xTitle)}: ${item.parsed.x}` };
  return chartBox(description, () => ({
    type: "line",
    data: {
      datasets: [
        {
          data: xs.map((x, i) => ({ x, y: ys[i] })),
          borderColor: themeColour("--accent"),
          borderWidth: 2,
          backgroundColor: xs.map((x) => themeColour(x === marked ? "--cluster-1" : "--accent")),
          pointRadius: xs.map((x) => (x === marked ? 7 : xs.length <= MOST_DOTS ? 2 : 0)),
          clip: false,
        },
      ],
    },
    options: {
      interaction: { mode: "index", intersect: false },
      plugins: { tooltip: { displayColors: false, callbacks: titles } },
      scales: {
        x: axis(xTitle, {
          type: "linear",
          bounds: "data",
          ticks: { precision: 0 },
          grid: { display: false },
        }),
        y: axis(yTitle, { ticks: { maxTicksLimit: 6 } }),
      },
    },
  }));
}
