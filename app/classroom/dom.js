// Small helpers for the document. Text only ever enters it as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const reducedMotion = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Set an element's text only if it changed, since a screen reader speaks every change to a status. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

/** Fill each `data-show` element under `root` for which there is a value. */
export function show(root, values) {
  for (const element of all("[data-show]", root)) {
    if (element.dataset.show in values) setText(element, values[element.dataset.show]);
  }
}

let noticeTimer;

/** Say something for a few seconds, over the foot of the page. */
export function announce(text) {
  setText(byId("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => setText(byId("notice"), ""), 6000);
}

/** Announce a result. Its `tone` (good, bad or plain) picks a symbol as well as a colour. */
export function verdict(element, tone, text) {
  element.dataset.tone = tone;
  setText(element, text);
}
