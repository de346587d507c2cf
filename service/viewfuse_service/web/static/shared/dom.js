// Builds elements. Strings always become text, never markup.

/** `tag` may carry classes, as in "p.muted". Children that are null, undefined or false are left out. */
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value != null) element[key] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}
