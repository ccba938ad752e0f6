/* Tells which V8 a file holds, and where that build keeps things. */
#include "base/notice.h"
#include "elf/symbols.h"
#include "runtimes/common/here.h"
#include "runtimes/v8/v8.h"

/* V8 alone has more code, so most files are ruled out by their headers. */
#define LEAST_CODE_BYTES (8 << 20)
#define MOST_NAME_BYTES (32 << 20)
/* Node exports this class, for add-ons. */
#define EXPORTED_NAME "_ZN2v87Isolate"
#define VERSION_PREFIX "_ZN2v88internal7Version"
#define OPCODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define TABLE_PREFIX "v8dbg_"
#define FLAGS_CURE "start it with --perf-basic-prof"

/* For Node 20, 22 and 24: what the version's own table leaves out. */
/* clang-format off */
static const struct version {
	int32_t major, minor;
	struct v8_layout layout;
} versions[] = {
	{ 11, 3, { .last_function_type = 2081, .trusted_bytes_type = 190,
		   .shared_scope = 16, .shared_script = 32, .scope_flags = 12,
		   .code_data = 16, .code_table = 24, .code_flags = 48, .code_size = 56,
		   .bytecode_table = 32 } },
	{ 12, 4, { .scope_flags = 12, .code_data = 8, .code_table = 16, .bytecode_table = 24 } },
	{ 13, 6, { .scope_flags = 8, .scope_start = 32, .safepoint_count = 4,
		   .code_data = 8, .code_table = 16, .bytecode_table = 24 } },
};
/* clang-format on */

/* The symbols that V8 has for debuggers, by the start of their names: the end is a C++ type. */
#define FIELD(member, name)                                                                        \
	{                                                                                          \
		offsetof(struct v8_layout, member), name                                           \
	}
static const struct field {
	size_t offset;
	const char *name;
} fields[] = {
	FIELD(first_function_type, "type_JSFunction__"),
	FIELD(last_function_type, "LastJSFunctionType"),
	FIELD(shared_type, "type_SharedFunctionInfo__"),
	FIELD(script_type, "type_Script__"),
	FIELD(scope_type, "type_ScopeInfo__"),
	FIELD(code_type, "type_Code__"),
	FIELD(bytecode_type, "type_BytecodeArray__"),
	FIELD(bytes_type, "type_ByteArray__"),
	FIELD(trusted_bytes_type, "type_TrustedByteArray__"),
	FIELD(wrapper_type, "type_SharedFunctionInfoWrapper__"),
	FIELD(function_shared, "class_JSFunction__shared__"),
	FIELD(shared_scope, "class_SharedFunctionInfo__name_or_scope_info__"),
	FIELD(shared_script, "class_SharedFunctionInfo__script__"),
	FIELD(shared_flags, "class_SharedFunctionInfo__flags__"),
	FIELD(scope_first_local_index, "scopeinfo_idx_first_vars"),
	FIELD(stream_header, "class_InstructionStream__instruction_start__"),
	FIELD(code_flags, "class_Code__flags__"),
	FIELD(code_size, "class_Code__instruction_size__"),
	FIELD(baseline_kind, "CodeKindBaseline"),
	FIELD(bytecode_start, "class_BytecodeArray__data__"),
	FIELD(bytecode_register, "InterpreterBytecodeArrayRegister"),
	FIELD(bytecode_offset_register, "InterpreterBytecodeOffsetRegister"),
	FIELD(inlined_count_index, "DeoptimizationDataInlinedFunctionCountIndex"),
	FIELD(literals_index, "DeoptimizationDataLiteralArrayIndex"),
	FIELD(number_index, "DeoptimizationDataOptimizationIdIndex"),
	FIELD(shared_index, "DeoptimizationDataSharedFunctionInfoIndex"),
	FIELD(shared_index, "DeoptimizationDataWrappedSharedFunctionInfoIndex"),
	FIELD(inlinings_index, "DeoptimizationDataInliningPositionsIndex"),
};

/* The addresses of the symbols that a file has. */
struct found {
	uint64_t major, minor, tagged_bytes;
	uint64_t fields[G_N_ELEMENTS(fields)];
	uint64_t opcode_sizes, opcode_count;
};

