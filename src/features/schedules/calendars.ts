import { type CalendarSpec, type CalendarSpecDescription, DAYS_OF_WEEK, MONTHS, type Range } from '@temporalio/client';
import { gapsBetween } from './clock-changes.ts';

const MINUTE_MS = 60_000;
/** Enough for a yearly schedule to show its next five times. `syncSchedules` keeps moving the window on. */
const YEARS_AHEAD = 6;

/** `names` are the values in their order, where they are not numbers. */
function covers<Unit>(ranges: Range<Unit>[], value: number, names?: readonly Unit[]): boolean {
  const rank = (unit: Unit): number => names?.indexOf(unit) ?? Number(unit);
  return ranges.some(({ start, end, step }) => {
    return value >= rank(start) && value <= rank(end) && (value - rank(start)) % step === 0;
  });
}

function isDueAt(calendar: CalendarSpecDescription, reading: Date): boolean {
  return (
    (calendar.year.length === 0 || covers(calendar.year, reading.getUTCFullYear())) &&
    covers(calendar.month, reading.getUTCMonth(), MONTHS) &&
    covers(calendar.dayOfMonth, reading.getUTCDate()) &&
    covers(calendar.dayOfWeek, reading.getUTCDay(), DAYS_OF_WEEK) &&
    covers(calendar.hour, reading.getUTCHours()) &&
    covers(calendar.minute, reading.getUTCMinutes())
  );
}

/** Whether a calendar names particular hours. An hourly one is unaffected by daylight saving changes. */
export function isForSetHours({ hour }: CalendarSpecDescription): boolean {
  return Array.from({ length: 24 }, (_, each) => covers(hour, each)).includes(false);
}

/**
 * Temporal drops a time that daylight saving skips. These extra calendars fire instead, just after the clock has
 * jumped. Only they have a comment, which distinguishes them from the calendars made from the cron expression.
 */
export function makeUpCalendars(calendars: CalendarSpecDescription[], timezone: string, now: Date): CalendarSpec[] {
  const ofCron = calendars.filter((calendar) => !calendar.comment && isForSetHours(calendar));
  if (ofCron.length === 0) return [];
  const year = now.getUTCFullYear();
  return gapsBetween(timezone, Date.UTC(year - 1), Date.UTC(year + YEARS_AHEAD + 1)).flatMap(({ from, to }) => {
    const skipped = Array.from({ length: (to - from) / MINUTE_MS }, (_, minute) => new Date(from + minute * MINUTE_MS));
    if (!skipped.some((reading) => ofCron.some((calendar) => isDueAt(calendar, reading)))) return [];
    const landing = new Date(to);
    return {
      year: landing.getUTCFullYear(),
      month: MONTHS[landing.getUTCMonth()],
      dayOfMonth: landing.getUTCDate(),
      hour: landing.getUTCHours(),
      minute: landing.getUTCMinutes(),
      comment: `For a time that the clock skips on ${landing.toISOString().slice(0, 10)}`,
    };
  });
}
