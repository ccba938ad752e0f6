/* Tells which HotSpot a library holds, and finds what we need in its own tables. */
#include <gelf.h>

#include "base/notice.h"
#include "runtimes/common/here.h"
#include "runtimes/hotspot/hotspot.h"

#define MOST_ENTRIES 4096
#define MOST_SYMBOLS 65536
#define NAME_BYTES 48

/* An entry of gHotSpotVMTypes. */
struct type_entry {
	uint64_t type, parent;
	uint32_t kinds[4];
	uint64_t bytes;
};

/* Each fact's name, and its name from HOTSPOT_SPLIT_NMETHODS on if that differs. */
static const char *const fact_names[HOTSPOT_FACTS][2] = {
	[HOTSPOT_HEAPS] = { "CodeCache::_heaps" },
	[HOTSPOT_INTERPRETER] = { "AbstractInterpreter::_code" },
	[HOTSPOT_CALL_STUB_RETURN] = { "StubRoutines::_call_stub_return_address" },
	[HOTSPOT_ARRAY_LENGTH] = { "GrowableArrayBase::_len" },
	[HOTSPOT_ARRAY_DATA] = { "GrowableArray<int>::_data" },
	[HOTSPOT_HEAP_MEMORY] = { "CodeHeap::_memory" },
	[HOTSPOT_HEAP_MAP] = { "CodeHeap::_segmap" },
	[HOTSPOT_HEAP_SHIFT] = { "CodeHeap::_log2_segment_size" },
	[HOTSPOT_SPACE_START] = { "VirtualSpace::_low_boundary" },
	[HOTSPOT_SPACE_END] = { "VirtualSpace::_high_boundary" },
	[HOTSPOT_QUEUE_START] = { "StubQueue::_stub_buffer" },
	[HOTSPOT_QUEUE_BYTES] = { "StubQueue::_buffer_limit" },
	[HOTSPOT_BLOB_NAME] = { "CodeBlob::_name" },
	[HOTSPOT_BLOB_BYTES] = { "CodeBlob::_size" },
	[HOTSPOT_BLOB_HEADER_BYTES] = { "CodeBlob::_header_size" },
	[HOTSPOT_BLOB_CODE] = { "CodeBlob::_code_begin", "CodeBlob::_code_offset" },
	[HOTSPOT_BLOB_FRAME_COMPLETE] = { "CodeBlob::_frame_complete_offset" },
	[HOTSPOT_BLOB_FRAME_WORDS] = { "CodeBlob::_frame_size" },
	[HOTSPOT_NMETHOD_METHOD] = { "CompiledMethod::_method", "nmethod::_method" },
	[HOTSPOT_NMETHOD_COMPILE_ID] = { "nmethod::_compile_id" },
	[HOTSPOT_NMETHOD_DEOPT_HANDLER] = { "CompiledMethod::_deopt_handler_begin",
					    "nmethod::_deopt_handler_offset" },
	[HOTSPOT_NMETHOD_DEOPT_MH_HANDLER] = { "CompiledMethod::_deopt_mh_handler_begin",
					       "nmethod::_deopt_mh_handler_offset" },
	[HOTSPOT_NMETHOD_ORIGINAL_PC] = { "nmethod::_orig_pc_offset" },
	[HOTSPOT_NMETHOD_PCS] = { "nmethod::_scopes_pcs_offset" },
	[HOTSPOT_NMETHOD_PCS_END] = { "nmethod::_dependencies_offset",
				      "nmethod::_scopes_data_offset" },
	[HOTSPOT_NMETHOD_SCOPES] = { "CompiledMethod::_scopes_data_begin",
				     "nmethod::_scopes_data_offset" },
	[HOTSPOT_NMETHOD_METADATA] = { "nmethod::_metadata_offset", "CodeBlob::_relocation_size" },
	[HOTSPOT_NMETHOD_IMMUTABLE_DATA] = { NULL, "nmethod::_immutable_data" },
	[HOTSPOT_NMETHOD_MUTABLE_DATA] = { NULL, "CodeBlob::_mutable_data" },
	[HOTSPOT_METHOD_BODY] = { "Method::_constMethod" },
	[HOTSPOT_BODY_POOL] = { "ConstMethod::_constants" },
	[HOTSPOT_BODY_WORDS] = { "ConstMethod::_constMethod_size" },
	[HOTSPOT_BODY_FLAGS] = { "ConstMethod::_flags" },
	[HOTSPOT_BODY_CODE_BYTES] = { "ConstMethod::_code_size" },
	[HOTSPOT_BODY_NAME] = { "ConstMethod::_name_index" },
	[HOTSPOT_POOL_CLASS] = { "ConstantPool::_pool_holder" },
	[HOTSPOT_POOL_FILE] = { "ConstantPool::_source_file_name_index" },
	[HOTSPOT_CLASS_NAME] = { "Klass::_name" },
	[HOTSPOT_SYMBOL_LENGTH] = { "Symbol::_length" },
	[HOTSPOT_SYMBOL_TEXT] = { "Symbol::_body" },
};

static const char *const type_names[HOTSPOT_TYPES] = {
	[HOTSPOT_TYPE_BLOCK] = "HeapBlock",   [HOTSPOT_TYPE_BLOB] = "CodeBlob",
	[HOTSPOT_TYPE_NMETHOD] = "nmethod",   [HOTSPOT_TYPE_BODY] = "ConstMethod",
	[HOTSPOT_TYPE_POOL] = "ConstantPool",
};

