// The data that html_*.c puts into the page. An index of -1 means "none".

/**
 * A table by columns: samples that the page cannot tell apart are one row. A column that has one
 * value throughout may come as that one, and Dataset fills it in.
 */
export interface Rows {
  /** Where the row's stack ends, in `nodes`. */
  node: number[];
  /** How many frames of its stack lead to the one that it is charged to: all, but for a wait. */
  charged: number[];
  task: number[];
  series: number[];
  op: number[];
  level: number[];
  object: number[];
  field: number[];
  place: number[];
  interval: number[];
  address: number[];
  samples: number[];
  weight: number[];
  /** The sum in cycles, over `timed` samples. */
  latency: number[];
  timed: number[];
}

/** Samples that were no memory access have one of their own. */
export interface Level {
  name: string;
  color: string;
  /** For a cache: the levels whose loads reached it, and those whose loads missed it. */
  reachedBy: number[];
  missedBy: number[];
}

/** Events whose weights may be added. */
export interface Series {
  name: string;
  title: string;
  /** What the weight measures: "time", "accesses" or "events". */
  weighs: string;
  estimate: boolean;
  /** Its weights are nanoseconds in a state, and its rows have states for levels. */
  waits: boolean;
}

/** Indices into `processes`, `threads` and `cgroups`. */
export interface Task {
  process: number;
  thread: number;
  cgroup: number;
}

/** In milliseconds since 1970. */
export interface Span {
  start: number;
  end: number;
}

export interface Line {
  file: string | null;
  line: number;
}

/** A sampled instruction. */
export interface Place {
  module: string;
  /** From the innermost function that is shown, out to the one that it was inlined into. */
  lines: (Line & { function: string | null })[];
  /** Indices into `listings`, and into that listing's instructions. */
  listing: number;
  instruction: number;
}

export interface Instruction {
  address: string;
  text: string;
  file: string | null;
  line: number;
  source: string | null;
  /** For inlined code: the line of the function that it was inlined into. */
  outer?: Line & { source: string | null };
  /** The access that its samples likely waited for. */
  likelyAccess: string | null;
}

export interface Listing {
  function: string;
  module: string;
  instructions: Instruction[];
}

export interface Member {
  name: string;
  type: string;
  /** An index into `fields`, if it was sampled. */
  field: number;
  offset: number;
  size: number;
}

export interface Layout {
  type: string;
  size: number;
  members: Member[];
}

export interface LineAccess {
  offset: number;
  task: number;
  object: number;
  thread: string;
  code: string;
  field: string | null;
  samples: number;
  hitm: number;
  reads: number;
  writes: number;
}

export interface ContendedLine {
  address: string;
  verdict: string;
  reason: string;
  threads: number;
  samples: number;
  hitm: number;
  accesses: LineAccess[];
}

export interface Histogram {
  op: number;
  level: number;
  /** By the buckets of `latencyFloors`. */
  counts: number[];
  median: number;
  p99: number;
}

/** What the agent adds to its page. */
export interface Agent {
  /** Each is a start and an end, in milliseconds since 1970; zeros if nothing is kept. */
  shown: [number, number];
  kept: [number, number];
  /** A shorter time would have more detail. */
  coarse: boolean;
  /** The request was wrong, as `remark` says, and there are no samples. */
  refused: boolean;
  remark: string | null;
}

export interface Profile {
  summary: string;
  accounting: string;
  notes: string[];
  memory: boolean;
  /** What shares are of at first. */
  measure: 'samples' | 'weight';
  lineBytes: number;
  reportsHitm: boolean;
  /** Options of the command left some samples out. */
  filtered: boolean;
  levels: Level[];
  ops: string[];
  series: Series[];
  tasks: Task[];
  processes: string[];
  threads: string[];
  cgroups: string[];
  objects: { name: string; size: number }[];
  fields: string[];
  /** By their starts; none if the times are not known. */
  intervals: Span[];
  /** Of cache lines or pages, in hex: they do not fit a number. */
  addresses: string[];
  places: Place[];
  /** The kinds of frames; `code` is false for a thread's name and the like. */
  kinds: { name: string; color: string; code: boolean; inlined: boolean }[];
  /** A `suffix` is that of folded text, such as "_[k]". */
  frames: { name: string[]; suffix: string[]; kind: number[]; color: string[] };
  /** The call tree in depth-first order. Node 0 is the root, at depth 0. */
  nodes: { depth: number[]; frame: number[] };
  rows: Rows;
  latencyFloors: number[];
  histograms: Histogram[];
  listings: Listing[];
  layouts: Layout[];
  contendedLines: ContendedLine[];
  /** With those that the page leaves out. */
  contendedLineCount: number;
}
