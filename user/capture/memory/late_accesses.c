#include "capture/memory/late_accesses.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/page.h"
#include "capture/skeleton.h"
#include "estimate/recipes.h"
#include "sys/bpf_loader.h"

#define QUEUES_PER_CPU 8
#define LEAST_QUEUES 32
/* Decoding may take a quarter of one CPU, after a first two seconds. Hot code comes again. */
#define DECODING_TIME_DIVISOR 4
#define MOST_SAVED_US (2L * G_USEC_PER_SEC)

struct decoded_sample {
	struct estimated_access access;
	uint64_t frame;
	struct object_ref object;
	const struct late_access *slot; /* in which BPF was asked, until it is used again */
};

struct late_accesses {
	struct estimate_control *control;
	enum grain grain;
	int recipes_fd;
	uint32_t recipe_capacity;
	GArray *recipe_keys; /* of those that BPF has */
	struct code_store *code;
	struct late_queue *queues;
	/* By token: those that came since the last drain, and in the span before it. */
	GHashTable *samples, *earlier_samples;
	int64_t saved_us, saved_at_us; /* the time that decoding may still take */
};

void late_accesses_configure(struct sampler_bpf *bpf, uint64_t room_bytes)
{
	uint64_t recipe_bytes = hash_entry_bytes(2 * sizeof(uint64_t), sizeof(struct recipe));
	uint64_t queues = MAX(LEAST_QUEUES, QUEUES_PER_CPU * libbpf_num_possible_cpus());

	bpf_map__set_max_entries(bpf->maps.recipes,
				 MIN(room_bytes / 2 / recipe_bytes + 1, 1 << 20));
	bpf_map__set_max_entries(bpf->maps.late_queues,
				 CLAMP(room_bytes / 8 / sizeof(struct late_queue), 1, queues));
}