static bool exports_v8(struct binary *binary)
{
	struct segment code;

	if (!binary_find_section(binary, ".text", &code) || code.file_size < LEAST_CODE_BYTES)
		return false;

	g_autoptr(GBytes) names = binary_section(binary, ".dynstr", MOST_NAME_BYTES, NULL);

	return names && g_bytes_get_size(names) &&
	       memmem(g_bytes_get_data(names, NULL), g_bytes_get_size(names), EXPORTED_NAME,
		      strlen(EXPORTED_NAME));
}

static bool note_symbol(const struct symbol *symbol, void *context)
{
	struct found *found = context;

	if (strcmp(symbol->name, VERSION_PREFIX "6major_E") == 0) {
		found->major = symbol->start;
	} else if (strcmp(symbol->name, VERSION_PREFIX "6minor_E") == 0) {
		found->minor = symbol->start;
	} else if (strcmp(symbol->name, TABLE_PREFIX "TaggedSize") == 0) {
		found->tagged_bytes = symbol->start;
	} else if (strcmp(symbol->name, OPCODE_SIZES) == 0) {
		found->opcode_sizes = symbol->start;
		found->opcode_count = symbol->size / 3;
	} else if (g_str_has_prefix(symbol->name, TABLE_PREFIX)) {
		for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
			if (g_str_has_prefix(symbol->name + strlen(TABLE_PREFIX), fields[i].name))
				found->fields[i] = symbol->start;
	}
	return true;
}

static bool read_at(struct binary *binary, uint64_t address, void *to, size_t bytes)
{
	uint64_t offset;

	return address && binary_offset_of(binary, address, &offset) &&
	       binary_read(binary, offset, to, bytes);
}

/* 0 if there is none. */
static int32_t number_at(struct binary *binary, uint64_t address)
{
	int32_t number;

	return read_at(binary, address, &number, sizeof(number)) ? number : 0;
}

/* False if one is missing. */
static bool take_own_offsets(struct binary *binary, const struct found *found,
			     struct v8_layout *layout)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		uint16_t *member = G_STRUCT_MEMBER_P(layout, fields[i].offset);

		*member = *member ?: number_at(binary, found->fields[i]);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (!G_STRUCT_MEMBER(uint16_t, layout, fields[i].offset) &&
		    fields[i].offset != offsetof(struct v8_layout, wrapper_type))
			return false;
	return true;
}

/* V8 has a row of lengths for each width of operands: 1, 2 and 4 bytes. */
static void take_opcode_sizes(struct binary *binary, const struct found *found,
			      struct v8_layout *layout)
{
	uint8_t rows[2 * sizeof(layout->opcode_sizes)];
	uint64_t count = found->opcode_count;

	if (count > sizeof(layout->opcode_sizes) ||
	    !read_at(binary, found->opcode_sizes, rows, 2 * count))
		return;
	for (size_t i = 0; i < count; i++)
		layout->opcode_sizes[i] = rows[i] + 16 * (rows[count + i] - rows[i]);
}

static bool refuse(const char *path, int32_t major, int32_t minor, const char *build)
{
	notice_once(
		"%s is %sV8 %d.%d, whose functions cannot be read, so they have no names; use a "
		"usual build of Node 20, 22 or 24, or " FLAGS_CURE,
		path, build, major, minor);
	return false;
}

bool v8_recognize(struct binary *binary, const char *path, uint8_t layout[RUNTIME_LAYOUT_BYTES],
		  uint64_t *state)
{
	struct found found = {};

	if (!exports_v8(binary) ||
	    !runtime_is_read_here("Node's functions", "to name them, " FLAGS_CURE))
		return false;
	binary_each_object(binary, note_symbol, &found);
	binary_trim(binary);
	if (!found.major) {
		notice_once("%s has a V8 that does not tell its version, so its functions have no "
			    "names; " FLAGS_CURE,
			    path);
		return false;
	}

	int32_t major = number_at(binary, found.major), minor = number_at(binary, found.minor);
	const struct version *version = versions;

	while (version->major != major || version->minor != minor)
		if (++version == versions + G_N_ELEMENTS(versions))
			return refuse(path, major, minor, "");

	struct v8_layout own = version->layout;

	if (number_at(binary, found.tagged_bytes) == sizeof(uint32_t))
		return refuse(path, major, minor, "a build with 32-bit pointers of ");
	if (!take_own_offsets(binary, &found, &own))
		return refuse(path, major, minor, "a stripped build of ");
	take_opcode_sizes(binary, &found, &own);
	memcpy(layout, &own, sizeof(own));
	*state = 0;
	return true;
}
