// Making elements. Text is always set as text, so nothing that a user typed can become markup.

/** An HTML element with these properties and children. */
export function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** An SVG element with these attributes and children. */
export function svg(tag, attributes = {}, ...children) {
  const element = setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...children);
  return element;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** "1 scan" or "2 scans". */
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
