/* The parts of a saved profile that only hotmap writes. */
#include "input/formats/pprof_file.h"
#include "profile/listing.h"

/* Far more than a run makes; merging compares each with all the others. */
#define MOST_NOTES 1000

bool pprof_read_header(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Header *header = part;
	struct profile *profile = file->profile;

	if (header->version > PPROF_FORMAT_VERSION)
		return error_failed(
			error,
			"it has format version %u, from %s, and this hotmap reads up to "
			"version %d; upgrade hotmap",
			header->version, header->writer ? header->writer : "a later release",
			PPROF_FORMAT_VERSION);
	if (file->is_ours)
		return error_failed(error, "it is several profiles joined into one file; "
					   "give them to 'hotmap report' as separate files");

	json_object *accounting = json_tokener_parse(header->accounting ? header->accounting : "");

	file->is_ours = true;
	file->is_damaged |= !accounting;
	accounting_add_json(&profile->accounting, accounting);
	json_object_put(accounting);
	profile->kind = PPROF_ENUM(pprof_profile_kinds, header->kind);
	profile->scope = profile_string(profile, header->scope);
	profile->reports_hitm = header->reports_hitm;
	profile->sizes = memory_sizes_of(header->page_bytes, header->line_bytes);
	for (size_t i = 0; i < header->n_only_level; i++)
		profile->only_levels |= 1U << PPROF_ENUM(level_names, header->only_level[i]);
	for (size_t i = 0; i < MIN(header->n_note, MOST_NOTES); i++)
		g_ptr_array_add(profile->notes, (void *)profile_string(profile, header->note[i]));
	for (size_t i = 0; i + 1 < header->n_label; i += 2)
		profile_set_label(profile, header->label[i], header->label[i + 1]);
	return true;
}

bool pprof_read_event(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Event *message = part;
	struct profile_event event = {
		.name = message->name ? message->name : "unknown",
		.detail = message->detail,
		.unit = message->unit,
		.count = message->count,
		.counted_only = message->counted_only,
		.skids = message->skids,
		.waits = message->waits,
		.source = PPROF_ENUM(source_names, message->source),
	};
	int expected = file->profile->events->len;

	if (profile_add_event(file->profile, &event) != expected)
		file->is_damaged = true;
	else
		file->weight_values[expected] = message->weight_value;
	return true;
}

bool pprof_read_window(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Window *window = part;

	if (window->start_ns < 0 || window->duration_ns < 0 ||
	    window->duration_ns > INT64_MAX - window->start_ns)
		return error_failed(error, "its pprof data is damaged: a time is out of range");
	profile_add_window(file->profile, (struct window){ window->start_ns, window->duration_ns });
	return true;
}

bool pprof_read_module(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Module *message = part;
	struct module module = { PPROF_ENUM(pprof_module_kinds, message->kind), message->pid,
				 message->path, message->build_id };

	g_ptr_array_add(file->modules, (void *)profile_module(file->profile, &module));
	return true;
}

bool pprof_read_histogram(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Histogram *message = part;
	uint64_t *counts = profile_histogram(file->profile, PPROF_ENUM(op_names, message->op),
					     PPROF_ENUM(level_names, message->level));

	for (size_t i = 0; i + 1 < message->n_bucket; i += 2)
		counts[latency_bucket(message->bucket[i])] += message->bucket[i + 1];
	return true;
}

static const char *text_or_empty(struct pprof_file *file, int64_t index)
{
	const char *text = pprof_file_string(file, index);

	return text ? text : profile_string(file->profile, "");
}

static struct listing_line read_line(struct pprof_file *file, const Pprof__ListingLine *message)
{
	if (!message)
		return (struct listing_line){};
	return (struct listing_line){
		.file = pprof_file_string(file, message->file),
		.source = message->has_source ? text_or_empty(file, message->source) : NULL,
		.line = message->line,
	};
}

bool pprof_read_listing(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Listing *message = part;
	struct profile *profile = file->profile;
	struct listing *listing = profile_allocate(profile, sizeof(*listing));

	*listing = (struct listing){
		.module = pprof_file_item(file, file->modules, message->module),
		.function = profile_string(profile, message->function),
		.instruction_count = message->n_instruction,
		.instructions = profile_allocate(profile, message->n_instruction *
								  sizeof(*listing->instructions)),
	};
	file->is_damaged |= !listing->module || !listing->function;
	for (size_t i = 0; i < message->n_instruction; i++) {
		const Pprof__Instruction *instruction = message->instruction[i];

		listing->instructions[i] = (struct listing_instruction){
			.address = instruction->address,
			.text = text_or_empty(file, instruction->text),
			.file = pprof_file_string(file, instruction->file),
			.source = instruction->has_source ? text_or_empty(file, instruction->source)
							  : NULL,
			.line = instruction->line,
			.likely_access = instruction->likely_access,
			.traversal = { PPROF_ENUM(pprof_traversal_kinds,
						  text_or_empty(file, instruction->traversal)),
				       instruction->used_bytes, instruction->step },
			.own = read_line(file, instruction->own),
			.outer = read_line(file, instruction->outer),
		};
	}
	g_ptr_array_add(profile->listings, listing);
	return true;
}

bool pprof_read_layout(struct pprof_file *file, const void *part, GError **error)
{
	const Pprof__Layout *message = part;
	struct profile *profile = file->profile;
	struct layout *layout = profile_allocate(profile, sizeof(*layout));

	*layout = (struct layout){
		.type = profile_string(profile, message->type),
		.size = message->size,
		.member_count = message->n_member,
		.members = profile_allocate(profile, message->n_member * sizeof(*layout->members)),
	};
	file->is_damaged |= !layout->type;
	for (size_t i = 0; i < message->n_member; i++) {
		const Pprof__Member *member = message->member[i];

		layout->members[i] = (struct layout_member){
			.name = profile_string(profile, member->name),
			.type = profile_string(profile, member->type),
			.field = profile_string(profile, member->field),
			.offset = member->offset,
			.size = member->size,
		};
	}
	g_ptr_array_add(profile->layouts, layout);
	return true;
}
