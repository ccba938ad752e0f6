#include "arch/x86_64/patterns.h"

#include "arch/x86_64/registers.h"
#include "unwind/rows.h"

/* How many of V8's prologues mark its builtins. Node has over a thousand. */
#define V8_PROLOGUES 200
#define CALL_OPCODE 0xe8
#define CALL_BYTES 5
#define EXIT_WITH_RESULT "\x48\x89\xc7\xb8\x3c\0\0\0\x0f\x05"
#define RARE_BYTES "\xa2\x9c\xcd\xdc\xf4\x60\x3c\x05" /* the rarest first */
#define ENDBR64 "\xf3\x0f\x1e\xfa"

#define BYTES(text) text, sizeof(text) - 1
#define SIGNAL_32(saved_sp_offset) UNWIND_RULE(UNWIND_SIGNAL, 0, saved_sp_offset, 0, 0)

static const struct pattern {
	uint8_t word_bytes;
	const char *bytes;
	size_t size;
	uint64_t rule;
	bool is_planted;
	const char *until; /* the mark goes on to the end of these bytes */
	bool is_after;	   /* the mark is the one byte that follows */
} patterns[] = {
	/* Where signal handlers return to: the system call rt_sigreturn, or sigreturn. */
	{ 8, BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), RULE_SIGNAL, true },
	{ 8, BYTES("\xb8\x0f\0\0\0\x0f\x05"), RULE_SIGNAL, true },
	{ 4, BYTES("\xb8\xad\0\0\0\xcd\x80"), SIGNAL_32(188), true },
	{ 4, BYTES("\x58\xb8\x77\0\0\0\xcd\x80"), SIGNAL_32(32), true },
	/* Where glibc's makecontext has a function return to. It drops the arguments, by rbx. */
	{ 8, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), RULE_ROOT, true },
	{ 4, BYTES("\x8d\x24\x9c\x83\x3c\x24\0"), RULE_ROOT, true },
	/* glibc's swapcontext and setcontext: they load rsp, push the new pc and return to it. */
	{ 8, BYTES("\x48\x8b\xa2\xa0\0\0\0\x48\x8b\x9a\x80\0\0\0"), RULE_UNSUPPORTED, false,
	  "\x31\xc0\xc3" },
	{ 4, BYTES("\x8b\x60\x30\x51\x8b\x78\x24"), RULE_UNSUPPORTED, false, "\x8b\x40\x40\xc3" },
	{ 4, BYTES("\x8b\x60\x30\x8b\x48\x4c\x51"), RULE_UNSUPPORTED, false, "\x8b\x40\x40\xc3" },
	/* A child of glibc's clone or clone3 exits. The kernel has its pc in the parent's code. */
	{ 8, BYTES("\x5f\xff\xd0" EXIT_WITH_RESULT), RULE_ROOT, .is_after = true },
	{ 8, BYTES("\x4c\x89\xc7\xff\xd2" EXIT_WITH_RESULT), RULE_ROOT, .is_after = true },
	/* glibc's _start ends in a function that gives it its own address. */
	{ 4, BYTES("\xf4\x8b\x1c\x24\xc3"), UNWIND_RULE(UNWIND_OFFSET, UNWIND_RSP, 4, 0, 0) },
};

bool x86_is_padding(const uint8_t *bytes, size_t size)
{
	/* What no-ops and int3 are made of. */
	static const uint8_t allowed[] = { 0x00, 0x0f, 0x1f, 0x2e, 0x40, 0x44,
					   0x66, 0x80, 0x84, 0x90, 0xcc };

	for (size_t i = 0; i < size; i++)
		if (!memchr(allowed, bytes[i], sizeof(allowed)))
			return false;
	return true;
}

/*
 * V8's builtins keep frame pointers, as its JIT code does, and move the stack in ways that cannot
 * be followed. No compiler writes their prologue: push %rbp; mov %rsp, %rbp; push $frame_type.
 */
bool x86_is_v8_builtins(const struct bare_code *code)
{
	const uint8_t *at = code->bytes, *end = at + code->size;
	int count = 0;

	while ((at = memmem(at, end - at, BYTES("\x55\x48\x89\xe5\x6a")))) {
		at++;
		count++;
	}
	return count >= V8_PROLOGUES;
}

/* As memmem, but several times as fast in machine code: it looks for a byte that is rare there. */
static const uint8_t *find_bytes(const uint8_t *at, const uint8_t *end,
				 const struct pattern *pattern)
{
	const char *rare = NULL;

	for (const char *byte = RARE_BYTES; *byte && !rare; byte++)
		rare = memchr(pattern->bytes, *byte, pattern->size);

	size_t lead = rare ? rare - pattern->bytes : 0;

	for (; (size_t)(end - at) >= pattern->size; at++) {
		at = memchr(at + lead, pattern->bytes[lead], end - at - pattern->size + 1);
		if (!at)
			return NULL;
		at -= lead;
		if (!memcmp(at, pattern->bytes, pattern->size))
			return at;
	}
	return NULL;
}

static void find_pattern(const struct bare_code *code, const struct pattern *pattern, GArray *marks)
{
	const uint8_t *at = code->bytes, *end = at + code->size;

	for (; (at = find_bytes(at, end, pattern)); at += pattern->size) {
		const char *tail = pattern->until ?: "";
		const uint8_t *rest = at + pattern->size;
		const uint8_t *last =
			memmem(rest, MIN(end - rest, CODE_MARK_MAX_BYTES - 32), tail, strlen(tail));
		struct code_mark mark = { code->address + (at - code->bytes), 0, pattern->rule,
					  pattern->is_planted };

		if (!last)
			continue;
		mark.end = mark.start + (last - at) + strlen(tail);
		if (pattern->is_after)
			mark.start = mark.end++;
		if (mark.is_planted && at - code->bytes >= 4 && !memcmp(at - 4, BYTES(ENDBR64)))
			mark.start -= 4;
		g_array_append_val(marks, mark);
	}
}

void x86_find_marks(const struct bare_code *code, GArray *marks)
{
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (patterns[i].word_bytes == code->word_bytes)
			find_pattern(code, &patterns[i], marks);
}

bool x86_has_call_to(const uint8_t *bytes, size_t size, uint64_t address, uint64_t target)
{
	for (size_t at = 0; at + CALL_BYTES <= size; at++) {
		int32_t distance;

		memcpy(&distance, bytes + at + 1, sizeof(distance));
		if (bytes[at] == CALL_OPCODE && address + at + CALL_BYTES + distance == target)
			return true;
	}
	return false;
}
