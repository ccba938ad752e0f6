/* Folded stacks, ours or another tool's: "root;...;leaf COUNT". The root is taken for the task. */
#include "base/notice.h"
#include "base/text.h"
#include "input/formats/limits.h"
#include "input/formats/lines.h"
#include "input/formats/reader.h"
#include "profile/names.h"
#include "profile/waits.h"

#define BLANKS " \t\r"
#define CUT_MARK "[truncated]"
#define SUFFIX_LENGTH 4
#define EXPECTED "folded stacks look like 'main;work 12'"

/* A frame and the inlined ones after it, in the line that was read last. */
struct step {
	const char *text;
	const struct stack *stack;
};

struct reader {
	struct profile *profile;
	GHashTable *locations; /* by the text of a step */
	GStringChunk *texts;
	struct step *steps; /* INPUT_MOST_FRAMES of them */
	size_t step_count;
	const struct task *task;
	uint64_t stack_lines;
	uint64_t two_count_lines;
};

bool folded_recognises(const uint8_t *head, size_t size)
{
	return !memchr(head, 0, size);
}

/* 'k', 'j', 'i' or 0. */
static char suffix_of(const char *start, const char *end)
{
	return end - start > SUFFIX_LENGTH && end[-1] == ']' && end[-3] == '[' && end[-4] == '_' &&
			       strchr("kji", end[-2])
		       ? end[-2]
		       : 0;
}

/* The state that a frame such as "[sleeping]" names, or STATE_NONE. */
static enum thread_state state_of_frame(const char *name)
{
	for (enum thread_state state = STATE_RUNNING; *name == '[' && state < STATE_COUNT; state++)
		if (g_str_has_prefix(name + 1, state_names[state]) &&
		    strcmp(name + 1 + strlen(state_names[state]), "]") == 0)
			return state;
	return STATE_NONE;
}

static const struct location *make_location(struct profile *profile, const char *text)
{
	g_auto(GStrv) names = g_strsplit(text, ";", -1);
	struct location location = { .line_count = g_strv_length(names) };
	g_autofree struct source_line *lines = g_new0(struct source_line, location.line_count);
	char kind = suffix_of(names[0], strchr(names[0], 0));
	struct module module = { kind == 'k'   ? MODULE_KERNEL
				 : kind == 'j' ? MODULE_JIT
					       : MODULE_UNKNOWN };

	for (uint32_t i = 0; i < location.line_count; i++) {
		if (i || kind)
			names[i][strlen(names[i]) - SUFFIX_LENGTH] = 0;
		lines[location.line_count - 1 - i].function = names[i];
	}
	location.lines = lines;
	if (location.line_count == 1 && !kind &&
	    (state_of_frame(names[0]) || g_str_has_prefix(names[0], "[woken by "))) {
		module.kind = MODULE_STATE;
	} else if (location.line_count == 1 && *names[0] == '[' &&
		   g_str_has_suffix(names[0], "]") && !strchr(names[0], '/')) {
		module.path = names[0];
		location.line_count = 0;
	} else if (module.kind == MODULE_KERNEL) {
		module.path = "[kernel]";
	}
	location.module = profile_module(profile, &module);
	return profile_named_location(profile, &location);
}

/* Sorted files repeat most of the line before, which is then not looked up again. */
static const struct stack *take_step(struct reader *reader, size_t depth, const char *text)
{
	struct step *step = &reader->steps[depth];
	const struct location *location;

	if (depth < reader->step_count && strcmp(step->text, text) == 0)
		return step->stack;
	if (!g_hash_table_lookup_extended(reader->locations, text, (void **)&step->text,
					  (void **)&location)) {
		step->text = g_string_chunk_insert(reader->texts, text);
		location = make_location(reader->profile, text);
		g_hash_table_insert(reader->locations, (void *)step->text, (void *)location);
	}
	reader->step_count = depth + 1;
	step->stack = profile_stack(reader->profile, depth ? step[-1].stack : NULL, location);
	return step->stack;
}

