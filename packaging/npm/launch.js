// Starts the binary from this platform's package, and passes on stdio, signals and the exit status.
"use strict";

const { spawn } = require("node:child_process");
const { signals } = require("node:os").constants;

const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  const name = `skillwire-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/skillwire${isWindows ? ".exe" : ""}`);
  } catch {
    fail(
      `the package ${name} is not installed. Install skillwire again without --omit=optional, ` +
        "or build it with Cargo if there is no package for this system",
    );
  }
}

/** @param {string} argv0 The name that the binary is to answer to. */
module.exports = function launch(argv0) {
  const binary = findBinary();
  /** @type {NodeJS.Signals[]} */
  const forwarded = isWindows ? ["SIGINT"] : ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];
  for (const signal of forwarded) {
    // On Windows the console sends Ctrl-C to the child too, and `kill` would give it no time.
    process.on(signal, () => isWindows || child.kill(signal));
  }
  const child = spawn(binary, process.argv.slice(2), { argv0, stdio: "inherit" });
  child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`));
  child.on("exit", (status, signal) => {
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
    process.exit(signal ? 128 + signals[signal] : status);
  });
};
