// A reporter for node:test that logs each test's declaration and result, a JSON object a line.
// JUnit cannot show that a file's process ended before its tests did.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const MAX_TEXT = 20_000;

/** @param {AsyncIterable<import("node:test/reporters").TestEvent>} events */
export default async function* report(events) {
  /** @type {Map<string, string>} */
  const printed = new Map();
  /** @type {string[]} */
  const names = [];
  for await (const { type, data } of events) {
    if (data === undefined || !("file" in data) || data.file === undefined) continue;
    const file = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    if (type === "test:stderr") {
      printed.set(file, `${printed.get(file) ?? ""}${data.message}`.slice(0, MAX_TEXT));
    } else if (type === "test:start") {
      names[data.nesting] = data.name;
    } else if (type === "test:enqueue") {
      yield line({ event: "enqueue", file, is_file: resolve(data.name) === file });
    } else if (type === "test:pass" || type === "test:fail") {
      const isFile = resolve(data.name) === file;
      const error = type === "test:fail" ? explain(data.details.error) : undefined;
      yield line({
        event: type.slice("test:".length),
        file,
        name: [...names.slice(0, data.nesting), data.name].join(" "),
        is_file: isFile,
        is_suite: data.details.type === "suite",
        is_skipped: data.skip !== undefined || data.todo !== undefined,
        error: isFile && error ? printed.get(file) || error : error,
      });
    }
  }
  yield line({ event: "end" });
}

/**
 * What went wrong, unless it was only a subtest.
 * @param {Error & { failureType?: string }} error
 */
function explain(error) {
  if (error.failureType === "subtestsFailed") return undefined;
  const cause = error.cause ?? error;
  return String(cause instanceof Object && "stack" in cause ? cause.stack : cause).slice(0, MAX_TEXT);
}

/** @param {object} fields */
function line(fields) {
  return `${JSON.stringify(fields)}\n`;
}