static bool read_frames(struct reader *reader, char *at, struct sample_key *key, GError **error)
{
	for (size_t depth = 0, frames = 0; *(at += *at == ';'); depth++) {
		char *text = at, *end = strchrnul(at, ';');
		size_t count = 1;

		for (char *next; *end && suffix_of(end + 1, next = strchrnul(end + 1, ';')) == 'i';
		     count++)
			end = next;
		if (count > INPUT_MOST_INLINED)
			return error_failed(
				error, "more than %d inlined frames in a row, which is the limit",
				INPUT_MOST_INLINED);
		if ((frames += count) > INPUT_MOST_FRAMES)
			return error_failed(error,
					    "a stack of more than %s frames, which is the limit",
					    COUNT_TEXT(INPUT_MOST_FRAMES));
		at = end + (*end != 0);
		*end = 0;
		key->stack = take_step(reader, depth, text);
	}
	return true;
}

/* Drops blanks around frames, and empty frames. */
static void tidy_frames(char *text)
{
	if (*text != ';' && !strstr(text, ";;") && !strstr(text, "; ") && !strstr(text, " ;") &&
	    !strchr(text, '\t'))
		return;

	g_autofree char *copy = g_strdup(text);
	char *end = text;

	*end = 0;
	for (char *rest = copy, *frame; (frame = strsep(&rest, ";"));)
		if (*g_strstrip(frame))
			end = stpcpy(stpcpy(end, end > text ? ";" : ""), frame);
}

/* If something was inlined into it, it is only a function of that name. */
static bool starts_with_cut_mark(const char *text)
{
	if (!g_str_has_prefix(text, CUT_MARK))
		return false;
	text += strlen(CUT_MARK);
	return !*text || (*text == ';' && suffix_of(text + 1, strchrnul(text + 1, ';')) != 'i');
}

static bool read_stack(struct reader *reader, char *text, struct sample_key *key, GError **error)
{
	char *root = text, *root_end = strchrnul(root, ';');
	const char *comm = "[unknown]";

	/* A frame with a suffix is code, so the line names no task. */
	if (!suffix_of(root, root_end)) {
		comm = root;
		text = root_end + (*root_end != 0);
		*root_end = 0;
	}
	if (!reader->task || strcmp(reader->task->comm, comm) != 0)
		reader->task = profile_task(reader->profile, &(struct task){ .comm = comm });
	key->task = reader->task;
	key->truncated = starts_with_cut_mark(text);
	return read_frames(reader, text + (key->truncated ? strlen(CUT_MARK) : 0), key, error);
}

/* Cuts the last word and the blanks before it off the text, and returns it; NULL if it is all. */
static char *cut_last_word(char *text)
{
	char *word = strchr(text, 0);

	while (word > text && !strchr(BLANKS, word[-1]))
		word--;
	if (word == text)
		return NULL;
	word[-1] = 0;
	g_strchomp(text);
	return word;
}

static bool ends_in_number(const char *text)
{
	const char *end = strchr(text, 0), *digits = end;

	while (digits > text && g_ascii_isdigit(digits[-1]))
		digits--;
	return digits < end && digits > text && strchr(BLANKS, digits[-1]);
}

static bool parse_count(struct reader *reader, char *word, uint64_t *count, GError **error)
{
	if (!word || !strpbrk(word, G_CSET_DIGITS) || word[strspn(word, G_CSET_DIGITS ".,+-eE")])
		return error_failed(error, "%s; " EXPECTED,
				    reader->stack_lines
					    ? "it does not end in a space and a count"
					    : "not a saved profile (pprof), perf.data, perf script "
					      "text or folded stacks; if this line is a title, put "
					      "'#' before it");
	if (word[strspn(word, G_CSET_DIGITS)])
		return error_failed(
			error, "the count '%.40s' is not a whole number of plain digits", word);
	if (!g_ascii_string_to_unsigned(word, 10, 0, INT64_MAX - reader->profile->accounting.shown,
					count, NULL))
		return error_failed(error, "the counts add up to more than 2^63; scale them down");
	return true;
}

