/* duk SCRIPT SEED: runs JavaScript in Duktape, with `seed` set, and prints its last value. */
#include <duktape.h>

int main(int argc, char **argv)
{
	static char text[1 << 20];
	FILE *script = argc == 3 ? fopen(argv[1], "re") : NULL;

	if (!script || !fread(text, 1, sizeof(text) - 1, script))
		return 2;
	fclose(script);

	duk_context *context = duk_create_heap_default();

	duk_push_int(context, (int)strtol(argv[2], NULL, 10));
	duk_put_global_string(context, "seed");

	int failed = duk_peval_string(context, text);

	puts(duk_safe_to_string(context, -1));
	return failed;
}