static GHashTable *samples_create(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

struct late_accesses *late_accesses_create(struct sampler_bpf *bpf, uint64_t room_bytes,
					   const struct budget *budget, GError **error)
{
	uint32_t queue_count = bpf_map__max_entries(bpf->maps.late_queues);
	struct late_queue *queues = bpf_loader_map_array(bpf_map__fd(bpf->maps.late_queues),
							 queue_count * sizeof(*queues));

	if (!queues) {
		error_errno(error, "cannot map the timer's queues");
		return NULL;
	}

	struct late_accesses *late = g_new(struct late_accesses, 1);

	*late = (struct late_accesses){
		.control = &bpf->bss->estimate_control,
		.grain = bpf->rodata->config.grain,
		.recipes_fd = bpf_map__fd(bpf->maps.recipes),
		.recipe_capacity = bpf_map__max_entries(bpf->maps.recipes),
		.recipe_keys = g_array_new(false, false, sizeof(uint64_t)),
		.code = code_store_create(room_bytes / 8 * 3, budget->unwind_table_bytes),
		.queues = queues,
		.samples = samples_create(),
		.earlier_samples = samples_create(),
		.saved_us = MOST_SAVED_US,
	};
	late->control->late_queue_count = queue_count;
	return late;
}

void late_accesses_destroy(struct late_accesses *late)
{
	munmap(late->queues, late->control->late_queue_count * sizeof(*late->queues));
	g_array_unref(late->recipe_keys);
	code_store_destroy(late->code);
	g_hash_table_unref(late->samples);
	g_hash_table_unref(late->earlier_samples);
	g_free(late);
}

/* A full table starts afresh, which costs each instruction one more message. */
static void send_recipe(struct late_accesses *late, uint64_t key, const struct recipe *recipe)
{
	uint32_t count = late->recipe_keys->len;

	if (count == late->recipe_capacity) {
		bpf_map_delete_batch(late->recipes_fd, late->recipe_keys->data, &count, NULL);
		g_array_set_size(late->recipe_keys, 0);
	}
	if (bpf_map_update_elem(late->recipes_fd, &key, recipe, BPF_NOEXIST) == 0)
		g_array_append_val(late->recipe_keys, key);
}

static struct recipe write_recipe(struct late_accesses *late, struct mapped_files *files,
				  const struct undecoded_message *message)
{
	uint32_t id = FRAME_FILE_ID(message->frame);
	struct mapped_file *file =
		FRAME_IS_FILE(message->frame) ? mapped_files_get(files, id) : NULL;
	struct recipe recipe = { .is_unknown = true };

	if (file && file->binary && !binary_has_changed(file->binary))
		recipe = recipe_in_file(late->code, id, file->binary,
					FRAME_FILE_OFFSET(message->frame));
	return recipe.is_unknown ? recipe_in_message(message) : recipe;
}

static struct decoded_sample *find_sample(const struct late_accesses *late, uint64_t token)
{
	return g_hash_table_lookup(late->samples, GSIZE_TO_POINTER(token))
		       ?: g_hash_table_lookup(late->earlier_samples, GSIZE_TO_POINTER(token));
}

static void take_answer(struct decoded_sample *sample)
{
	const struct late_access *slot = sample ? g_steal_pointer(&sample->slot) : NULL;

	if (!slot || !__atomic_load_n(&slot->is_answered, __ATOMIC_ACQUIRE))
		return;
	sample->access.address = slot->address;
	sample->access.flags |= slot->flags;
	sample->object = slot->object;
}

static void ask_about_address(struct late_accesses *late, struct decoded_sample *sample,
			      const struct undecoded_message *message)
{
	struct late_queue *queue = &late->queues[message->tid % late->control->late_queue_count];
	struct late_access *slot = &queue->slots[queue->written % LATE_QUEUE_SLOTS];

	/* Two CPUs may pass the last slot at once, which puts `answered` ahead. */
	if ((int32_t)(queue->written - __atomic_load_n(&queue->answered, __ATOMIC_ACQUIRE)) >=
	    LATE_QUEUE_SLOTS)
		return;
	take_answer(find_sample(late, slot->token));
	*slot = (struct late_access){ message->token, message->address_space,
				      sample->access.address, message->tid,
				      message->frame + sample->access.distance };
	sample->slot = slot;
	__atomic_store_n(&queue->written, queue->written + 1, __ATOMIC_RELEASE);
}

static bool has_time(struct late_accesses *late, int64_t now_us)
{
	late->saved_us = MIN(late->saved_us + (now_us - late->saved_at_us) / DECODING_TIME_DIVISOR,
			     MOST_SAVED_US);
	late->saved_at_us = now_us;
	return late->saved_us > 0;
}

void late_accesses_add(struct late_accesses *late, struct mapped_files *files,
		       const struct undecoded_message *message)
{
	int64_t start_us = g_get_monotonic_time();

	late->control->last_token_read = message->token;
	if (!has_time(late, start_us))
		return;

	struct recipe recipe = write_recipe(late, files, message);
	struct decoded_sample *sample = g_new0(struct decoded_sample, 1);

	send_recipe(late, message->recipe_key, &recipe);
	sample->frame = message->frame;
	sample->access = recipe_follow(&recipe, message);
	g_hash_table_insert(late->samples, GSIZE_TO_POINTER(message->token), sample);
	if (sample->access.address)
		ask_about_address(late, sample, message);
	late->saved_us -= g_get_monotonic_time() - start_us;
}

void late_accesses_complete(struct late_accesses *late, struct count_key *key)
{
	struct decoded_sample *sample = find_sample(late, key->object.id);

	key->object = (struct object_ref){};
	if (!sample)
		return;
	take_answer(sample);

	const struct estimated_access *access = &sample->access;
	bool is_access = access->op == OP_LOAD || access->op == OP_STORE;

	key->op = access->op;
	key->flags = access->flags | (is_access && !access->address ? ESTIMATE_NO_ADDRESS : 0);
	/* A runtime may have put a frame of its own there. */
	if (key->leaf == sample->frame)
		key->leaf += access->distance;
	key->grain = access->address ? late->grain : GRAIN_NONE;
	key->address = address_at_grain(access->address, key->grain, native_sizes());
	key->object = sample->object;
}

void late_accesses_drained(struct late_accesses *late)
{
	g_hash_table_unref(late->earlier_samples);
	late->earlier_samples = late->samples;
	late->samples = samples_create();
}
