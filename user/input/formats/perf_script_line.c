#include "input/formats/perf_script_line.h"

#include <glib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS G_CSET_DIGITS
#define HEX_DIGITS DIGITS "abcdef"
#define INLINED_MARK " (inlined)"
/* The least to which perf pads each field, with the blank before it. */
#define TID_WIDTH 6
#define PERIOD_WIDTH 11
#define ADDRESS_WIDTH 17
/* A comm has at most 8 words, and all other fields up to the event 6. */
#define MOST_LEADING_WORDS 16

struct word {
	char *text; /* not terminated; NULL past the last word */
	size_t length;
	size_t width; /* with the blanks before it */
};

static struct word word_at(const char *at)
{
	size_t blanks = strspn(at, BLANKS), length = strcspn(at + blanks, BLANKS);

	return (struct word){ length ? (char *)at + blanks : NULL, length, blanks + length };
}

static struct word word_after(struct word word)
{
	return word.text ? word_at(word.text + word.length) : word;
}

static bool consists_of(struct word word, const char *characters)
{
	return word.text && strspn(word.text, characters) == word.length;
}

static bool ends_in(struct word word, char last)
{
	return word.text && word.text[word.length - 1] == last;
}

static bool is_time(struct word word)
{
	return ends_in(word, ':') && g_ascii_isdigit(*word.text) &&
	       strspn(word.text, DIGITS ".") == word.length - 1 &&
	       memchr(word.text, '.', word.length);
}

static bool is_cpu(struct word word)
{
	return ends_in(word, ']') && *word.text == '[' && word.length > 2 &&
	       strspn(word.text + 1, DIGITS "-") == word.length - 2;
}

static bool is_address(struct word word)
{
	return word.width >= ADDRESS_WIDTH && word.length <= 16 && consists_of(word, HEX_DIGITS);
}

static bool has_time(const char *line)
{
	struct word word = word_at(line);

	for (int i = 0; i < MOST_LEADING_WORDS && !is_time(word); i++)
		word = word_after(word);
	return is_time(word);
}

/* Branches, registers and instruction bytes follow the file, and are no part of the frame. */
static char *cut_after_file(char *frame)
{
	if (!frame || g_str_has_suffix(frame, ")"))
		return frame;

	char *at = frame;

	while ((at = strstr(at, " (")) && at[2] != '/' && at[2] != '[')
		at++;
	for (int depth = 0; at && *++at;) {
		depth += (*at == '(') - (*at == ')');
		if (!depth)
			at[1] = 0;
	}
	return frame;
}

/*
 * Fields such as a data address or a weight look like the sampled address. They come before it, but
 * for the physical address, after which no symbol follows.
 */
static char *find_frame(struct word word)
{
	char *named = NULL, *bare = NULL;

	/* Text that was pasted may have lost its padding. */
	if (consists_of(word, HEX_DIGITS) && g_str_has_suffix(word.text, ")"))
		named = word.text;
	for (; word.text; word = word_after(word)) {
		struct word next = word_after(word);

		if (is_address(word))
			*(next.text && !is_address(next) && *next.text != '|' ? &named : &bare) =
				word.text;
	}
	return named ?: bare;
}

static void parse_ids(struct word word, struct script_sample *sample)
{
	const char *slash = memchr(word.text, '/', word.length);

	/* Alone, it is the thread's by default. */
	sample->pid = slash ? g_ascii_strtoull(word.text, NULL, 10) : 0;
	sample->tid = g_ascii_strtoull(slash ? slash + 1 : word.text, NULL, 10);
}

static uint64_t parse_time(struct word word)
{
	char *fraction;
	uint64_t time_ns = g_ascii_strtoull(word.text, &fraction, 10);

	fraction++;
	for (int digit = 0; digit < 9; digit++)
		time_ns = time_ns * 10 + (g_ascii_isdigit(*fraction) ? *fraction++ - '0' : 0);
	return time_ns;
}

/* From the last of the words back to the comm, which is whatever is left. */
static void parse_leading(const struct word *words, int count, struct script_sample *sample)
{
	int all = count;

	if (count && !sample->has_time && words[count - 1].width >= PERIOD_WIDTH - (count == 1) &&
	    consists_of(words[count - 1], DIGITS))
		sample->period = g_ascii_strtoull(words[--count].text, NULL, 10);
	/* -F +misc gives the mode in letters. */
	if (count > 1 && sample->has_time && consists_of(words[count - 1], "KUHGgMESp") &&
	    (is_cpu(words[count - 2]) || consists_of(words[count - 2], DIGITS "/-")))
		count--;
	if (count && is_cpu(words[count - 1]))
		sample->cpu_plus_one = g_ascii_strtoull(words[--count].text + 1, NULL, 10) + 1;
	if (count && consists_of(words[count - 1], DIGITS "/-") &&
	    (words[count - 1].width >= TID_WIDTH - (count == 1) || sample->has_time ||
	     sample->cpu_plus_one))
		parse_ids(words[--count], sample);
	sample->has_fields |= count < all;
	if (count) {
		words[count - 1].text[words[count - 1].length] = 0;
		sample->comm = words[0].text;
	}
}