/* By link-time address. Pointers in the file are such addresses too. */
static bool read_at(struct binary *binary, uint64_t address, void *to, size_t bytes)
{
	uint64_t offset;

	return binary_offset_of(binary, address, &offset) && binary_read(binary, offset, to, bytes);
}

static bool read_name(struct binary *binary, uint64_t address, char name[NAME_BYTES])
{
	name[NAME_BYTES - 1] = '\0';
	return address && read_at(binary, address, name, NAME_BYTES - 1);
}

/* The value of a pointer that the library exports, or 0. Its full table of symbols is large. */
static uint64_t exported_pointer(struct binary *binary, const char *wanted)
{
	struct segment symbols, names;
	Elf64_Sym symbol;
	char name[NAME_BYTES];
	uint64_t value;

	if (!binary_find_section(binary, ".dynsym", &symbols) ||
	    !binary_find_section(binary, ".dynstr", &names))
		return 0;
	for (uint64_t i = 0; i < MIN(symbols.file_size / sizeof(symbol), MOST_SYMBOLS); i++) {
		if (!binary_read(binary, symbols.offset + i * sizeof(symbol), &symbol,
				 sizeof(symbol)))
			break;
		if (symbol.st_size == sizeof(value) &&
		    read_name(binary, names.address + symbol.st_name, name) &&
		    strcmp(name, wanted) == 0)
			return read_at(binary, symbol.st_value, &value, sizeof(value)) ? value : 0;
	}
	return 0;
}

/* The address of each entry, by "TYPE::MEMBER". A member of a member stands for the outer one. */
static GHashTable *index_members(struct binary *binary, uint64_t table)
{
	GHashTable *members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct hotspot_entry entry;
	char type[NAME_BYTES], member[NAME_BYTES];

	for (uint64_t i = 0, at = table; table && i < MOST_ENTRIES; i++, at += sizeof(entry)) {
		if (!read_at(binary, at, &entry, sizeof(entry)) ||
		    !read_name(binary, entry.type, type) ||
		    !read_name(binary, entry.member, member))
			break;
		g_hash_table_insert(
			members,
			g_strdup_printf("%s::%.*s", type, (int)strcspn(member, "."), member),
			GSIZE_TO_POINTER(at));
	}
	return members;
}

/* 0 if it does not tell: old versions set it only as they start. */
static uint32_t read_version(struct binary *binary, GHashTable *members)
{
	void *at = g_hash_table_lookup(members, "Abstract_VM_Version::_vm_major_version");
	struct hotspot_entry entry;
	uint32_t version;

	return at && read_at(binary, GPOINTER_TO_SIZE(at), &entry, sizeof(entry)) &&
			       read_at(binary, entry.address, &version, sizeof(version))
		       ? version
		       : 0;
}

static bool find_facts(GHashTable *members, uint64_t table, struct hotspot_layout *layout)
{
	for (int fact = 0; fact < HOTSPOT_FACTS; fact++) {
		const char *name = fact_names[fact][layout->version >= HOTSPOT_SPLIT_NMETHODS]
					   ?: fact_names[fact][0];
		uint64_t at = name ? GPOINTER_TO_SIZE(g_hash_table_lookup(members, name)) : table;

		if (!at)
			return false;
		layout->entries[fact] = (at - table) / sizeof(struct hotspot_entry);
	}
	return true;
}

static bool find_sizes(struct binary *binary, struct hotspot_layout *layout)
{
	uint64_t table = exported_pointer(binary, "gHotSpotVMTypes");
	struct type_entry entry;
	char name[NAME_BYTES];
	int found = 0;

	for (uint64_t i = 0; table && i < MOST_ENTRIES && found < HOTSPOT_TYPES; i++) {
		if (!read_at(binary, table + i * sizeof(entry), &entry, sizeof(entry)) ||
		    !read_name(binary, entry.type, name))
			break;
		for (int type = 0; type < HOTSPOT_TYPES; type++) {
			if (layout->bytes[type] || strcmp(name, type_names[type]) != 0)
				continue;
			layout->bytes[type] = entry.bytes;
			found++;
		}
	}
	return found == HOTSPOT_TYPES;
}

static bool refuse(const char *path, const char *build, uint32_t version)
{
	g_autofree char *java = version ? g_strdup_printf("%sJava %u", build, version)
					: g_strdup("an old or unusual Java");

	notice_once("%s is %s, whose methods cannot be read; use a usual build of 17, 21 or 25, or "
		    "start it with -XX:+PreserveFramePointer and have it write a perf map",
		    path, java);
	return false;
}

bool hotspot_recognize(struct binary *binary, const char *path,
		       uint8_t layout[RUNTIME_LAYOUT_BYTES], uint64_t *state)
{
	if (!g_str_has_suffix(path, "/" HOTSPOT_LIBRARY) ||
	    !runtime_is_read_here("Java's methods", "to name them, run jcmd PID Compiler.perfmap"))
		return false;

	uint64_t table = exported_pointer(binary, "gHotSpotVMStructs");
	g_autoptr(GHashTable) members = index_members(binary, table);
	uint32_t version = read_version(binary, members);
	struct hotspot_layout own;

	if (version != 17 && version != 21 && version != 25)
		return refuse(path, "", version);
	/* Builds are compared by their bytes, padding too. */
	memset(&own, 0, sizeof(own));
	own.version = version;
	if (!find_facts(members, table, &own) || !find_sizes(binary, &own) ||
	    !read_at(binary, table, &own.first_type, sizeof(own.first_type)))
		return refuse(path, "an unusual build of ", version);
	own.first_type -= table;
	memcpy(layout, &own, sizeof(own));
	*state = table;
	return true;
}
