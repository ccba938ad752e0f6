#include "agent/protocols/otlp.h"

#include <sys/utsname.h>

#include "base/notice.h"
#include "otlp.pb-c.h"
#include "output/export/gzip.h"
#include "output/export/writers.h"

#define MESSAGE_FORMAT "%.400s"

/* The conventions' name for this machine's architecture. The text is new. */
static char *host_arch(void)
{
	static const char *const renamed[][2] = {
		{ "x86_64", "amd64" },
		{ "aarch64", "arm64" },
		{ "ppc64le", "ppc64" },
	};
	struct utsname host = {};

	uname(&host);
	for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
		if (strcmp(host.machine, renamed[i][0]) == 0)
			return g_strdup(renamed[i][1]);
	return g_strdup(host.machine);
}

static bool write_compressed(const struct profile *profile, const struct view *view, FILE *stream,
			     GError **error)
{
	g_autoptr(GBytes) plain = profile_write_bytes(otlp_write, profile, error);
	z_stream zip;

	if (!plain)
		return false;
	gzip_begin(&zip);
	gzip_add(&zip, g_bytes_get_data(plain, NULL), g_bytes_get_size(plain), stream);
	gzip_finish(&zip, stream);
	return true;
}

static struct upload *prepare(struct profile *profile, GError **error)
{
	g_autoptr(upload) upload = upload_create();
	g_autofree char *arch = host_arch();

	profile_set_label(profile, "os.type", "linux");
	profile_set_label(profile, "host.arch", arch);
	return upload_add(upload, write_compressed, profile, error) ? g_steal_pointer(&upload)
								    : NULL;
}

/* A success may yet say that profiles were rejected, or carry a warning. */
static enum push_result classify_success(const struct push_answer *answer)
{
	Otlp__Response *response =
		otlp__response__unpack(NULL, answer->body->len, (const uint8_t *)answer->body->str);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
	bool has_rejected = partial && partial->rejected_profiles;

	if (has_rejected)
		g_string_printf(answer->text, MESSAGE_FORMAT,
				*partial->error_message ? partial->error_message
							: "it gives no reason");
	else if (partial && *partial->error_message)
		notice_once("the OTLP server takes the windows, and warns: " MESSAGE_FORMAT,
			    partial->error_message);
	else if (!response)
		notice_once(
			"the answer to --otlp is a success, but not in OTLP; check that the URL "
			"is a receiver's");
	otlp__response__free_unpacked(response, NULL);
	return has_rejected ? PUSH_PARTLY_REJECTED : PUSH_ACCEPTED;
}

/* The Collector explains an error in protobuf; Pyroscope and proxies do so in text. */
static enum push_result classify(const struct push_answer *answer)
{
	if (answer->status / 100 == 2)
		return classify_success(answer);

	Otlp__Status *status =
		otlp__status__unpack(NULL, answer->body->len, (const uint8_t *)answer->body->str);

	if (status && *status->message)
		g_string_printf(answer->text, MESSAGE_FORMAT, status->message);
	otlp__status__free_unpacked(status, NULL);
	if (answer->status == 404)
		g_string_append(answer->text, " (a Collector needs a pipeline for profiles, and "
					      "--feature-gates=service.profilesSupport)");
	if (answer->status == 400 || answer->status == 413)
		return PUSH_REJECTED;
	return answer->status == 500 ? PUSH_FAILED : PUSH_UNAVAILABLE;
}

const struct push_protocol otlp_protocol = {
	.option = "--otlp",
	.example_url = "https://collector.example:4318",
	.path = "/v1development/profiles",
	.content_type = "application/x-protobuf",
	.content_encoding = "gzip",
	.prepare = prepare,
	.classify = classify,
};
