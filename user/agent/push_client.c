#include "agent/push_client.h"

#include <curl/curl.h>

#include "agent/address.h"
#include "agent/secret.h"

#define REQUEST_SECONDS 30L
#define BODY_BYTES 65536
#define TEXT_BYTES 400

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

struct push_client {
	char *endpoint;
	CURL *curl;
	struct curl_slist *headers;
	bool (*cancelled)(void *context);
	void *context;
	char failure[CURL_ERROR_SIZE];
	GString *body, *text; /* of the last answer */
};

static size_t keep_answer(const char *data, size_t size, size_t count, void *context)
{
	struct push_client *client = context;

	g_string_append_len(client->body, data, MIN(size * count, BODY_BYTES - client->body->len));
	return size * count;
}

static int abort_if_cancelled(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
	struct push_client *client = context;

	return client->cancelled(client->context);
}

static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;

	curl_url_get(url, part, &text, 0);
	return text;
}

static bool set_endpoint(struct push_client *client, const struct push_options *options,
			 GError **error)
{
	const char *path = options->protocol->path;
	g_autoptr(CURLU) url = curl_url();
	bool valid =
		curl_url_set(url, CURLUPART_URL, options->url, CURLU_DISALLOW_USER) == CURLUE_OK;
	g_autofree char *scheme = url_part(url, CURLUPART_SCHEME);
	g_autofree char *host = url_part(url, CURLUPART_HOST);
	bool plain = g_strcmp0(scheme, "http") == 0;

	if (!valid || strpbrk(options->url, "?#") || (!plain && g_strcmp0(scheme, "https") != 0))
		return error_usage(error,
				   "%s needs a URL such as %s, with no query; a password goes in "
				   "--push-credentials",
				   options->protocol->option, options->protocol->example_url);
	if (plain && options->credentials_path && !host_is_loopback(host))
		return error_usage(error,
				   "--push-credentials would cross the network in the clear; "
				   "use an https:// URL");
	/* A proxy from the environment would take this, and the credentials, off the machine. */
	if (host_is_loopback(host))
		curl_easy_setopt(client->curl, CURLOPT_PROXY, "");

	g_autoptr(GString) endpoint = g_string_new(options->url);

	while (g_str_has_suffix(endpoint->str, "/"))
		g_string_truncate(endpoint, endpoint->len - 1);
	client->endpoint =
		g_strconcat(endpoint->str, g_str_has_suffix(endpoint->str, path) ? "" : path, NULL);
	return true;
}

static void add_header(struct push_client *client, const char *start, const char *value)
{
	g_autofree char *header = g_strconcat(start, value, NULL);

	client->headers = curl_slist_append(client->headers, header);
}

static bool set_identity(struct push_client *client, const struct push_options *options,
			 GError **error)
{
	if (options->tenant &&
	    !g_regex_match_simple("^[\\w!.*'()-]{1,150}\\z", options->tenant, G_REGEX_RAW, 0))
		return error_usage(error,
				   "--push-tenant takes up to 150 letters, digits and !_.*'()-");
	if (options->tenant)
		add_header(client, "X-Scope-OrgID: ", options->tenant);
	if (options->authority_path && access(options->authority_path, R_OK) != 0)
		return error_errno(error, "--push-ca: cannot read %s", options->authority_path);
	if (options->authority_path)
		curl_easy_setopt(client->curl, CURLOPT_CAINFO, options->authority_path);
	if (!options->credentials_path)
		return true;

	g_autofree char *secret =
		secret_read("--push-credentials", options->credentials_path, error);
	g_autofree char *encoded =
		secret ? g_base64_encode((const guchar *)secret, strlen(secret)) : NULL;

	if (secret && strchr(secret, ':'))
		add_header(client, "Authorization: Basic ", encoded);
	else if (secret)
		add_header(client, "Authorization: Bearer ", secret);
	return secret;
}

struct push_client *push_client_create(const struct push_options *options,
				       bool (*cancelled)(void *context), void *context,
				       GError **error)
{
	g_autoptr(push_client) client = g_new0(struct push_client, 1);
	CURL *curl = client->curl = curl_easy_init();

	client->cancelled = cancelled;
	client->context = context;
	client->body = g_string_new(NULL);
	client->text = g_string_new(NULL);
	add_header(client, "Content-Type: ", options->protocol->content_type);
	if (options->protocol->content_encoding)
		add_header(client, "Content-Encoding: ", options->protocol->content_encoding);
	add_header(client, "Expect:", "");
	if (!set_endpoint(client, options, error) || !set_identity(client, options, error))
		return NULL;
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "hotmap/" HOTMAP_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_cancelled);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	return g_steal_pointer(&client);
}

void push_client_destroy(struct push_client *client)
{
	curl_easy_cleanup(client->curl);
	curl_slist_free_all(client->headers);
	g_string_free(client->body, true);
	g_string_free(client->text, true);
	g_free(client->endpoint);
	g_free(client);
}

const char *push_client_endpoint(const struct push_client *client)
{
	return client->endpoint;
}

struct push_answer push_client_post(struct push_client *client, const char *query, GBytes *body)
{
	g_autofree char *url = g_strjoin("?", client->endpoint, query, NULL);
	curl_off_t retry_after = 0;
	long status = 0;

	client->failure[0] = '\0';
	g_string_truncate(client->body, 0);
	curl_easy_setopt(client->curl, CURLOPT_URL, url);
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(body));
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, g_bytes_get_data(body, NULL));
	if (curl_easy_perform(client->curl) != CURLE_OK)
		return (struct push_answer){ 0, client->body,
					     g_string_assign(client->text, client->failure) };
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &retry_after);

	g_autofree char *start = g_strndup(client->body->str, TEXT_BYTES);

	return (struct push_answer){ status, client->body,
				     g_string_assign(client->text, g_strstrip(start)),
				     retry_after };
}
