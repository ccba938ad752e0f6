// For each byte of input it does some milliseconds of work, 30 calls deep, and writes a byte.
"use strict";
const fs = require("node:fs");

let total = 0;

function work(depth) {
	if (depth) return work(depth - 1) + 1;
	for (let i = 0; i < 1000000; i++) total = (total * 31 + i) % 1021;
	return total;
}

while (fs.readSync(0, Buffer.alloc(1))) {
	work(30);
	fs.writeSync(1, ".");
}
