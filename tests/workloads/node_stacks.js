// JavaScript that calls native code, which calls JavaScript again: JSON.stringify is C++.
"use strict";

/** @returns {number} */
function innerScript() {
	let sum = 0;
	for (let i = 0; i < 200000; i++) sum = (sum * 31 + i) | 0;
	return sum;
}

/** @returns {number} */
function outerScript() {
	return JSON.stringify({ toJSON: innerScript }).length;
}

while (process.cpuUsage().user < 1000000) outerScript();
