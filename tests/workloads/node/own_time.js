// own_time.js FILE.cpuprofile: the samples that V8's own profiler has in each named function.
"use strict";
const profile = JSON.parse(require("node:fs").readFileSync(process.argv[2], "utf8"));
const own = new Map();

// Not `samples`, which has one more for each time that optimised code is given up.
for (const { callFrame, hitCount } of profile.nodes) {
	const { functionName, url } = callFrame;

	if (functionName && url) own.set(functionName, (own.get(functionName) ?? 0) + hitCount);
}
for (const [name, count] of own) console.log(count, name);
