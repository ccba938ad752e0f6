#include "output/optimizer/executions.h"

#include <math.h>

#include "analysis/rows.h"
#include "base/notice.h"
#include "elf/symbols.h"

/* An estimate's runs for one sample an instruction, so that a long block's do not round to 0. */
#define RUNS_PER_SAMPLE 100
/* Of another build's addresses, most lie inside instructions. */
#define MOST_MISFIT_SHARE 0.2

struct counting {
	struct executions *executions;
	const struct profile *profile;
	uint32_t event;
	/* Of the addresses in the program: at an instruction, inside one, and in no known code. */
	double fitting, misfitting, unknown;
};

static int compare_numbers(uint64_t one, uint64_t other)
{
	return (one > other) - (one < other);
}

static int compare_keys(const void *one, const void *other, void *unused)
{
	return compare_numbers((uintptr_t)one, (uintptr_t)other);
}

static void destroy_function(void *item)
{
	struct counted_function *function = item;

	function_code_destroy(function->code);
	g_free(function->counts);
	g_free(function->name);
	g_free(function);
}

static struct counted_function *function_at(struct executions *executions, uint64_t address)
{
	struct binary *binary = executions->program->binary;
	struct symbol symbol;
	uint64_t offset;

	if (!address || !binary_function_at(binary, address, &symbol) || symbol.is_stub ||
	    symbol.size > FUNCTION_MAX_BYTES || !binary_offset_of(binary, symbol.start, &offset))
		return NULL;

	void *key = GSIZE_TO_POINTER(symbol.start);
	struct counted_function *function = g_tree_lookup(executions->functions, key);

	if (function)
		return function;

	g_autofree uint8_t *bytes = g_malloc(symbol.size);
	size_t size = binary_read(binary, offset, bytes, symbol.size) ? symbol.size : 0;

	function = g_new0(struct counted_function, 1);
	function->name = g_strdup(symbol.name);
	function->is_local = symbol.is_local;
	function->code =
		function_code_decode(binary_arch(binary)->decoder, bytes, size, symbol.start);
	function->counts = g_new0(struct counted_instruction, function->code->count + 1);
	g_tree_insert(executions->functions, key, function);
	return function;
}

static struct code_place place_at(struct executions *executions, uint64_t address)
{
	struct counted_function *function = function_at(executions, address);
	const struct instruction *instruction =
		function ? function_code_at(function->code, address) : NULL;

	return (struct code_place){ instruction ? function : NULL, instruction };
}

static struct code_place place_of(struct executions *executions, const struct location *location)
{
	return place_at(executions, program_address(executions->program, location));
}

/* As place_of, for an address that must be an instruction's if the binary is the right one. */
static struct code_place checked_place(struct counting *counting, const struct location *location,
				       double amount)
{
	struct executions *executions = counting->executions;
	struct code_place place = place_of(executions, location);

	if (place.function)
		counting->fitting += amount;
	else if (function_at(executions, program_address(executions->program, location)))
		counting->misfitting += amount;
	else if (g_hash_table_contains(executions->program->modules, location->module))
		counting->unknown += amount;
	return place;
}

static uint64_t address_of(struct code_place place)
{
	return place.instruction ? place.instruction->address : 0;
}

static int compare_transfers(const void *one_item, const void *other_item)
{
	const struct transfer *one = one_item, *other = other_item;

	return compare_numbers(address_of(one->from), address_of(other->from))
		       ?: compare_numbers(address_of(one->to), address_of(other->to));
}

static void join_equal_transfers(GArray *transfers)
{
	struct transfer *all = (struct transfer *)transfers->data;
	guint kept = 0;

	g_array_sort(transfers, compare_transfers);
	for (guint i = 0; i < transfers->len; i++) {
		if (kept && compare_transfers(&all[kept - 1], &all[i]) == 0) {
			all[kept - 1].count += all[i].count;
			all[kept - 1].mispredicted += all[i].mispredicted;
		} else {
			all[kept++] = all[i];
		}
	}
	g_array_set_size(transfers, kept);
}

static void mark_blocks(struct counted_function *function)
{
	const struct function_code *code = function->code;

	for (size_t i = 0, jumps; i < code->count; i++) {
		const struct instruction *instruction = &code->instructions[i];

		function->counts[i].starts_block |=
			!i || function_code_jumps_to(code, instruction, &jumps) ||
			(instruction[-1].flow != FLOW_NEXT && instruction[-1].flow != FLOW_CALL);
	}
}

