/* The BPF programs and trampolines that the kernel has unloaded, and can no longer name. */
#pragma once

#include "symbol/kallsyms.h"

struct unloaded_code;

/* Watches from now on, through a perf event array. NULL if the kernel refuses. */
struct unloaded_code *unloaded_code_watch(int map_fd);
void unloaded_code_destroy(struct unloaded_code *code);
/* Starts a round: learns what went since the last call, and forgets what went long before. */
void unloaded_code_catch_up(struct unloaded_code *code);

/*
 * `is_loaded` says whether `symbol` is what lies at the address now. Corrects it to what lay there
 * in this round, and returns false if that was nothing, or several things in turn.
 */
bool unloaded_code_correct(const struct unloaded_code *code, uint64_t address, bool is_loaded,
			   struct kernel_symbol *symbol);
