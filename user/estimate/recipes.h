/* Writes the recipe for one sampled instruction, and follows it as BPF would have. */
#pragma once

#include "estimate.h"
#include "estimate/code.h"

/* For the instruction at this offset of the file. */
struct recipe recipe_in_file(struct code_store *store, uint32_t file_id, struct binary *binary,
			     uint64_t offset);
/* From the code in the message alone, for the kernel, JIT code, and files that do not tell. */
struct recipe recipe_in_message(const struct undecoded_message *message);

struct estimated_access {
	uint64_t address; /* 0 if it is not known */
	int32_t distance; /* from the sampled instruction */
	uint16_t flags;	  /* enum access_flag */
	uint8_t op;
};

/* The address is lost if a step reads memory, which may have changed since the sample. */
struct estimated_access recipe_follow(const struct recipe *recipe,
				      const struct undecoded_message *message);
