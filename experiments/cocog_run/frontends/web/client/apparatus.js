// What the log says about the participant's browser and screen.

/** @returns {Promise<number>} The time of the next frame. What is changed then is drawn in it. */
export const nextFrame = () => new Promise(requestAnimationFrame);

/** The milliseconds between frames. Times may be rounded, so the usual intervals are averaged. */
export async function framePeriod() {
  /** @type {number[]} */
  const times = [];
  while (times.length < 21) times.push(await nextFrame());
  const gaps = times.slice(1).map((time, n) => time - times[n]);
  const median = gaps.sort((a, b) => a - b)[gaps.length / 2];
  const usual = gaps.filter((gap) => Math.abs(gap - median) <= median / 4);
  return usual.reduce((sum, gap) => sum + gap) / usual.length || 1000 / 60;
}

const BROWSERS = {
  Edge: /Edg\w*\/(\d+)/,
  Opera: /OPR\/(\d+)/,
  Firefox: /(?:Firefox|FxiOS)\/(\d+)/,
  Chrome: /(?:Chrome|CriOS)\/(\d+)/,
  Safari: /Version\/(\d+).*Safari/,
  other: /(\d*)/,
};
const SYSTEMS = {
  Android: /Android/,
  iOS: /iPhone|iPad/,
  Windows: /Windows/,
  macOS: /Mac OS/,
  ChromeOS: /CrOS/,
  Linux: /Linux/,
  other: /^/,
};

/** @param {Record<string, RegExp>} patterns */
function recognise(patterns) {
  const [[name, pattern]] = Object.entries(patterns).filter(([, p]) => p.test(navigator.userAgent));
  return [name, pattern.exec(navigator.userAgent)?.[1] || "0"];
}

export const touchOnly = () => matchMedia("(pointer: coarse)").matches;

/**
 * @param {number} period
 * @param {Calibration | null} calibration
 */
export function describe(period, calibration) {
  const [browser, version] = recognise(BROWSERS);
  return {
    browser,
    browser_version: version,
    system: recognise(SYSTEMS)[0],
    touch: touchOnly(),
    window: [innerWidth, innerHeight],
    screen: [screen.width, screen.height].map(Math.round),
    pixel_ratio: devicePixelRatio,
    windowed: !document.fullscreenElement,
    refresh_rate: Math.round(100_000 / period) / 100,
    calibration,
  };
}
