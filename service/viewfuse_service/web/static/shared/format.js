// Numbers and times as people read them.

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const numberFormat = (options) => orDash(new Intl.NumberFormat("en", options).format);

export const whole = numberFormat({ maximumFractionDigits: 0 });
export const score = numberFormat({
  minimumFractionDigits: 3,
  maximumFractionDigits: 3,
  signDisplay: "negative",
});
const rounded = numberFormat({ maximumSignificantDigits: 3 });
const scientific = numberFormat({ maximumSignificantDigits: 3, notation: "scientific" });

export const number = orDash((value) => {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return scientific(value).toLowerCase();
  return size >= 1000 ? whole(value) : rounded(value);
});

/** Never 0% or 100% unless it is exactly that. */
export const percent = orDash((share) => {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${+(100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0)}%`;
});

export const seconds = orDash((value) =>
  value < 120 ? `${value.toFixed(value < 10 ? 2 : 0)} s` : `${number(value / 60)} min`,
);

export const moment = orDash((iso) =>
  new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }),
);

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${number(size / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}`;
}

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const clusterName = (cluster) => (cluster < 0 ? "No cluster" : `Cluster ${cluster}`);

export const settings = (values) =>
  Object.entries(values)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}`)
    .join(", ");
