/* From the kernel's references to the objects that mem/naming.h takes. */
#include "capture/decoder.h"
#include "capture/memory/objects.h"
#include "mem/places.h"

static bool is_variable(const struct binary *binary, uint64_t place)
{
	uint64_t address;

	if (!binary)
		return false;
	if (!PLACE_IS_THREAD_LOCAL(place))
		return data_address_of(binary, place, &address);

	struct thread_block block = thread_block_of(binary);

	return place - PLACE_OF_THREAD_POINTER + block.distance < block.bytes;
}

/* What a variable turns out to be once its file is known. */
static struct object_ref check_guess(struct decoder *decoder, struct object_ref ref)
{
	if (ref.kind != OBJECT_VARIABLE || ref.otherwise == OBJECT_NONE ||
	    is_variable(decoder_file_module(decoder, ref.file)->binary, ref.id))
		return ref;
	if (ref.otherwise == OBJECT_FILE)
		return (struct object_ref){
			0, ref.id, { ref.file }, OBJECT_FILE, .has_offset = true
		};
	return (struct object_ref){ .kind = ref.otherwise };
}

void objects_decode(struct decoder *decoder, const struct count_key *key,
		    struct sample_key *decoded)
{
	struct object_ref ref = check_guess(decoder, key->object);
	bool has_site = ref.id && (ref.kind == OBJECT_SHARED || ref.kind == OBJECT_HEAP ||
				   ref.kind == OBJECT_MAPPING);
	struct data_object object = {};
	g_autofree char *name = NULL;

	if (has_site) {
		object.site = decoder_site(decoder, key->pid, ref.id);
		object.size = ref.pages * LEAST_PAGE_BYTES;
	} else if (ref.file) {
		object.module = decoder_file_module(decoder, ref.file);
	}
	decoded->object_offset = ref.offset;
	decoded->has_offset = ref.has_offset;
	switch (ref.kind) {
	case OBJECT_VARIABLE:
		object.kind = PLACE_IS_THREAD_LOCAL(ref.id) ? DATA_THREAD_LOCAL : DATA_FILE;
		decoded->object_offset += ref.id;
		if (object.kind == DATA_THREAD_LOCAL)
			decoded->object_offset = PLACE_OF_THREAD_POINTER - decoded->object_offset;
		break;
	case OBJECT_FILE:
		object.kind = DATA_FILE;
		break;
	case OBJECT_SHARED:
		object.kind = DATA_SHARED;
		break;
	case OBJECT_HEAP:
		object.kind = DATA_HEAP;
		break;
	case OBJECT_MAPPING:
		object.kind = DATA_ANONYMOUS;
		break;
	case OBJECT_KERNEL:
		object.kind = DATA_KERNEL;
		decoded->object_offset = ref.id;
		decoded->has_offset = ref.id != 0;
		break;
	case OBJECT_ANONYMOUS:
		object.kind = DATA_ANONYMOUS;
		object.name = name = ref.id ? g_strdup_printf("[anonymous 0x%lx]", ref.id) : NULL;
		break;
	case OBJECT_STACK:
		object.kind = DATA_STACK;
		break;
	case OBJECT_MAIN_STACK:
		object.kind = DATA_STACK;
		object.name = name = g_strdup_printf("%s (stack)", decoded->task->process);
		break;
	case OBJECT_OTHER_STACK:
		object = (struct data_object){ DATA_STACK, "[another thread's stack]" };
		break;
	default:
		object.kind = DATA_THREAD_LOCAL;
	}
	decoded->object = profile_object(decoder_profile(decoder), &object);
}
