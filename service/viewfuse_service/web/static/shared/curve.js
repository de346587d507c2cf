// The convergence curve, of a running job or a finished one.

import { counted, number } from "./format.js";
import { lineChart } from "./line-chart.js";
import { empty, folded, note } from "./widgets.js";

export const byIteration = (name, ys) =>
  lineChart({ xs: ys.map((_, i) => i + 1), ys, xTitle: "iteration", yTitle: name });

export function finishedCurve({ name, values, direction, monotone, converged, series }) {
  if (!name) return empty("This job has no objective to follow, so there is no curve.");
  if (!values.length) return empty("The method recorded no iterations.");
  if (values.length === 1) return empty(`It took a single step. Its ${name} is ${number(values[0])}.`);
  const steps = counted(values.length, "iteration");
  const ending = converged
    ? `It settled after ${steps}.`
    : `It stopped after ${steps}, before it had settled.`;
  const others = Object.entries(series).map(([title, ys]) => byIteration(title, ys));
  return [
    note(
      `${ending} ${direction === "decreasing" ? "Lower" : "Higher"} is better${monotone ? "" : ", but a step may go either way"}.`,
    ),
    byIteration(name, values),
    others.length > 0 && folded(`${counted(others.length, "further curve")}`, others),
  ];
}