/* An interrupt is recorded as a branch too, from any instruction; so is its return, to any. */
static bool is_real_transfer(struct code_place from, struct code_place to)
{
	const struct instruction *branch = from.instruction;

	if (!branch)
		return place_is_entry(to);
	if (branch->flow == FLOW_NEXT || branch->flow == FLOW_END)
		return false;
	return !branch->target || !to.function || branch->target == address_of(to);
}

/* Until sum_ranges, `runs` has the ranges that start at the instruction. */
static void add_branch(struct counting *counting, const struct branch *branch)
{
	struct executions *executions = counting->executions;
	struct code_place start = place_of(executions, branch->key.start);
	struct code_place from = checked_place(counting, branch->key.from, (double)branch->count);
	struct code_place to = place_of(executions, branch->key.to);

	if (from.function && start.function == from.function &&
	    start.instruction <= from.instruction) {
		counts_at(start)->runs += branch->count;
		counts_at(from)->ranges_ended += branch->count;
		from.function->has_run = true;
	}
	if (!is_real_transfer(from, to))
		return;
	if (to.function && to.function == from.function)
		counts_at(to)->starts_block = true;
	g_array_append_vals(executions->transfers,
			    &(struct transfer){ from, to, branch->count, branch->mispredicted }, 1);
}

static void sum_ranges(struct counted_function *function)
{
	struct counted_instruction *counts = function->counts;

	for (size_t i = 1; i < function->code->count; i++)
		counts[i].runs += counts[i - 1].runs - counts[i - 1].ranges_ended;
}

static void count_branches(struct counting *counting)
{
	for (guint i = 0; i < counting->profile->branches->len; i++)
		if (profile_branch(counting->profile, i)->key.event == counting->event)
			add_branch(counting, profile_branch(counting->profile, i));
	executions_for_each(node, counting->executions)
	{
		mark_blocks(g_tree_node_value(node));
		sum_ranges(g_tree_node_value(node));
	}
}

/* A caller's location is any byte of its call. */
static struct code_place indirect_call_at(struct executions *executions,
					  const struct location *location)
{
	uint64_t address = program_address(executions->program, location);

	for (int back = 0; address && back < INSTRUCTION_MAX_BYTES; back++) {
		struct code_place place = place_at(executions, address - back);

		if (place.function)
			return place.instruction->flow == FLOW_CALL && !place.instruction->target
				       ? place
				       : (struct code_place){};
	}
	return (struct code_place){};
}

/* A sample's caller shows where an indirect call went. Its count is scaled later. */
static void add_sample(struct counting *counting, const struct stack *stack, double samples)
{
	struct executions *executions = counting->executions;
	struct code_place place = checked_place(counting, stack->location, samples);

	if (!place.function)
		return;
	counts_at(place)->samples += samples;
	place.function->has_run = true;

	struct transfer call = {
		.from = indirect_call_at(executions,
					 stack->caller ? stack->caller->location : NULL),
		.to = { place.function, place.function->code->instructions },
		.count = ceil(samples),
	};

	if (call.from.function)
		g_array_append_val(executions->transfers, call);
}

static void estimate_runs(struct counted_function *function)
{
	const struct function_code *code = function->code;
	struct counted_instruction *counts = function->counts;

	for (size_t first = 0, end = 0; first < code->count; first = end) {
		double samples = 0, working = 0;

		do {
			samples += counts[end].samples;
			working += !code->instructions[end].is_padding;
		} while (++end < code->count && !counts[end].starts_block);
		for (size_t i = first; i < end; i++)
			counts[i].runs = ceil(RUNS_PER_SAMPLE * samples / MAX(working, 1));
	}
}

/* The runs of an indirect call are divided among its targets as their samples are. */
static void scale_indirect_calls(GArray *transfers)
{
	struct transfer *all = (struct transfer *)transfers->data;

	join_equal_transfers(transfers);
	for (guint first = 0, end = 0; first < transfers->len; first = end) {
		double runs = (double)counts_at(all[first].from)->runs, samples = 0;

		for (; end < transfers->len &&
		       all[end].from.instruction == all[first].from.instruction;
		     end++)
			samples += (double)all[end].count;
		for (guint i = first; i < end; i++)
			all[i].count = round(runs * (double)all[i].count / samples);
	}
}

static void add_direct_calls(struct executions *executions, struct counted_function *function)
{
	for (size_t i = 0; i < function->code->count; i++) {
		const struct instruction *call = &function->code->instructions[i];

		if (!function->counts[i].runs || !call->target || call->flow == FLOW_BRANCH)
			continue;

		struct transfer transfer = { { function, call },
					     place_at(executions, call->target),
					     function->counts[i].runs };

		if (place_is_entry(transfer.to))
			g_array_append_val(executions->transfers, transfer);
	}
}

