// speedscope.js RELEASE_FOLDER FILE: imports the file as speedscope does, and prints its total and
// then each frame's own weight.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [folder, file] = process.argv.slice(2);

/**
 * Defines a bundle's modules without running its entry point, which would want a browser.
 * @param {string} prefix
 * @returns {string} its source
 */
function loadBundle(prefix) {
  const name = fs.readdirSync(folder).find((each) => each.startsWith(prefix) && each.endsWith(".js"));
  const source = fs.readFileSync(path.join(folder, name), "utf8");
  vm.runInThisContext(source.replace(/\},\{\},\[[^\]]+\], null\)/, "},{},[], null)"));
  return source;
}

async function main() {
  globalThis.window = globalThis.self = globalThis;
  // speedscope tells which format it took the file for.
  const print = console.log;
  console.log = console.error;

  loadBundle("speedscope.");
  const importer = loadBundle("import.")
    .split("exports.importProfilesFromArrayBuffer=")[0]
    .match(/"\w+"(?=:\[function\(require)/g)
    .pop();
  const group = await globalThis
    .parcelRequire(JSON.parse(importer))
    .importProfilesFromArrayBuffer(path.basename(file), new Uint8Array(fs.readFileSync(file)).buffer);
  const profile = group.profiles[0];

  print(`total ${profile.getTotalNonIdleWeight()}`);
  profile.forEachFrame((frame) => print(`${frame.getSelfWeight()} ${frame.name}`));
}

main();
