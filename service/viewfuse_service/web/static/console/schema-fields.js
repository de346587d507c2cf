// A method's parameters as fields, made from its JSON schema.

import { h } from "../shared/dom.js";
import { field, fieldGrid, numberIn, parsedJson } from "./fields.js";

/** Gives the fields' element, and `read` for the values given. An empty field keeps its default. */
export function schemaFields(schema) {
  const controls = Object.entries(schema.properties ?? {})
    .filter(([, property]) => property.type !== "null")
    .map(([name, property]) => ({ name, property, ...control(name, property) }));
  return {
    count: controls.length,
    element: fieldGrid(controls.map(({ name, property, input }) => field(name, input, property.description))),
    read: () => Object.fromEntries(controls.map(({ name, read }) => [name, read()])),
  };
}

function control(name, property) {
  const kinds = (property.anyOf ?? [property]).filter(({ type }) => type !== "null");
  const kind = kinds.length === 1 ? kinds[0] : {};
  const fallback = property.default ?? "automatic";
  const placeholder = typeof fallback === "string" ? fallback : JSON.stringify(fallback);

  const choices = kind.type === "boolean" ? [true, false] : kind.enum;
  if (choices) {
    const others = choices.filter((choice) => choice !== property.default);
    const input = h(
      "select",
      {},
      [placeholder, ...others].map((choice) => h("option", {}, String(choice))),
    );
    return { input, read: () => others[input.selectedIndex - 1] };
  }
  if (kind.type === "integer" || kind.type === "number") {
    const bounds = { min: kind.minimum ?? kind.exclusiveMinimum, max: kind.maximum ?? kind.exclusiveMaximum };
    const input = h("input", {
      type: "number",
      step: kind.type === "number" ? "any" : 1,
      placeholder,
      ...bounds,
    });
    return { input, read: () => numberIn(input) };
  }
  const input = h("input", { placeholder });
  const parsed = () => (kind.type === "string" ? input.value : parsedJson(input.value, name));
  return { input, read: () => (input.value ? parsed() : undefined) };
}