static void count_samples(struct counting *counting)
{
	const struct profile *profile = counting->profile;
	struct executions *executions = counting->executions;
	g_autoptr(GPtrArray) sampled = g_ptr_array_new();
	double samples = 0, weight = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (sample->key.event == counting->event && running_stack(&sample->key)) {
			samples += (double)sample->values.samples;
			weight += (double)sample->values.weight;
		}
	}
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (sample->key.event == counting->event && running_stack(&sample->key) &&
		    sample->values.weight)
			add_sample(counting, running_stack(&sample->key),
				   (double)sample->values.weight * samples / weight);
	}
	executions_for_each(node, executions)
	{
		mark_blocks(g_tree_node_value(node));
		estimate_runs(g_tree_node_value(node));
		g_ptr_array_add(sampled, g_tree_node_value(node));
	}
	scale_indirect_calls(executions->transfers);
	/* This adds functions to the tree. */
	for (guint i = 0; i < sampled->len; i++)
		add_direct_calls(executions, sampled->pdata[i]);
}

static bool follows_execution(const struct profile_event *event)
{
	return g_strcmp0(event->unit, "nanoseconds") == 0 ||
	       (g_regex_match_simple(
			"cycles|clk|^samples$|instructions|inst_retired|br_inst|branches",
			event->name ?: "samples", G_REGEX_CASELESS, 0) &&
		!strstr(event->name ?: "", "stall"));
}

/* NULL if there is none, as when perf was told to record only calls. */
static const struct branch *first_range(const struct profile *profile)
{
	for (guint i = 0; i < profile->branches->len; i++)
		if (profile_branch(profile, i)->key.start)
			return profile_branch(profile, i);
	return NULL;
}

/* The event with branch records; else the one with most samples, of those that suit if any does. */
static uint32_t choose_event(const struct profile *profile)
{
	uint64_t samples[PROFILE_MAX_EVENTS] = {};
	uint32_t best = 0;

	if (first_range(profile))
		return first_range(profile)->key.event;
	for (guint i = 0; i < profile->samples->len; i++)
		if (running_stack(&profile_sample(profile, i)->key))
			samples[profile_sample(profile, i)->key.event] +=
				profile_sample(profile, i)->values.samples;
	for (guint i = 1; i < profile->events->len; i++) {
		int gain = follows_execution(profile_event(profile, i)) -
			   follows_execution(profile_event(profile, best));

		if (samples[i] &&
		    (!samples[best] || gain > 0 || (!gain && samples[i] > samples[best])))
			best = i;
	}
	return best;
}

static bool check_fit(const struct counting *counting, GError **error)
{
	const char *path = counting->executions->program->path;
	double all = counting->fitting + counting->misfitting + counting->unknown;

	if (counting->misfitting > MOST_MISFIT_SHARE * all)
		return error_failed(error,
				    "%s is another build: %.0f%% of the sampled addresses are not "
				    "those of its instructions; give --binary the build that ran",
				    path, 100 * counting->misfitting / all);
	if (counting->fitting == 0)
		return error_failed(error,
				    "no sample of %s is in a function of %s; give --binary the "
				    "build that ran, and sample it for longer",
				    counting->executions->event->name, path);
	if (counting->unknown > MOST_MISFIT_SHARE * all)
		notice_once(
			"%.0f%% of the samples of %s are left out: their code has no symbol, or "
			"is in a function of over %lu KiB",
			100 * counting->unknown / all, path, FUNCTION_MAX_BYTES / 1024);
	return true;
}

struct executions *executions_count(const struct profile *profile, const struct view *view,
				    GError **error)
{
	g_autoptr(executions) executions = g_new0(struct executions, 1);
	struct counting counting = { executions, profile, choose_event(profile) };

	executions->functions = g_tree_new_full(compare_keys, NULL, NULL, destroy_function);
	executions->transfers = g_array_new(false, false, sizeof(struct transfer));
	executions->event = event_or_default(profile, counting.event);
	executions->has_branches = first_range(profile);
	executions->program = program_choose(profile, view, error);
	if (!executions->program)
		return NULL;
	if (executions->has_branches)
		count_branches(&counting);
	else
		count_samples(&counting);
	join_equal_transfers(executions->transfers);
	if (!check_fit(&counting, error))
		return NULL;
	if (!executions->has_branches && !follows_execution(executions->event))
		notice_once("an optimizer will take the samples of %s for how often code ran; "
			    "those of cycles or cpu-clock say that better",
			    executions->event->name);
	return g_steal_pointer(&executions);
}

void executions_destroy(struct executions *executions)
{
	if (!executions)
		return;
	g_array_unref(executions->transfers);
	g_tree_unref(executions->functions);
	program_destroy(executions->program);
	g_free(executions);
}
