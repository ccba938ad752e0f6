/*
 * A sample at each instruction of code in HotSpot's shapes must find the caller. The words are an
 * assembler's. Beside each is the state before it runs, which the test puts on a stack of its own.
 */
#include "runtimes/common/host_port.h"
#include "support/test.h"

#include "runtimes/hotspot/walk.h"

#define MEMORY 0x10000UL
#define BLOB_NAME (MEMORY + 0x100)
#define CALLER (MEMORY + 0x1004)
#define CODE (MEMORY + 0x2000)
#define CALLER_SP (MEMORY + 0x7000)
/* Compiled code keeps any value in x29. */
#define CALLER_X29 0x1234
#define SIGNATURE 0x005a000000000000UL
#define BL 0x94000010

enum state {
	LIVE,	/* x29 and x30 are the caller's, and the stack has neither */
	SAVED,	/* the record is stored, and x30 is spent */
	FRAMED, /* the same, and x29 points at it */
	LINKED, /* the same, but x30 is still good */
};

struct row {
	uint32_t word;
	uint32_t depth; /* of sp, below the caller's */
	enum state state;
};

struct shape {
	const char *name;
	uint32_t frame_bytes, prologue_length;
	uint32_t version; /* if it is the interpreter's code */
	const struct row *rows;
	size_t count;
};

#define ROWS(...)                                                                                  \
	.rows = (const struct row[]){ __VA_ARGS__ },                                               \
	.count = sizeof((const struct row[]){ __VA_ARGS__ }) / sizeof(struct row)

static uint8_t memory[0x8000];

static bool read_memory(struct runtime_port *port, void *to, size_t bytes, uint64_t address)
{
	if (address - MEMORY > sizeof(memory) - bytes)
		return false;
	memcpy(to, memory + (address - MEMORY), bytes);
	return true;
}

static void put(uint64_t address, const void *from, size_t bytes)
{
	memcpy(memory + (address - MEMORY), from, bytes);
}

static void set_member(struct hotspot_walk *walk, enum hotspot_fact member, uint64_t value)
{
	walk->vm.facts[member] = 8UL * member;
	walk->blob.words[member] = value;
}

static void stop_at(struct hotspot_walk *walk, const struct shape *shape, size_t index)
{
	const struct row *row = &shape->rows[index];
	uint64_t *registers = walk->common.registers.general;

	memset(memory, 0, sizeof(memory));
	put(BLOB_NAME, shape->name, strlen(shape->name));
	put(CALLER - 4, &(uint32_t){ BL }, 4);
	for (size_t i = 0; i < shape->count; i++)
		put(CODE + 4 * i, &shape->rows[i].word, 4);
	if (row->state != LIVE)
		put(CALLER_SP - 16, (uint64_t[]){ CALLER_X29, CALLER | SIGNATURE }, 16);
	walk->at = (struct native_frame){ CODE + 4 * index, CALLER_SP - row->depth,
					  row->state >= FRAMED ? CALLER_SP - 16 : CALLER_X29 };
	walk->link = row->state == LIVE || row->state == LINKED ? CALLER : CODE;
	walk->is_leaf = walk->is_interrupted = true;
	walk->layout.version = shape->version ?: 17;
	walk->vm.heaps[0] = (struct hotspot_heap){ MEMORY, 0x4000 };
	walk->blob_address = CODE;
	set_member(walk, HOTSPOT_BLOB_NAME, BLOB_NAME);
	set_member(walk, HOTSPOT_BLOB_CODE, CODE);
	set_member(walk, HOTSPOT_BLOB_BYTES, 4 * shape->count);
	set_member(walk, HOTSPOT_BLOB_FRAME_WORDS, shape->frame_bytes / 8);
	set_member(walk, HOTSPOT_BLOB_FRAME_COMPLETE, 4UL * shape->prologue_length);
	registers[shape->version < 20 ? UNWIND_X13 : UNWIND_X19] = CALLER_SP;
	registers[shape->version == 25 ? UNWIND_X9 : UNWIND_X20] = CALLER_SP;
	if (shape->version == 25 && index && shape->rows[index - 1].word == A64_X20_FROM_X9)
		registers[UNWIND_X20] = CALLER_SP;
}

static int step(struct hotspot_walk *walk, const struct shape *shape)
{
	if (shape->version)
		return hotspot_step_between_frames(walk);

	int built = hotspot_built(walk);

	return built != HOTSPOT_BUILT_UNKNOWN || shape->frame_bytes
		       ? hotspot_return_by_size(walk, built, shape->prologue_length)
		       : hotspot_return_from_unsized(walk);
}

