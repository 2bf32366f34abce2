// One participant at one page: the screens of each turn, and the state of their window.

import { place } from "./geometry.js";
import { sleep } from "./network.js";
import { card, exitPage, patiently, showPage } from "./pages.js";
import { prefetch } from "./pictures.js";
import { Stage } from "./stage.js";
import { ask } from "./trial.js";

const TRIALS_AHEAD = 30;

export class Sitting {
  /** @type {Calibration | null} */
  calibration = null;
  period = 1000 / 60;
  lapses = { focus_lost: 0, fullscreen_exits: 0 };
  leftFullScreen = false;

  /**
   * @param {Study} study
   * @param {Visitor} visitor
   */
  constructor(study, visitor) {
    this.study = study;
    this.visitor = visitor;
  }

  /** @param {string} event One of jsPsych's interaction events. */
  notice(event) {
    if (event === "blur") this.lapses.focus_lost += 1;
    if (event === "fullscreenexit") this.lapses.fullscreen_exits += 1;
    this.leftFullScreen ||= event === "fullscreenexit" && this.study.fullScreen;
  }

  /**
   * A page whose button turns on full screen, where the browser has it.
   * @param {HTMLElement} display
   * @param {string} text
   */
  async invite(display, text) {
    await showPage(display, { text, buttons: [["space", this.study.text.proceed]] });
    this.leftFullScreen = false;
    if (!this.study.fullScreen) return;
    const entered = document.documentElement.requestFullscreen?.().catch(() => {});
    await Promise.race([entered, sleep(2000)]);
  }

  /**
   * The layout, once the window has room for it.
   * @param {HTMLElement} display
   * @param {Look} look
   */
  async room(display, look) {
    const placed = () => place(look, this.study.minimum, this.calibration);
    let found = placed();
    if (!found) display.replaceChildren(card(this.study.text.too_small));
    for (; !found; found = placed()) await sleep(200);
    return found;
  }

  /**
   * Show the course's next turn. The result is the exit's page, if the turn was the last.
   * @param {HTMLElement} display
   * @param {Course} course
   */
  async play(display, course) {
    const { text } = this.study;
    const turn = await patiently(course.current(), text.waiting);
    prefetch(course.upcoming(TRIALS_AHEAD));
    let position = 0;
    for (const page of turn.exit ? turn.pages.slice(0, -1) : turn.pages) {
      position = await showPage(display, page);
    }
    if (turn.exit) {
      const exit = this.visitor.preview ? { code: "", link: "" } : turn.exit;
      return exitPage(turn.pages.at(-1)?.text ?? "", exit, this.visitor.id, text);
    }
    if (turn.trial) await this.#trial(display, course, turn, turn.trial);
    else course.answer(turn, { position });
    return null;
  }

  /**
   * @param {HTMLElement} display
   * @param {Course} course
   * @param {Turn} turn
   * @param {Trial} trial
   */
  async #trial(display, course, turn, trial) {
    const { look } = course;
    if (this.leftFullScreen && !document.fullscreenElement) {
      await this.invite(display, this.study.text.full_screen);
    }
    const stage = new Stage(display, trial, look, await this.room(display, look));
    const loaded = patiently(stage.loaded, this.study.text.waiting);
    const answer = await ask(stage, look, this.period, loaded);
    course.answer(turn, { ...answer, details: { ...answer.details, ...this.lapses } });
    this.lapses = { focus_lost: 0, fullscreen_exits: 0 };
    const late = answer.rt === undefined && !answer.typed?.length;
    const feedback = late ? trial.late : trial.feedback?.[answer.position ?? 0];
    if (feedback && look.feedback) {
      stage.say(feedback);
      await sleep(1000 * look.feedback);
    }
  }
}
