// The features that a participant types, with the keys that the lab's window has.

import { element } from "./pages.js";

const MOST_ENTRIES = 100;
const MOST_CHARACTERS = 200;

export class Entries {
  /** @type {string[]} */
  #done = [];
  list = element("div", "entries");
  field = element("input", "field");

  /** @param {(event: Event) => void} finished */
  constructor(finished) {
    const { field } = this;
    Object.assign(field, { dir: "auto", maxLength: MOST_CHARACTERS, autocomplete: "off" });
    Object.assign(field, { autocapitalize: "off", spellcheck: false, enterKeyHint: "enter" });
    this.list.dir = "auto";
    field.oninput = () => {
      const parts = field.value.split(";");
      if (parts.length > 1) this.#set([...this.#done, ...parts.slice(0, -1)], parts.at(-1));
    };
    field.onkeydown = (event) => {
      if (event.isComposing || event.keyCode === 229) return; // the key belongs to an input method
      if (event.key === "Enter" && !event.repeat) {
        const ended = this.#done.length > 0 && !field.value.trim();
        this.#set(this.all, "");
        if (ended || this.#done.length >= MOST_ENTRIES) finished(event);
      } else if (event.key === "Backspace" && !field.value && this.#done.length) {
        event.preventDefault();
        this.#set(this.#done.slice(0, -1), this.#done.at(-1));
      }
    };
  }

  /** The entries, with the one that is being typed, and without halves of characters. */
  get all() {
    const entries = [...this.#done, this.field.value].map((entry) => entry.replace(/\p{Cs}/gu, ""));
    return tidy(entries).slice(0, MOST_ENTRIES);
  }

  #set(/** @type {string[]} */ done, line = "") {
    this.#done = tidy(done);
    this.field.value = line;
    this.list.replaceChildren(...this.#done.map((entry) => element("span", "", entry)));
    this.list.scrollTop = this.list.scrollHeight;
  }
}

/** @param {string[]} entries */
const tidy = (entries) => entries.map((entry) => entry.trim()).filter(Boolean);
