/* The start of HotSpot's tables of itself, as a seed for the fuzzer. */
#include <stdint.h>

static int version = 21;

static struct {
	const char *type, *member, *member_type;
	uint64_t is_static, offset;
	void *address;
} members[] = {
	{ "Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &version },
	{ "CodeCache", "_heaps", "GrowableArray<CodeHeap*>*", 1, 0, &version },
	{ "GrowableArrayBase", "_len", "int" },
	{},
};

static struct {
	const char *type, *parent;
	uint32_t kinds[4];
	uint64_t bytes;
} types[] = { { "HeapBlock", .bytes = 16 }, { "CodeBlob", .bytes = 96 }, {} };

void *gHotSpotVMStructs = members, *gHotSpotVMTypes = types;
