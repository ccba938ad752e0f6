#include "input/formats/perf_script.h"

#include <inttypes.h>

#include "base/notice.h"
#include "base/text.h"
#include "input/formats/limits.h"
#include "input/formats/lines.h"
#include "input/formats/perf_script_line.h"
#include "sys/cpus.h"

#define HOST_COMMENT "# hostname : "
#define LOST_RECORD "PERF_RECORD_LOST lost "
/* No counter is wider, so sums of weights stay far from overflow. */
#define MAX_COUNT (1UL << 48)

/* A line of a call chain. Its strings are the profile's. */
struct chain_line {
	uint64_t address;
	const struct module *module;
	struct source_line source;
	bool is_inlined;
};

struct reader {
	struct profile *profile;
	const struct detail *detail;
	bool is_timed; /* a sample had a time, so all have */
	uint64_t first_ns, last_ns;
	uint64_t other_lines, first_other_line;

	/* The sample whose lines are being read. */
	uint64_t sample_line; /* 0 if there is none */
	struct sample_key key;
	const char *event;
	uint64_t period;
	bool has_fields;
	bool has_chain;
	bool reached_user_code;
	GArray *frames; /* struct chain_line, innermost first */
};

static bool ends_in_count(const char *line)
{
	size_t length = strlen(line);

	while (length && g_ascii_isdigit(line[length - 1]))
		length--;
	return line[length] && length && g_ascii_isspace(line[length - 1]);
}

/* Some line has perf's fields, and is none that folded text could have. */
bool perf_script_recognises(const uint8_t *head, size_t size)
{
	g_autofree char *text = g_strndup((const char *)head, size);
	char *rest = text ? text + text_mark_length(text) : NULL;
	struct script_sample sample;

	if (!text || strlen(text) < size)
		return false;
	if (g_str_has_prefix(rest, "# ========") && strstr(rest, "# captured on"))
		return true;
	/* The last line may be cut off, and so lack its count. */
	for (char *line; (line = strsep(&rest, "\r\n")) && (rest || !strchr(line, ';'));) {
		if (*line == '#' || ends_in_count(g_strchomp(line)))
			continue;
		if (script_line_is_frame(line, false))
			return true;
		script_parse_sample(line, &sample);
		if (sample.has_time || sample.frame)
			return true;
	}
	return false;
}

static bool is_kernel_file(const char *file)
{
	const char *name = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;

	return g_str_has_prefix(name, "[kernel") || g_str_has_prefix(name, "vmlinux") ||
	       g_str_has_suffix(name, ".ko") || strstr(name, ".ko.");
}

/* The same modules as the recording itself would give. */
static struct module module_of(const struct reader *reader, const struct script_frame *frame)
{
	const char *file = frame->file;
	/* Beyond user code, a high address comes from a register that held no frame pointer. */
	bool is_high = (int64_t)frame->address < 0 && !reader->reached_user_code;

	if (g_strcmp0(file, "[vsyscall]") != 0 && (is_high || (file && is_kernel_file(file))))
		return (struct module){ .kind = MODULE_KERNEL, .path = "[kernel]" };
	if (!file || g_str_has_prefix(file, "[stack") || strcmp(file, "[heap]") == 0)
		return (struct module){ .kind = MODULE_UNKNOWN };
	if (strcmp(file, "//anon") == 0 || g_str_has_prefix(file, "[JIT]") ||
	    (strstr(file, "/perf-") && g_str_has_suffix(file, ".map")))
		return (struct module){ .kind = MODULE_JIT, .pid = reader->key.task->pid };
	return (struct module){ .kind = MODULE_FILE, .path = file };
}

static bool add_frame(struct reader *reader, char *text, GError **error)
{
	struct script_frame frame;

	if (!script_parse_frame(text, &frame))
		return true;
	if (reader->frames->len == INPUT_MOST_FRAMES)
		return error_failed(error, "a stack of more than %s frames, which is the limit",
				    COUNT_TEXT(INPUT_MOST_FRAMES));

	struct module module = module_of(reader, &frame);
	struct chain_line line = { frame.address,
				   profile_module(reader->profile, &module),
				   { profile_string(reader->profile, frame.symbol) },
				   frame.is_inlined };

	reader->reached_user_code |= module.kind != MODULE_KERNEL;
	g_array_append_val(reader->frames, line);
	return true;
}

/* Inlined functions have lines of their own, before that of the function that holds them. */
static const struct stack *make_stack(struct reader *reader)
{
	const struct chain_line *frames = (const struct chain_line *)reader->frames->data;
	struct source_line lines[INPUT_MOST_INLINED];
	const struct stack *stack = NULL;

	for (guint end = reader->frames->len, start; end; end = start) {
		const struct chain_line *outer = &frames[end - 1];
		struct location location = { .module = outer->module,
					     .offset = outer->address,
					     .address = outer->address,
					     .lines = lines };

		for (start = end - 1; start && frames[start - 1].is_inlined &&
				      frames[start - 1].address == outer->address &&
				      end - start < INPUT_MOST_INLINED;)
			start--;
		for (guint i = start; i < end; i++)
			if (frames[i].source.function)
				lines[location.line_count++] = frames[i].source;
		stack = profile_stack(reader->profile, stack,
				      profile_named_location(reader->profile, &location));
	}
	return stack;
}

static void count_other_line(struct reader *reader, uint64_t number)
{
	if (!reader->other_lines++)
		reader->first_other_line = number;
}

