#include "symbol/running_kernel.h"

#include <bpf/bpf.h>
#include <kernel_names.skel.h>

#include "symbol/unloaded_code.h"

struct running_kernel {
	struct kernel_names_bpf *bpf;
	struct unloaded_code *unloaded; /* or NULL */
};

struct running_kernel *running_kernel_open(void)
{
	/* Failing is no news: the caller has another way. */
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct running_kernel kernel = { kernel_names_bpf__open_and_load() };

	if (kernel.bpf)
		kernel.unloaded = unloaded_code_watch(bpf_map__fd(kernel.bpf->maps.changes));
	libbpf_set_print(print);
	return kernel.bpf ? g_memdup2(&kernel, sizeof(kernel)) : NULL;
}

void running_kernel_close(struct running_kernel *kernel)
{
	if (!kernel)
		return;
	unloaded_code_destroy(kernel->unloaded);
	kernel_names_bpf__destroy(kernel->bpf);
	g_free(kernel);
}

void running_kernel_catch_up(struct running_kernel *kernel)
{
	if (kernel->unloaded)
		unloaded_code_catch_up(kernel->unloaded);
}

static bool ask(struct running_kernel *kernel, uint64_t address, struct kernel_symbol *symbol)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	char *text = kernel->bpf->bss->description;

	kernel->bpf->bss->address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(kernel->bpf->progs.describe_address), &run) ||
	    (int)run.retval <= 0)
		return false;

	/* "name+0x10/0x40 [module]", or just the address. */
	char *rest = strchr(text, '+');

	if (!rest)
		return false;
	*rest = 0;

	uint64_t offset = g_ascii_strtoull(rest + 1, &rest, 16);
	uint64_t size = *rest ? g_ascii_strtoull(rest + 1, &rest, 16) : 0;

	*symbol = (struct kernel_symbol){ text, strtok_r(rest, " []", &rest), address - offset,
					  size };
	return offset < size;
}

bool running_kernel_symbol_at(struct running_kernel *kernel, uint64_t address,
			      struct kernel_symbol *symbol)
{
	bool is_loaded = ask(kernel, address, symbol);

	return kernel->unloaded
		       ? unloaded_code_correct(kernel->unloaded, address, is_loaded, symbol)
		       : is_loaded;
}

bool running_kernel_read_code(struct running_kernel *kernel, uint64_t address, uint8_t *bytes,
			      size_t size)
{
	const size_t piece = sizeof(kernel->bpf->bss->code);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	for (size_t done = 0; done < size; done += piece) {
		kernel->bpf->bss->address = address + done;
		if (bpf_prog_test_run_opts(bpf_program__fd(kernel->bpf->progs.read_code), &run) ||
		    run.retval)
			return false;
		memcpy(bytes + done, kernel->bpf->bss->code, MIN(size - done, piece));
	}
	return true;
}
