// A "reading" is what a zone's clock shows, held as the milliseconds of that date and time in UTC.

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
const DAY_MS = 86_400_000;
/** No zone changes its clocks twice within this time. */
const STRIDE_MS = 14 * DAY_MS;

/** Returns a function that gives a zone's offset from UTC at a time. */
function offsetIn(timeZone: string): (time: number) => number {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  return (time) => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
  };
}

/** Whether a zone's clock shows the same minute as UTC, in summer and in winter. */
export function sharesMinutesWithUtc(timeZone: string, now: number): boolean {
  return [now, now + 182 * DAY_MS].map(offsetIn(timeZone)).every((offset) => offset % HOUR_MS === 0);
}

/** The readings that a clock jumps over: `from` is the first of them, and `to` is what it shows instead. */
export interface Gap {
  from: number;
  to: number;
}

export function gapsBetween(timeZone: string, start: number, end: number): Gap[] {
  const offsetAt = offsetIn(timeZone);
  const gaps: Gap[] = [];
  for (let time = start; time < end; time += STRIDE_MS) {
    let [early, late] = [time, time + STRIDE_MS];
    const [before, after] = [offsetAt(early), offsetAt(late)];
    if (after <= before) continue;
    while (late - early > 1) {
      const middle = Math.floor((early + late) / 2);
      if (offsetAt(middle) === before) early = middle;
      else late = middle;
    }
    gaps.push({ from: late + before, to: late + after });
  }
  return gaps;
}

/** The other instant with the same clock reading, in the hour that repeats when the clocks go back. */
export function twinOf(timeZone: string, time: number): number | undefined {
  const offsetAt = offsetIn(timeZone);
  const setBack = offsetAt(time - DAY_MS) - offsetAt(time + DAY_MS);
  if (setBack <= 0) return undefined;
  return [time - setBack, time + setBack].find((other) => other + offsetAt(other) === time + offsetAt(time));
}
