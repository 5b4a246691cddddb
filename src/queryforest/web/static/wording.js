// Numbers, times and names as the page spells them.

export const whole = (number) => number.toLocaleString("en");

/** A cost, without the noise of a sum. */
export const amount = (cost) => cost.toLocaleString("en", { maximumSignificantDigits: 12 });

export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Never rounds to none or to all. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  const nearAnEnd = share < 0.01 || share > 0.99;
  return `${Number((100 * share).toFixed(nearAnEnd ? 1 : 0))}%`;
}

/** A share as it is typed in a field of percent, and back, without the noise of floats. */
export const inPercent = (share) => Number((100 * share).toPrecision(12));
export const fromPercent = (typed) => Number((typed / 100).toPrecision(12));

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const folded = (text) => text.trim().toLowerCase();

/** The name that is spelt like the text, or else one that differs only in case. */
export const findName = (names, text) =>
  names.find((name) => name === text.trim()) ?? names.find((name) => folded(name) === folded(text));
