// The card and the blind spot: jsPsych's virtual chinrest, which is taught to take touch.

import { element, paragraphs } from "./pages.js";

/** Changes with the screen and with the zoom, either of which needs a new calibration. */
export const thisScreen = () =>
  `${Math.max(screen.width, screen.height)} ${Math.min(screen.width, screen.height)} ${devicePixelRatio}`;

/** @param {string} text */
function asHtml(text) {
  const box = element("div", "prompt", ...paragraphs(text));
  box.dir = "auto";
  return box.outerHTML;
}

/** @param {AbortController} until */
function takeTouch(until) {
  const mice = { pointerdown: "mousedown", pointermove: "mousemove", pointerup: "mouseup" };
  for (const [pointer, mouse] of Object.entries(mice)) {
    const forward = (/** @type {Event} */ event) => {
      const { pointerType, clientX, clientY, target } = /** @type {PointerEvent} */ (event);
      if (pointerType === "mouse") return;
      target?.dispatchEvent(new MouseEvent(mouse, { clientX, clientY, bubbles: true }));
    };
    addEventListener(pointer, forward, until);
  }
  const tap = () => {
    for (const type of document.getElementById("blind-spot") ? ["keydown", "keyup"] : []) {
      document.body.dispatchEvent(new KeyboardEvent(type, { key: " " }));
    }
  };
  addEventListener("pointerdown", tap, until);
}

/**
 * A part of jsPsych's timeline. It starts again if the distance is not one that people sit at.
 * @param {Study["text"]} text
 * @param {(calibration: Calibration) => void} measured
 */
export function calibrate(text, measured) {
  const listening = new AbortController();
  const chinrest = {
    type: jsPsychVirtualChinrest,
    adjustment_prompt: asHtml(text.card),
    adjustment_button_prompt: element("span", "", text.card_done).outerHTML,
    blindspot_prompt: asHtml(text.blind_spot),
    blindspot_measurements_prompt: element("span", "", text.remaining).outerHTML,
    viewing_distance_report: "none",
    item_init_size: 320,
  };
  return {
    timeline: [chinrest],
    on_timeline_start: () => takeTouch(listening),
    on_timeline_finish: () => listening.abort(),
    loop_function(/** @type {import("jspsych").DataCollection} */ data) {
      const [{ item_width_px, item_width_mm, view_dist_mm }] = data.values();
      const distance_cm = Math.round(view_dist_mm) / 10;
      measured({ pixels_per_mm: +(item_width_px / item_width_mm).toFixed(3), distance_cm });
      return !(distance_cm >= 20 && distance_cm <= 150);
    },
  };
}