void script_parse_sample(char *line, struct script_sample *sample)
{
	struct word words[MOST_LEADING_WORDS], word = word_at(line);
	int count = 0;

	*sample = (struct script_sample){ .has_time = has_time(line) };
	while (word.text && count < MOST_LEADING_WORDS &&
	       !(sample->has_time ? is_time(word)
				  : ends_in(word, ':') || is_address(word) ||
					    g_str_has_prefix(word.text, "PERF_RECORD_"))) {
		words[count++] = word;
		word = word_after(word);
	}
	if (sample->has_time) {
		sample->time_ns = parse_time(word);
		word = word_after(word);
		if (consists_of(word, DIGITS) &&
		    (ends_in(word_after(word), ':') ||
		     word.width == MAX(PERIOD_WIDTH, word.length + 1))) {
			sample->period = g_ascii_strtoull(word.text, NULL, 10);
			word = word_after(word);
		}
	}

	bool is_record = word.text && g_str_has_prefix(word.text, "PERF_RECORD_");
	bool is_event = !is_record && ends_in(word, ':');

	sample->record = is_record ? word.text : NULL;
	sample->frame =
		is_record ? NULL : cut_after_file(find_frame(is_event ? word_after(word) : word));
	if (is_event) {
		word.text[word.length - 1] = 0;
		sample->event = word.text;
	}
	sample->has_fields = sample->has_time || is_event || sample->frame;
	parse_leading(words, count, sample);
}

bool script_line_is_frame(const char *line, bool is_timed)
{
	struct word first = word_at(line);

	if (!consists_of(first, HEX_DIGITS) || first.length > 16 ||
	    (*line != '\t' && has_time(line)))
		return false;
	if (*line == '\t' || first.width > ADDRESS_WIDTH)
		return true;
	/*
	 * Pasting changes the blanks. A line with a file at its end is then a frame, unless it is
	 * padded as a sample's own: to an address, or to a comm such as "dd".
	 */
	return g_str_has_suffix(line, ")") &&
	       (first.width < ADDRESS_WIDTH - 1 || first.text == line || is_timed);
}

static void cut_offset(char *name)
{
	char *plus = strrchr(name, '+');

	if (plus && g_str_has_prefix(plus, "+0x") && !plus[3 + strspn(plus + 3, HEX_DIGITS)])
		*plus = 0;
}

/* Cuts " (FILE)" off the end. A symbol may end in parentheses too, and a file may hold some. */
static char *cut_file(char *text)
{
	char *last = strchr(text, 0) - 1, *open = last;

	if (!*text || *last != ')')
		return NULL;
	for (int depth = 1; depth && open > text;) {
		open--;
		depth += (*open == ')') - (*open == '(');
	}
	if (open == text || open[-1] != ' ' || (!strchr("/[.", open[1]) && strchr(open, ' ')))
		return NULL;
	open[-1] = *last = 0;
	cut_offset(open + 1);
	return open + 1;
}

static const char *known(const char *name)
{
	return name && *name && strcmp(name, "[unknown]") != 0 ? name : NULL;
}

bool script_parse_frame(char *line, struct script_frame *frame)
{
	struct word first = word_at(line);

	if (!consists_of(first, HEX_DIGITS))
		return false;
	*frame = (struct script_frame){ g_ascii_strtoull(first.text, NULL, 16) };

	char *symbol = first.text + first.length;
	const char *file = cut_file(symbol);

	cut_offset(g_strstrip(symbol));
	frame->is_inlined = g_strcmp0(file, "inlined") == 0;
	frame->symbol = known(symbol);
	frame->file = frame->is_inlined ? NULL : known(file);
	return true;
}

bool script_parse_source(char *line, struct script_source *source)
{
	if (strspn(line, " ") != 2 || has_time(line) || script_line_is_frame(line, false))
		return false;
	for (struct word word = word_after(word_at(line)); word.text; word = word_after(word))
		if (is_address(word))
			return false;
	*source = (struct script_source){ .is_inlined = g_str_has_suffix(line, INLINED_MARK) };
	if (source->is_inlined)
		line[strlen(line) - strlen(INLINED_MARK)] = 0;

	char *colon = strrchr(line, ':');

	/* With no line to give, perf prints "??:0", "FILE[ADDRESS]" or "SYMBOL+OFFSET". */
	if (colon && consists_of(word_at(colon + 1), DIGITS) &&
	    (source->line = g_ascii_strtoull(colon + 1, NULL, 10))) {
		*colon = 0;
		source->file = line + 2;
	}
	return true;
}