static int event_index(struct profile *profile, const char *name)
{
	bool is_clock = g_str_has_prefix(name, "cpu-clock") || g_str_has_prefix(name, "task-clock");

	return profile_add_event(
		profile, &(struct profile_event){ .name = name,
						  .unit = is_clock ? "nanoseconds" : "count" });
}

static bool end_sample(struct reader *reader, GError **error)
{
	uint64_t line = reader->sample_line;

	if (!line)
		return true;
	reader->key.stack = make_stack(reader);
	g_array_set_size(reader->frames, 0);
	reader->sample_line = 0;
	/* Before the first time or frame, a line is a title or one of perf's warnings. */
	if (!reader->key.stack && !reader->is_timed &&
	    !(reader->has_fields && reader->profile->samples->len)) {
		count_other_line(reader, line);
		return true;
	}

	int event = event_index(reader->profile, reader->event ?: "samples");

	if (event < 0)
		return error_failed(error, "more than %d events, which is the limit",
				    PROFILE_MAX_EVENTS);
	reader->key.event = event;
	profile_add(reader->profile, &reader->key,
		    &(struct sample_values){ 1, CLAMP(reader->period, 1, MAX_COUNT) });
	return true;
}

static bool begin_sample(struct reader *reader, const struct script_sample *sample, uint64_t number,
			 GError **error)
{
	if (!end_sample(reader, error))
		return false;
	reader->event = profile_string(reader->profile, sample->event);
	reader->key = (struct sample_key){
		.task = profile_task(reader->profile,
				     &(struct task){ sample->pid, sample->tid, sample->comm }),
	};
	if (reader->detail->cpus && sample->cpu_plus_one <= CPUS_MAX)
		reader->key.cpu_plus_one = sample->cpu_plus_one;
	if (sample->has_time) {
		reader->first_ns =
			reader->is_timed ? MIN(reader->first_ns, sample->time_ns) : sample->time_ns;
		reader->last_ns = MAX(reader->last_ns, sample->time_ns);
		reader->is_timed = true;
	}
	reader->sample_line = number;
	reader->period = sample->period;
	reader->has_fields = sample->has_fields;
	reader->has_chain = reader->reached_user_code = false;
	return !sample->frame || add_frame(reader, sample->frame, error);
}

static bool read_chain_line(struct reader *reader, char *line, uint64_t number, GError **error)
{
	/* Under -F ip,sym the sample's own line is empty. */
	if (!reader->sample_line && !begin_sample(reader, &(struct script_sample){}, number, error))
		return false;
	/* What looked like the sampled place on that line was some other field. */
	if (!reader->has_chain) {
		g_array_set_size(reader->frames, 0);
		reader->reached_user_code = false;
	}
	reader->has_chain = true;
	return add_frame(reader, line, error);
}

static bool read_source_line(struct reader *reader, char *line)
{
	struct script_source source;

	if (!reader->frames->len || !script_parse_source(line, &source))
		return false;

	struct chain_line *frame =
		&g_array_index(reader->frames, struct chain_line, reader->frames->len - 1);

	frame->source.file = profile_string(reader->profile, source.file);
	frame->source.line = source.line;
	frame->is_inlined |= source.is_inlined;
	return true;
}

static bool read_sample_line(struct reader *reader, char *line, uint64_t number, GError **error)
{
	struct script_sample sample;

	script_parse_sample(line, &sample);
	if (sample.record && g_str_has_prefix(sample.record, LOST_RECORD))
		tally_add(reader->profile->accounting.lost, "perf-buffer-full",
			  g_ascii_strtoull(sample.record + strlen(LOST_RECORD), NULL, 10) %
				  MAX_COUNT);
	if (sample.record)
		return end_sample(reader, error);
	if (sample.has_time || !reader->is_timed)
		return begin_sample(reader, &sample, number, error);
	count_other_line(reader, number);
	return true;
}

static bool read_line(char *line, uint64_t number, void *context, GError **error)
{
	struct reader *reader = context;

	if (g_str_has_prefix(line, HOST_COMMENT))
		profile_set_label(reader->profile, "host", line + strlen(HOST_COMMENT));
	if (!*line && !reader->is_timed)
		return end_sample(reader, error);
	/* -F +srccode starts its lines with a bar. */
	if (!*line || *line == '|' || (*line == '#' && strchr(" \t", line[1])))
		return true;
	if (script_line_is_frame(line, reader->is_timed))
		return read_chain_line(reader, line, number, error);
	return read_source_line(reader, line) || read_sample_line(reader, line, number, error);
}

struct profile *perf_script_read(FILE *stream, const char *path,
				 const struct input_options *options, GError **error)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct chain_line));
	struct reader reader = { profile, &options->detail, .frames = frames };

	if (!lines_read(stream, read_line, &reader, error) || !end_sample(&reader, error))
		return NULL;
	if (reader.other_lines)
		notice("%s: left out %s line%s that no sample of 'perf script' has, from line "
		       "%" PRIu64,
		       path, COUNT_TEXT(reader.other_lines), reader.other_lines == 1 ? "" : "s",
		       reader.first_other_line);
	/* perf's clock starts at boot, so only the duration is known. */
	if (reader.is_timed)
		profile_add_window(profile, (struct window){ 0, (reader.last_ns - reader.first_ns) %
									(1UL << 62) });
	profile->scope = profile_string(profile, "printed by perf script");
	input_account_for_all(profile);
	profile->accounting.taken += tally_sum(profile->accounting.lost);
	return g_steal_pointer(&profile);
}