static void check(const struct shape *shape)
{
	struct runtime_port port = { read_memory };

	for (size_t i = 0; i < shape->count; i++) {
		g_autofree struct hotspot_walk *walk = g_new0(struct hotspot_walk, 1);

		walk->common.port = (uintptr_t)&port;
		stop_at(walk, shape, i);

		int end = step(walk, shape);

		if (end != STACK_GOES_ON || walk->at.pc != CALLER || walk->at.sp != CALLER_SP ||
		    walk->at.fp != CALLER_X29)
			fail_msg("at %zu, %08x: end %d, pc %lx, sp %lx, x29 %lx", i,
				 shape->rows[i].word, end, walk->at.pc, walk->at.sp, walk->at.fp);
	}
}

/* clang-format off */
static void a_compiled_method(void **state)
{
	check(&(struct shape){ "nmethod", 48, 11, ROWS(
		{ 0xb9400828, 0, LIVE },        /* ldr w8, [x1, #8] */
		{ 0x6b08013f, 0, LIVE },        /* cmp w9, w8 */
		{ 0x54000040, 0, LIVE },        /* b.eq .+8 */
		{ 0x17fffc00, 0, LIVE },        /* b .-4096 */
		{ 0xd14053e9, 0, LIVE },        /* sub x9, sp, #0x14000 */
		{ 0xf900013f, 0, LIVE },        /* str xzr, [x9] */
		{ 0xd503231f, 0, LIVE },        /* paciaz */
		{ 0xd100c3ff, 0, LIVE },        /* sub sp, sp, #48 */
		{ 0xa9027bfd, 48, LIVE },       /* stp x29, x30, [sp, #32] */
		{ 0xb9402388, 48, SAVED },      /* ldr w8, [x28, #32] */
		{ 0x54000801, 48, SAVED },      /* b.ne .+256 */
		{ 0x910043fd, 48, SAVED },      /* add x29, sp, #16 */
		{ 0xa9bf27ff, 48, SAVED },      /* stp xzr, x9, [sp, #-16]! */
		{ 0xd63f0100, 64, SAVED },      /* blr x8 */
		{ 0x910043ff, 64, SAVED },      /* add sp, sp, #16 */
		{ 0x14000001, 48, SAVED },      /* b .+4 */
		{ 0xb4ffff80, 48, SAVED },      /* cbz x0, .-16 */
		{ 0xa9427bfd, 48, SAVED },      /* ldp x29, x30, [sp, #32] */
		{ 0x9100c3ff, 48, LIVE },       /* add sp, sp, #48 */
		{ 0xd503239f, 0, LIVE },        /* autiaz */
		{ 0xf9422788, 0, LIVE },        /* ldr x8, [x28, #1096] */
		{ 0xeb2863ff, 0, LIVE },        /* cmp sp, x8 */
		{ 0x54000048, 0, LIVE },        /* b.hi .+8 */
		{ 0xd65f03c0, 0, LIVE },        /* ret */
		{ 0xaa1303e0, 48, SAVED },      /* mov x0, x19 */
		{ 0xa9427bfd, 48, SAVED },      /* ldp x29, x30, [sp, #32] */
		{ 0x9100c3ff, 48, LIVE },       /* add sp, sp, #48 */
		{ 0x17fffc00, 0, LIVE },        /* b .-4096 */
	) });
}

static void a_method_with_a_large_frame(void **state)
{
	check(&(struct shape){ "nmethod", 1040, 4, ROWS(
		{ 0xd503201f, 0, LIVE },        /* nop */
		{ 0xa9bf7bfd, 0, LIVE },        /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, 16, SAVED },      /* mov x29, sp */
		{ 0xd11003ff, 16, FRAMED },     /* sub sp, sp, #1024 */
		{ 0x14000001, 1040, FRAMED },   /* b .+4 */
		{ 0x911003ff, 1040, FRAMED },   /* add sp, sp, #1024 */
		{ 0xa8c17bfd, 16, FRAMED },     /* ldp x29, x30, [sp], #16 */
		{ 0xd65f03c0, 0, LIVE },        /* ret */
	) });
}

static void a_stub_that_saves_registers(void **state)
{
	check(&(struct shape){ "RuntimeStub", 64, ROWS(
		{ 0xa9bf7bfd, 0, LIVE },        /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, 16, SAVED },      /* mov x29, sp */
		{ 0xa9bf07e0, 16, LINKED },     /* stp x0, x1, [sp, #-16]! */
		{ 0xd10083ff, 32, LINKED },     /* sub sp, sp, #32 */
		{ 0xd63f0100, 64, LINKED },     /* blr x8 */
		{ 0x14000001, 64, FRAMED },     /* b .+4 */
		{ 0x910003bf, 64, FRAMED },     /* mov sp, x29 */
		{ 0xa8c17bfd, 16, FRAMED },     /* ldp x29, x30, [sp], #16 */
		{ 0xd61f0100, 0, LIVE },        /* br x8 */
	) });
}

