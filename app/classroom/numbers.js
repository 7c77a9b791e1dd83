// Reading numbers, and rounding them for scales and for display.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const rounded = (value, digits = 12) => Number(value.toPrecision(digits));

const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹";

/** The number in a text, which may have a decimal comma, or be written as `format` writes it. Else NaN. */
export function readNumber(text) {
  const plain = text
    .trim()
    .replace(",", ".")
    .replace(/[−⁻]/g, "-")
    .replace(
      /×10(-?[⁰¹²³⁴-⁹]+)$/,
      (_, power) => `e${power.replace(/[^-]/g, (digit) => RAISED.indexOf(digit))}`,
    );
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

/** The smallest of ... 0.1, 0.2, 0.5, 1, 2, 5 ... that is at least `size`. */
export function roundUp(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return rounded(power * [1, 2, 5, 10].find((factor) => factor * power >= size * (1 - 1e-9)));
}

/** Round numbers from `low` to `high`: about `count` of them, and no closer than `finest`. */
export function ticks([low, high], count, finest = 0) {
  const step = roundUp(Math.max((high - low) / count, finest));
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => rounded((first + index) * step));
}

// Thousands are not grouped: to half the world, 6,551 is less than seven.
const FORMATS = Array.from(
  { length: 9 },
  (_, index) => new Intl.NumberFormat("en-US", { maximumSignificantDigits: index + 1, useGrouping: false }),
);

export const powerOfTen = (power) => `10${String(power).replace(/./g, (digit) => RAISED[digit] ?? "⁻")}`;

/** A number to so many significant digits, with a power of ten only where it would be too long. */
export function format(value, digits = 4) {
  const size = Math.abs(value);
  const [front, power] = value.toExponential(Math.min(digits - 1, 2)).split("e");
  const text =
    size >= 1e7 || (size > 0 && size < 1e-6)
      ? `${Number(front)}×${powerOfTen(Number(power))}`
      : FORMATS[digits - 1].format(value + 0);
  return text.replaceAll("-", "−");
}

export const metres = (value) => `${value.toFixed(2)} m`;
export const metresPerSecond = (value) => `${value.toFixed(2)} m/s`;
