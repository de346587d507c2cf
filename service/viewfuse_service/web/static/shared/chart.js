// An element that holds a Chart.js chart for as long as it is on the page, in the current theme.

import { h } from "./dom.js";

const darkTheme = matchMedia("(prefers-color-scheme: dark)");

export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

class ChartBox extends HTMLElement {
  #redraw = () => {
    this.chart?.destroy();
    Chart.defaults.set({ animation: false, maintainAspectRatio: false, locale: "en" });
    Chart.defaults.color = themeColour("--muted");
    Chart.defaults.borderColor = themeColour("--line");
    Chart.defaults.font.family = getComputedStyle(this).fontFamily;
    Chart.defaults.plugins.legend.display = false;
    this.chart = new Chart(this.firstChild, this.configure());
  };

  connectedCallback() {
    this.#redraw();
    darkTheme.addEventListener("change", this.#redraw);
  }

  disconnectedCallback() {
    darkTheme.removeEventListener("change", this.#redraw);
    this.chart.destroy();
    this.chart = null;
  }
}
customElements.define("chart-box", ChartBox);

/** `configure` gives the Chart.js configuration. `description` stands in for the picture. */
export const chartBox = (description, configure) =>
  h("chart-box", { configure }, h("canvas", { role: "img", ariaLabel: description }));
