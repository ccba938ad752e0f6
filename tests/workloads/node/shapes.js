// shapes.js SHAPE SECONDS: JavaScript work of a known shape, for so much CPU time.
"use strict";
const fs = require("node:fs");
const { Worker, isMainThread, workerData } = require("node:worker_threads");

const [shape, seconds] = isMainThread ? process.argv.slice(2) : workerData;
let end = 0;
let sink = 0;

function cpuSeconds() {
	const { user, system } = process.cpuUsage();

	return (user + system) / 1e6;
}

function running() {
	return cpuSeconds() < end;
}

function begin() {
	end = cpuSeconds() + Number(seconds);
}

function spin(rounds) {
	let total = sink;

	for (let i = 0; i < rounds; i++) total = (total * 31 + i) % 1021; // the hot line
	sink = total;
}

class Cart {
	total() {
		spin(30000); // the call of spin
	}

	größe() {
		spin(10000);
	}
}

function route(cart) {
	for (let i = 0; i < 20; i++) {
		cart.total(); // the call of total
		cart.größe();
	}
}

function split() {
	const cart = new Cart();

	for (let i = 0; i < 20; i++) route(cart);
	fs.writeSync(1, "ready\n");
	while (running()) route(cart);
}

// JavaScript that builtins and C++ call.
function compare(a, b) {
	spin(2000);
	return a - b;
}

function throughBuiltin() {
	while (running()) [5, 3, 8, 1, 9, 2, 7, 4].sort(compare);
}

function toJSON() {
	spin(200000);
}

function throughCpp() {
	while (running()) JSON.stringify({ toJSON });
}

function* numbers() {
	for (;;) yield spin(200000);
}

function inGenerator() {
	const source = numbers();

	while (running()) source.next();
}

async function afterAwait() {
	await null;
	while (running()) spin(200000);
}

function 线程() {
	while (running()) spin(200000);
}

function matching() {
	const text = "ab".repeat(200);

	while (running()) sink += /^(?:a|b)*(?:a|b)*c/.test(text);
}

function dive(depth) {
	if (depth) return dive(depth - 1) + 1;
	while (running()) spin(200000);
	return 0;
}

async function allShapes() {
	const named = {};

	named.byPlace = function () {
		while (running()) spin(200000);
	};
	for (const run of [throughBuiltin, throughCpp, inGenerator, afterAwait, matching, named.byPlace]) {
		begin();
		await run();
	}
	begin();
	[0].forEach(() => dive(800)); // the function with no name
	new Worker(__filename, { workerData: ["inWorker", seconds] });
}

// Even and odd functions differ only in their names, so one often gets the other's addresses.
function make(name) {
	const loop = "let t = 0; for (let i = 0; i < n; i++) t = (t * 31 + i) % 1021; return [t];";

	return new Function(`return function ${name}(n) { ${loop} };`)();
}

function callEven(made, calls = 100) {
	for (let i = 0; i < calls; i++) sink = made(2000)[0];
}

function callOdd(made, calls = 100) {
	for (let i = 0; i < calls; i++) sink = made(2000)[0];
}

// With --expose-gc. A collection in the midst of a call also moves what is on the stack.
function churn() {
	for (let i = 1000000; running(); i++) {
		callEven(make(`evn_${i}`));
		callOdd(make(`odd_${i}`));
		if (i % 4 === 0) {
			globalThis.gc({ type: "minor" });
			callEven(new Function(`let done; return function evn_${i}() { done ||= !gc(); return [0]; }`)());
		}
	}
}

function churnMany() {
	for (let i = 1000000; i < 1001200; i++) {
		callEven(make(`evn_${i}`), 8);
		callOdd(make(`odd_${i}`), 8);
	}
}

function firstWait(cell) {
	Atomics.wait(cell, 0, 0, 30);
}

function secondWait(cell) {
	Atomics.wait(cell, 0, 0, 10);
}

// Prints the share of the time that the first wait took.
function waits() {
	const cell = new Int32Array(new SharedArrayBuffer(4));
	const times = [0, 0];

	while (times[0] + times[1] < seconds * 1000) {
		[firstWait, secondWait].forEach((wait, i) => {
			const start = performance.now();

			wait(cell);
			times[i] += performance.now() - start;
		});
	}
	console.log(Math.round((100 * times[0]) / (times[0] + times[1])));
}

function longWait() {
	fs.writeSync(1, "ready\n");
	Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
}

function chase(next) {
	let at = sink;

	for (let i = 0; i < 1000000; i++) at = next[at]; // the load
	sink = at;
}

// One cycle through 256 MiB, in an order that no prefetcher follows.
function chasing() {
	const lines = 1 << 22;
	const next = new Int32Array(16 * lines);

	for (let i = 0; i < lines; i++) next[16 * i] = 16 * ((Math.imul(i, 1664525) + 12345) & (lines - 1));
	for (begin(); running(); ) chase(next);
}

begin();
({ split, allShapes, inWorker: 线程, churn, churnMany, waits, longWait, chase: chasing })[shape]();
