#!/usr/bin/env node
// Starts the binary in the package that npm chose for this platform.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const COULD_NOT_MEASURE = 3;
const platformPackage = `moai-loop-${process.platform}-${process.arch}`;

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(COULD_NOT_MEASURE);
}

function findBinary() {
  try {
    return require.resolve(`${platformPackage}/bin/moai-loop`);
  } catch {
    if (process.platform === "win32") fail("moai-loop runs on Linux and macOS. On Windows, install it inside WSL.");
    fail(
      `the package ${platformPackage} is not installed. Install moai-loop with its optional dependencies. ` +
        "They cover macOS and Linux with glibc; on any other system, build it with cargo.",
    );
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(`moai-loop did not start: ${error.message}. Install it again.`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
