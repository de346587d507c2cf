// Labelled inputs, and the reading of what was typed into them.

import { h } from "../shared/dom.js";

let nFields = 0;

export function field(title, input, help) {
  input.id = `field-${++nFields}`;
  input.setAttribute("aria-describedby", `${input.id}-help`);
  const hint = h("small", { id: `${input.id}-help` }, withCode(help ?? ""));
  return h("div.field", {}, h("label", { htmlFor: input.id }, title), input, hint);
}

export const fieldGrid = (...fields) => h("div.fields", {}, fields);

export const checkbox = (value, checked) =>
  h("label.check", {}, h("input", { type: "checkbox", value, checked }), value);

export const checkedValues = (group) => [...group.querySelectorAll(":checked")].map((box) => box.value);

/** The service's descriptions put names between backticks. */
export const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

export const commaList = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

export const wholeNumbersInput = (properties) =>
  h("input", {
    pattern: String.raw`\s*\d+\s*(,\s*\d+\s*)*`,
    title: "Whole numbers, with commas",
    ...properties,
  });

export const wholeNumbers = (input) => (input.value ? commaList(input.value).map(Number) : undefined);
export const numberIn = (input) => (input.value === "" || input.disabled ? undefined : input.valueAsNumber);

export function parsedJson(text, title) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${title} is not valid JSON: ${error.message}`);
  }
}