static bool read_line(char *line, uint64_t number, void *context, GError **error)
{
	struct reader *reader = context;
	struct sample_key key = {};
	uint64_t count = 0;

	line += strspn(line, BLANKS);
	if (!*line || *line == '#')
		return true;
	if (!parse_count(reader, cut_last_word(line), &count, error))
		return false;
	reader->stack_lines++;
	reader->two_count_lines += ends_in_number(line);
	tidy_frames(line);
	if (!read_stack(reader, line, &key, error))
		return false;
	if (count)
		profile_add(reader->profile, &key, &(struct sample_values){ count, count });
	return true;
}

/* The level that a stack's leaf names, or -1. */
static int leaf_level(const struct stack *stack)
{
	const char *name =
		stack && !stack->location->module->kind ? stack->location->module->path : NULL;
	g_autofree char *bare = name ? g_strndup(name + 1, strlen(name) - 2) : NULL;

	return bare ? NAME_INDEX(level_names, bare) : -1;
}

static bool move_leaf_to_level(struct sample_key *key, void *unused)
{
	key->level = leaf_level(key->stack);
	key->stack = key->stack->caller;
	return true;
}

/* `mem` ends every stack in a level. "[unknown]" alone proves nothing, as it is also a frame. */
static void find_levels(struct profile *profile)
{
	bool has_known = false;

	for (guint i = 0; i < profile->samples->len; i++) {
		int level = leaf_level(profile_sample(profile, i)->key.stack);

		if (level < 0)
			return;
		has_known |= level != LEVEL_UNKNOWN;
	}
	if (has_known) {
		profile->kind = PROFILE_MEMORY;
		profile_rekey(profile, move_leaf_to_level, NULL);
	}
}

static enum thread_state state_of_stack(const struct stack *stack)
{
	enum thread_state state = STATE_NONE;

	for (; stack; stack = stack->caller)
		if (location_is_state(stack->location))
			state = state_of_frame(stack->location->lines->function);
	return state;
}

/* The text does not say how many waits ended, so none counts as one that did. */
static bool move_frame_to_state(struct sample_key *key, void *unused)
{
	key->state = state_of_stack(key->stack);
	key->unfinished = true;
	return true;
}

/* If every stack has a state, the counts are microseconds. */
static void find_states(struct profile *profile)
{
	struct profile_event event = { .name = "off-cpu", .unit = "nanoseconds", .waits = true };

	if (!profile->samples->len || profile->accounting.shown > INT64_MAX / 1000)
		return;
	for (guint i = 0; i < profile->samples->len; i++) {
		enum thread_state state = state_of_stack(profile_sample(profile, i)->key.stack);

		if (!state)
			return;
		event.name = state == STATE_RUNNING ? "wall" : event.name;
	}
	profile_add_event(profile, &event);
	profile_rekey(profile, move_frame_to_state, NULL);
	profile->accounting.shown = profile->samples->len;
	for (guint i = 0; i < profile->samples->len; i++) {
		struct sample *sample = profile->samples->pdata[i];

		sample->values = (struct sample_values){ 1, 1000 * sample->values.weight };
	}
}

struct profile *folded_read(FILE *stream, const char *path, const struct input_options *options,
			    GError **error)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	g_autoptr(GHashTable) locations = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64 * KIB);
	g_autofree struct step *steps = g_new(struct step, INPUT_MOST_FRAMES);
	struct reader reader = { profile, locations, texts, steps };

	if (!lines_read(stream, read_line, &reader, error))
		return NULL;
	if (reader.two_count_lines > 1 && reader.two_count_lines == reader.stack_lines)
		notice("%s: every line ends in two numbers, and the last was taken as its count; "
		       "to compare two profiles, give both to 'hotmap diff'",
		       path);
	find_states(profile);
	if (!profile->events->len)
		find_levels(profile);
	input_account_for_all(profile);
	return g_steal_pointer(&profile);
}
