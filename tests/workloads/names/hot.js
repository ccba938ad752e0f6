// @ts-check
// Spends its time in outerScript > hotScript, for argv[2] milliseconds of CPU time.
'use strict';

/** @param {number} seed @returns {number} */
function hotScript(seed) {
  for (let i = 0; i < 1e6; i++) seed = (seed * 31 + i) | 0;
  return seed;
}

/** @param {number} milliseconds @returns {number} */
function outerScript(milliseconds) {
  const start = process.cpuUsage();
  let seed = 1;
  while (process.cpuUsage(start).user < milliseconds * 1000) seed = hotScript(seed);
  return seed;
}

outerScript(Number(process.argv[2]));
