// A reporter for mocha that writes the same log as node_reporter.mjs, a JSON object a line.
// mocha's own JSON leaves out the tests that a failed hook or a filter kept from running.

const { appendFileSync } = require("node:fs");
const { resolve } = require("node:path");

const MAX_TEXT = 20_000;
// Read now, since a test may change the environment.
const LOG = process.env.MOAI_LOOP_MOCHA_LOG ?? "";
/** @type {string[] | null} */
const SELECTED = JSON.parse(process.env.MOAI_LOOP_MOCHA_FILES ?? "null");

/**
 * The parts of mocha's tests, hooks and suites that are used here.
 * @typedef {object} Runnable
 * @property {string} title
 * @property {string} [type]
 * @property {string} [file]
 * @property {Suite} [parent]
 * @property {() => string} fullTitle
 * @property {() => number} currentRetry
 */

/**
 * @typedef {object} Suite
 * @property {Runnable[]} tests
 * @property {Suite[]} suites
 * @property {string} [file]
 * @property {(bail: boolean) => void} bail
 */

module.exports = class Reporter {
  /** @param {import("node:events").EventEmitter & { suite: Suite }} runner */
  constructor(runner) {
    if (SELECTED !== null) keepFiles(runner.suite, new Set(SELECTED.map((file) => resolve(file))));
    const focused = suitesIn(runner.suite).flatMap(focusedIn);
    for (const { file } of focused) {
      write({ event: "fail", file, is_file: true, error: "`.only` keeps other tests from running. Remove it." });
    }
    for (const suite of suitesIn(runner.suite)) suite.bail(false);

    const waiting = new Set(testsIn(runner.suite));
    const finish = (/** @type {Runnable} */ test, /** @type {string} */ event, fields = {}) => {
      // A retry runs a copy of the test.
      const isOriginal = (/** @type {Runnable} */ each) => each.parent === test.parent && each.title === test.title;
      if (!waiting.delete(test)) waiting.delete([...waiting].find(isOriginal) ?? test);
      write({ event, file: test.file ?? "", name: test.fullTitle(), ...fields });
    };

    runner.on("pass", (test) => finish(test, "pass", { is_flaky: (test.currentRetry?.() ?? 0) > 0 }));
    runner.on("pending", (test) => finish(test, "pass", { is_skipped: true }));
    runner.on("fail", (failed, error) => {
      const stack = explain(error);
      // A failed hook keeps the rest of its suite from running.
      const isHook = failed.type === "hook" && failed.parent !== undefined;
      const stopped = isHook ? testsIn(failed.parent).filter((test) => waiting.has(test)) : [];
      for (const test of stopped) finish(test, "fail", { error: `in ${failed.title}: ${stack}` });
      if (stopped.length === 0) finish(failed, "fail", { error: stack });
    });
    runner.on("end", () => {
      // These were left out by a --grep in the project's settings.
      for (const test of [...waiting]) finish(test, "pass", { is_skipped: true });
      write({ event: "end" });
    });
  }
};

/**
 * mocha adds the files that it is given to those in its settings, so they are chosen here.
 * @param {Suite} root
 * @param {Set<string>} files
 */
function keepFiles(root, files) {
  const isKept = (/** @type {{ file?: string }} */ item) => files.has(item.file ?? "");
  root.tests = root.tests.filter(isKept);
  root.suites = root.suites.filter(isKept);
}

/**
 * In parallel mode the suites are in other processes, and have no tests here.
 * @param {Partial<Suite>} suite
 * @returns {Runnable[]}
 */
function testsIn(suite) {
  return [...(suite.tests ?? []), ...(suite.suites ?? []).flatMap(testsIn)];
}

/**
 * @param {Suite} suite
 * @returns {Suite[]}
 */
function suitesIn(suite) {
  return [suite, ...suite.suites.flatMap(suitesIn)];
}

/**
 * The tests and suites that are marked `.only`. mocha 4 put an underscore ahead of these names.
 * @param {Suite} suite
 * @returns {{ file?: string }[]}
 */
function focusedIn(suite) {
  const lists = ["_onlyTests", "_onlySuites", "onlyTests", "onlySuites"];
  return lists.flatMap((name) => Reflect.get(suite, name) ?? []);
}

/** @param {{ message?: string, stack?: string }} error */
function explain(error) {
  const message = String(error.message ?? error);
  const stack = String(error.stack ?? "");
  return (stack.includes(message) ? stack : `${message}\n${stack}`).slice(0, MAX_TEXT);
}

/** @param {object} fields */
function write(fields) {
  appendFileSync(LOG, `${JSON.stringify(fields)}\n`);
}
