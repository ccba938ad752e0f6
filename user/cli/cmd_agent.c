#include "agent/agent.h"
#include "agent/protocols/otlp.h"
#include "agent/protocols/pyroscope.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/pacer.h"
#include "cli/stats.h"

#define DEFAULT_WINDOW_NS (10 * NS_PER_SECOND)
#define DEFAULT_KEEP_NS (24L * 3600 * NS_PER_SECOND)
#define DEFAULT_KEEP_BYTES (1024 * MIB)
#define MEMORY_TIMER_HZ 99

enum {
	OPTION_MEM = 0x100,
	OPTION_LABEL,
	OPTION_DIR,
	OPTION_KEEP,
	OPTION_KEEP_SIZE,
	OPTION_LISTEN,
	OPTION_TOKEN_FILE,
	OPTION_PUSH,
	OPTION_OTLP,
	OPTION_PUSH_CREDENTIALS,
	OPTION_PUSH_TENANT,
	OPTION_PUSH_CA,
};

struct agent_request {
	struct target target;
	struct schedule schedule;
	struct agent_options options;
	const char *stats_path;
};

static void add_label(GHashTable *labels, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);

	if (g_strv_length(parts) != 2)
		error_usage(error, "--label: '%s' is not KEY=VALUE", text);
	else if (g_hash_table_size(labels) > PYROSCOPE_MAX_LABELS)
		error_usage(error, "--label may be given %d times", PYROSCOPE_MAX_LABELS);
	else if (pyroscope_check_label(g_strstrip(parts[0]), g_strstrip(parts[1]), error))
		g_hash_table_insert(labels, g_strdup(parts[0]), g_strdup(parts[1]));
}

static void check_together(const struct agent_options *options, GError **error)
{
	const struct push_options *push = &options->push;
	const struct sampling_request *memory = &options->memory.sampling;

	if (!options->folder && !options->listen && !push->url)
		error_usage(
			error,
			"the profiles would go nowhere; give --dir, --listen, --push or --otlp");
	else if (options->token_path && !options->listen)
		error_usage(error, "--token-file guards --listen; give that too");
	else if (!push->url && (push->credentials_path || push->tenant || push->authority_path))
		error_usage(error, "the --push-* options need --push URL or --otlp URL");
	else if (!options->with_memory && (memory->source || memory->op || memory->least_latency ||
					   options->memory.track_heap))
		error_usage(error,
			    "--source, --op, --ldlat and --heap are about memory; give --mem too");
}

static void choose_server(struct push_options *push, const struct push_protocol *protocol,
			  const char *url, GError **error)
{
	if (push->protocol && push->protocol != protocol)
		error_usage(error, "an agent sends to one server, so give --push or --otlp; an "
				   "OpenTelemetry Collector can pass profiles on to several");
	push->protocol = protocol;
	push->url = url;
}

static const char **text_option(struct agent_options *options, int key)
{
	switch (key) {
	case OPTION_DIR:
		return &options->folder;
	case OPTION_LISTEN:
		return &options->listen;
	case OPTION_TOKEN_FILE:
		return &options->token_path;
	case OPTION_PUSH_CREDENTIALS:
		return &options->push.credentials_path;
	case OPTION_PUSH_TENANT:
		return &options->push.tenant;
	case OPTION_PUSH_CA:
		return &options->push.authority_path;
	default:
		return NULL;
	}
}

static error_t parse_agent(int key, char *value, struct argp_state *state)
{
	struct agent_request *request = state->input;
	struct agent_options *options = &request->options;
	void *inputs[] = { &request->target, &options->stacks, &options->memory, &request->schedule,
			   &request->stats_path };
	GError *error = NULL;

	if (key == ARGP_KEY_INIT)
		memcpy(state->child_inputs, inputs, sizeof(inputs));
	else if (text_option(options, key))
		*text_option(options, key) = value;
	else if (key == OPTION_PUSH)
		choose_server(&options->push, &pyroscope_protocol, value, &error);
	else if (key == OPTION_OTLP)
		choose_server(&options->push, &otlp_protocol, value, &error);
	else if (key == OPTION_MEM)
		options->with_memory = true;
	else if (key == OPTION_LABEL)
		add_label(options->labels, value, &error);
	else if (key == OPTION_KEEP)
		quantity_parse_kept_age("--keep", value, &options->keep_ns, &error);
	else if (key == OPTION_KEEP_SIZE)
		quantity_parse_kept_size("--keep-size", value, &options->keep_bytes, &error);
	else if (key == ARGP_KEY_END)
		check_together(options, &error);
	else
		return ARGP_ERR_UNKNOWN;
	return error ? command_refuse(state, error) : 0;
}

