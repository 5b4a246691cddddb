// Numbers as people type them, with either decimal mark and with thousands set apart.

import { job } from "./job.js";

const LARGEST = 1e30; // The server's limit.
const PLAIN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^([+-]?[1-9]\d{0,2}([.,\s'’])\d{3}(?:\2\d{3})*)(?!\2)(\.\d*|,\d*)?$/;

/** The labels that a text can stand for: none, one, or two for 1.250 unless "." is the table's decimal mark. */
export function numbersMeant(typed) {
  const text = typed.trim().replace("−", "-");
  const [, whole, between, decimals = ""] = text.match(GROUPED) ?? [];
  const plain = text.replace(",", ".");
  const readings = PLAIN.test(plain) ? [plain] : [];
  if (whole && !(readings.length && between === job.project.decimal))
    readings.unshift(whole.replaceAll(between, "") + decimals.replace(",", "."));
  return readings
    .map(Number)
    .filter((number) => Math.abs(number) <= LARGEST)
    .map(String);
}

/** A label with the table's decimal mark. */
export const numberText = (label) => (job.project.decimal === "," ? label.replace(".", ",") : label);