static void stubs_of_no_known_size(void **state)
{
	check(&(struct shape){ "StubRoutines", ROWS(
		{ 0xa9bf7bfd, 0, LIVE },        /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, 16, SAVED },      /* mov x29, sp */
		{ 0x14000001, 16, LINKED },     /* b .+4 */
		{ 0x94000004, 16, LINKED },     /* bl .+16 */
		{ 0x14000001, 16, FRAMED },     /* b .+4 */
		{ 0xa8c17bfd, 16, FRAMED },     /* ldp x29, x30, [sp], #16 */
		{ 0xd65f03c0, 0, LIVE },        /* ret */
		{ 0x14000001, 0, LIVE },        /* b .+4 */
		{ 0xadbf07e0, 0, LIVE },        /* stp q0, q1, [sp, #-32]! */
		{ 0xacc107e0, 32, LIVE },       /* ldp q0, q1, [sp], #32 */
		{ 0xd65f03c0, 0, LIVE },        /* ret */
	) });
}

static void a_virtual_call(void **state)
{
	check(&(struct shape){ "vtable chunks", ROWS(
		{ 0xf940f20c, 0, LIVE },        /* ldr x12, [x16, #480] */
		{ 0xf9402188, 0, LIVE },        /* ldr x8, [x12, #64] */
		{ 0xd61f0100, 0, LIVE },        /* br x8 */
	) });
}

static void an_adapter_to_the_interpreter(void **state)
{
	check(&(struct shape){ "I2C/C2I adapters", ROWS(
		{ 0xeb0b011f, 0, LIVE },        /* cmp x8, x11 */
		{ 0x17fffc00, 0, LIVE },        /* b .-4096 */
		{ 0xb40000c8, 0, LIVE },        /* cbz x8, .+24 */
		{ 0xa9bf7bfd, 0, LIVE },        /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, 16, SAVED },      /* mov x29, sp */
		{ 0xd63f0100, 16, LINKED },     /* blr x8 */
		{ 0x910003bf, 16, FRAMED },     /* mov sp, x29 */
		{ 0xa8c17bfd, 16, FRAMED },     /* ldp x29, x30, [sp], #16 */
		{ 0x910003ed, 0, LIVE },        /* mov x13, sp */
		{ 0xd10083ff, 0, LIVE },        /* sub sp, sp, #32 */
		{ 0xf90007e1, 32, LIVE },       /* str x1, [sp, #8] */
		{ 0x910003f4, 32, LIVE },       /* mov x20, sp */
		{ 0xf9401d88, 32, LIVE },       /* ldr x8, [x12, #56] */
		{ 0xd61f0100, 32, LIVE },       /* br x8 */
	) });
}

static void the_interpreter_of_17(void **state)
{
	check(&(struct shape){ "", .version = 17, ROWS(
		{ 0x79405862, 0, LIVE },        /* ldrh w2, [x3, #44] */
		{ 0xa9ba5bf4, 0, LIVE },        /* stp x20, x22, [sp, #-96]! */
		{ 0xa9057bfd, 96, LIVE },       /* stp x29, x30, [sp, #80] */
		{ 0x910143fd, 96, LIVE },       /* add x29, sp, #80 */
		{ 0xa90437ff, 96, LINKED },     /* stp xzr, x13, [sp, #64] */
		{ 0x927cee9f, 32, LIVE },       /* and sp, x20, #-16 */
		{ 0xd65f03c0, 0, LIVE },        /* ret */
	) });
}

static void the_interpreter_of_25(void **state)
{
	check(&(struct shape){ "", .version = 25, ROWS(
		{ 0xa9057bfd, 96, LIVE },       /* stp x29, x30, [sp, #80] */
		{ 0x910143fd, 96, LIVE },       /* add x29, sp, #80 */
		{ 0xf940059a, 96, LINKED },     /* ldr x26, [x12, #8] */
		{ 0xa9044fff, 96, LINKED },     /* stp xzr, x19, [sp, #64] */
		{ 0xd503239f, 32, LIVE },       /* autiaz */
		{ 0x390f1b9f, 32, LIVE },       /* strb wzr, [x28, #966] */
		{ 0xaa0903f4, 32, LIVE },       /* mov x20, x9 */
		{ 0x927cee9f, 32, LIVE },       /* and sp, x20, #-16 */
		{ 0xd65f03c0, 0, LIVE },        /* ret */
	) });
}

/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_compiled_method),
		cmocka_unit_test(a_method_with_a_large_frame),
		cmocka_unit_test(a_stub_that_saves_registers),
		cmocka_unit_test(stubs_of_no_known_size),
		cmocka_unit_test(a_virtual_call),
		cmocka_unit_test(an_adapter_to_the_interpreter),
		cmocka_unit_test(the_interpreter_of_17),
		cmocka_unit_test(the_interpreter_of_25),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
