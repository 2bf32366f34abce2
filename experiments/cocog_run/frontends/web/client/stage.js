// A trial's screen, drawn from the boxes of its task.

import { element } from "./pages.js";
import { decoded } from "./pictures.js";

const LETTERS = 0.03;

/** `data-phase` says what is visible: `fixation`, `stimuli`, `outlines`, `marked` or `said`. */
export class Stage {
  root = element("main", "stage");

  /**
   * @param {HTMLElement} display
   * @param {Trial} trial
   * @param {Look} look
   * @param {import("./geometry.js").Placed} placed
   */
  constructor(display, trial, look, placed) {
    this.placed = placed;
    this.width = Math.min(innerWidth / placed.unit - 0.1, 1.3);
    this.phase = "fixation";
    this.root.dataset.response = look.typed ? "both" : look.response;
    this.root.style.fontSize = `${LETTERS * placed.unit}px`;
    this.root.oncontextmenu = (event) => event.preventDefault();
    display.replaceChildren(this.root);
    this.heading = this.text("question", trial.question, [0, 0.455, this.width, 0.09]);
    if (look.fixation) this.put(element("div", "cross"), [0, 0, 0.036, 0.036]);
    if (look.progress) {
      const bar = this.put(element("div", "progress"), [0, -0.484, this.width, 0.006]);
      bar.style.setProperty("--share", `${100 * trial.progress}%`);
    }
    this.answers = placed.answers.map((box, n) =>
      look.labels.length
        ? this.text("answer labelled", look.labels[n], box)
        : this.put(element("div", "answer"), box),
    );
    for (const [n, box] of placed.notes.entries()) this.text("note", look.notes[n], box);
    this.loaded = Promise.all(
      trial.stimuli.map(async ({ picture, word = "" }, n) => {
        const [x, y, width, height] = placed.stimuli[n];
        if (!picture) return this.text("stimulus word", word, [x, y, 1.25 * width, height]);
        const image = await decoded(picture);
        image.className = "stimulus";
        return this.put(image, [x, y, width, height]);
      }),
    );
  }

  set phase(/** @type {string} */ name) {
    this.root.dataset.phase = name;
  }

  /**
   * @template {HTMLElement} Thing
   * @param {Thing} thing
   * @param {Box} box
   */
  put(thing, [x, y, width, height]) {
    const pixels = (/** @type {number} */ length) => `${Math.round(length * this.placed.unit)}px`;
    Object.assign(thing.style, {
      left: `calc(50% + ${pixels(x - width / 2)})`,
      top: `calc(50% - ${pixels(y + height / 2)})`,
      width: pixels(width),
      height: pixels(height),
    });
    this.root.append(thing);
    return thing;
  }

  /**
   * Text in the middle of a box, in smaller letters if it would not fit.
   * @param {string} kind
   * @param {string} text
   * @param {Box} box
   */
  text(kind, text, box) {
    const words = element("span", "", text);
    const thing = this.put(element("div", `text ${kind}`, words), box);
    const spills = () =>
      words.offsetHeight > thing.clientHeight || words.offsetWidth > thing.clientWidth;
    for (let size = 0.9; size > 0.3 && spills(); size *= 0.9) words.style.fontSize = `${size}em`;
    return thing;
  }

  /** @param {import("./entries.js").Entries} entries */
  addEntries({ list, field }) {
    const top = this.placed.stimuli[0][1] - this.placed.size / 2;
    const width = Math.min(this.width, 0.9);
    this.put(list, [0, (top - 0.28) / 2, width, Math.max(top + 0.26, 0.05)]);
    this.put(field, [0, -0.325, width, 0.075]);
  }

  /** @param {Feedback} feedback */
  say({ text, marked }) {
    this.heading.remove();
    this.phase = marked === null ? "said" : "marked";
    this.answers[marked ?? -1]?.classList.add("right");
    this.text("feedback", text, [0, marked === null ? 0 : 0.455, this.width, 0.09]);
  }
}
