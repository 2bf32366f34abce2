// Pages of text. Every text is set as text, never as HTML.

import { pressed } from "./keys.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} text */
export const paragraphs = (text) => text.split(/\n\s*\n/).map((part) => element("p", "", part));

/**
 * @param {string} text
 * @param {Node[]} below
 */
export function card(text, ...below) {
  const sheet = element("div", "card", ...paragraphs(text), ...below);
  sheet.dir = "auto";
  const page = element("main", "page", sheet);
  page.tabIndex = -1;
  return page;
}

/**
 * Show a page until one of its buttons is picked, and give its position.
 * @param {HTMLElement} display
 * @param {Page} page
 * @returns {Promise<number>}
 */
export function showPage(display, { text, buttons }) {
  return new Promise((resolve) => {
    const listening = new AbortController();
    function pick(/** @type {number} */ position) {
      if (position < 0) return;
      listening.abort();
      display.replaceChildren();
      resolve(position);
    }
    const drawn = buttons.map(([, label], position) => {
      const button = element("button", buttons.length > 1 ? "choice" : "", label);
      // The tap that answered a trial must not end on the page that follows it.
      let touched = false;
      button.onpointerdown = () => {
        touched = true;
      };
      button.onclick = (event) => (touched || !event.detail) && pick(position);
      return button;
    });
    const keys = buttons.map(([key]) => [key]);
    addEventListener("keydown", (event) => pick(pressed(event, keys).position), listening);
    const page = card(text, element("div", "buttons", ...drawn));
    display.replaceChildren(page);
    page.focus();
  });
}

/**
 * The last page, with the completion code and the way back to the recruiter.
 * @param {string} text
 * @param {Exit} exit
 * @param {string} id
 * @param {Study["text"]} words
 */
export function exitPage(text, { code, link }, id, words) {
  const below = [];
  if (code) below.push(element("div", "code", words.code, element("code", "", code)));
  if (link) {
    const onward = element("a", "button", words.leave);
    onward.href = link.replaceAll("{id}", encodeURIComponent(id));
    below.push(element("div", "buttons", onward));
  }
  const page = card(text, ...below);
  page.classList.add("exit");
  return page;
}

/**
 * Wait for something, and say so if it takes long.
 * @template T
 * @param {Promise<T>} promise
 * @param {string} text
 */
export async function patiently(promise, text) {
  const note = element("p", "waiting", text);
  note.role = "status";
  const timer = setTimeout(() => document.body.append(note), 1500);
  try {
    return await promise;
  } finally {
    clearTimeout(timer);
    note.remove();
  }
}