static const struct argp_option agent_options[] = {
	{ "mem", OPTION_MEM, NULL, 0, "Sample memory accesses too" },
	{ NULL, 0, NULL, 0, "Keeping:", 6 },
	{ "dir", OPTION_DIR, "DIR", 0, "Keep a profile for each window here; memory in DIR/mem" },
	{ "keep", OPTION_KEEP, "AGE", 0, "Delete windows older than this (default 24h)" },
	{ "keep-size", OPTION_KEEP_SIZE, "SIZE", 0,
	  "And the oldest beyond this size (default 1G)" },
	{ "label", OPTION_LABEL, "KEY=VALUE", 0, "Label every profile; repeatable" },
	{ NULL, 0, NULL, 0, "Serving:", 7 },
	{ "listen", OPTION_LISTEN, "ADDRESS:PORT", 0, "Serve metrics, profiles and a page" },
	{ "token-file", OPTION_TOKEN_FILE, "FILE", 0,
	  "Ask for this bearer token; needed beyond loopback" },
	{ NULL, 0, NULL, 0, "Pushing:", 8 },
	{ "push", OPTION_PUSH, "URL", 0, "Send each window to this Pyroscope" },
	{ "otlp", OPTION_OTLP, "URL", 0, "Or to this receiver of OTLP profiles, over HTTP" },
	{ "push-credentials", OPTION_PUSH_CREDENTIALS, "FILE", 0,
	  "Holds USER:PASSWORD, or a bearer token" },
	{ "push-tenant", OPTION_PUSH_TENANT, "NAME", 0, "Sent as X-Scope-OrgID" },
	{ "push-ca", OPTION_PUSH_CA, "FILE", 0, "Trust these certificates" },
	{},
};

static const struct argp agent_argp = {
	.parser = parse_agent,
	.options = agent_options,
	.children =
		(const struct argp_child[]){
			{ &target_argp, 0, "Targets:", 1 },
			{ &sampling_argp, 0, "Sampling stacks:", 2 },
			{ &memory_argp, 0, "With --mem:", 3 },
			{ &schedule_argp, 0, "Time:", 4 },
			{ &stats_argp, 0, "Accounting:", 5 },
			{},
		},
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Sample for ever, in windows of 10 s or -i, and keep, serve and push the profiles."
	       "\vExamples:\n"
	       "  hotmap agent --mem --dir /var/lib/hotmap --listen 127.0.0.1:9470\n"
	       "  hotmap agent --dir /var/lib/hotmap --push https://pyroscope.example\n"
	       "  hotmap report /var/lib/hotmap --since 10m -o flame.svg",
};

static bool sample_until_done(struct agent *agent, struct pacer *pacer, GError **error)
{
	const struct recorder *recorder = agent_recorder(agent);

	for (enum pace pace; (pace = pacer_wait(pacer, recorder_fd(recorder))) != PACE_STOP;) {
		if (!agent_serve(agent, error))
			return false;
		if (recorder_target_ended(recorder))
			break;
		if (pace == PACE_INTERVAL && !agent_end_window(agent, error))
			return false;
	}
	return true;
}

static int run_agent(struct agent_request *request, GError **error)
{
	g_autoptr(whole_file) stats = NULL;
	struct pacer pacer;

	if (!stats_open(request->stats_path, &stats, error))
		return 0;
	pacer_init(&pacer);

	g_autoptr(agent) agent = agent_create(&request->options, error);
	bool sampled = agent && agent_start(agent, error);

	pacer_start(&pacer, &request->schedule);
	sampled = sampled && sample_until_done(agent, &pacer, error);
	pacer_deinit(&pacer);
	if (!sampled || !agent_stop(agent, error) ||
	    !stats_report(agent_accounting(agent), stats, error))
		return 0;
	return recorder_command_status(agent_recorder(agent));
}

static int run(int argc, char **argv, GError **error)
{
	struct agent_request request = {
		.schedule.interval_ns = DEFAULT_WINDOW_NS,
		.options.keep_ns = DEFAULT_KEEP_NS,
		.options.keep_bytes = DEFAULT_KEEP_BYTES,
		.options.labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
	};
	struct agent_options *options = &request.options;

	g_hash_table_insert(options->labels, g_strdup("host"), text_printable(g_get_host_name()));
	target_init(&request.target);
	recorder_options_init(&options->stacks, PROFILE_STACKS, &request.target);
	recorder_options_init(&options->memory, PROFILE_MEMORY, &request.target);
	options->stacks.detail = (struct detail){ .callers = true };
	options->stacks.sampling.default_beside_waits = true;
	options->memory.detail = (struct detail){ .callers = true, .objects = true };
	options->memory.sampling.memory_timer_hz = MEMORY_TIMER_HZ;
	command_parse(&agent_argp, argc, argv, &request);

	int status = run_agent(&request, error);

	recorder_options_deinit(&options->memory);
	recorder_options_deinit(&options->stacks);
	target_deinit(&request.target);
	g_hash_table_unref(options->labels);
	return status;
}

const struct command agent_command = {
	.name = "agent",
	.summary = "run for ever: keep, serve and push profiles",
	.argp = &agent_argp,
	.run = run,
};
