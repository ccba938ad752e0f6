#include "agent/server.h"

#include <microhttpd.h>

#include "agent/address.h"
#include "agent/secret.h"
#include "base/notice.h"
#include "output/picture/html.h"

#define MAX_CONNECTIONS 256
#define MAX_REQUEST_BYTES 16384
#define SILENT_SECONDS 10
#define BEARER "Bearer "
#define BASIC "Basic "

struct server {
	int fd;
	bool on_loopback;
	char *token;
	char *page_policy;
	struct routes *routes;
	struct MHD_Daemon *daemon;
};

struct server *server_create(const char *address, const char *token_path, GError **error)
{
	if (!address_check(address, error))
		return NULL;

	struct server *server = g_new0(struct server, 1);

	server->fd = -1;
	server->on_loopback = host_is_loopback(address);
	server->page_policy = html_security_policy();
	if (token_path)
		server->token = secret_read("--token-file", token_path, error);
	else if (!server->on_loopback)
		error_usage(error,
			    "--listen %s is not a loopback address, and profiles reveal what "
			    "runs here; give --token-file, or listen on 127.0.0.1:PORT",
			    address);
	if (server->token || (!token_path && server->on_loopback))
		server->fd = address_listen(address, error);
	if (server->fd < 0)
		g_clear_pointer(&server, server_destroy);
	return server;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);

	return value ? value : "";
}

static const char *argument(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result find_unknown(void *found, enum MHD_ValueKind kind, const char *name,
				    const char *value)
{
	if (*name && !routes_take_argument(name))
		*(const char **)found = name;
	return MHD_YES;
}

/* A browser can send no bearer token, but asks its user for a password. Any name will do. */
static bool has_token_as_password(const struct server *server, const char *encoded)
{
	gsize size;
	g_autofree guchar *decoded = g_base64_decode(encoded, &size);
	g_autofree char *pair = g_strndup((const char *)decoded, size);
	const char *colon = pair ? strchr(pair, ':') : NULL;

	return colon && strlen(pair) == size && secret_matches(server->token, colon + 1);
}

static bool has_token(const struct server *server, struct MHD_Connection *connection)
{
	const char *offered = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);

	if (g_ascii_strncasecmp(offered, BASIC, strlen(BASIC)) == 0)
		return has_token_as_password(server, offered + strlen(BASIC));
	return g_ascii_strncasecmp(offered, BEARER, strlen(BEARER)) == 0 &&
	       secret_matches(server->token, offered + strlen(BEARER));
}

static struct reply decide(struct server *server, struct MHD_Connection *connection,
			   const char *path, const char *method)
{
	/* A web page can reach loopback under a name of its own, by DNS rebinding. */
	if (server->on_loopback && !host_is_loopback(header(connection, MHD_HTTP_HEADER_HOST)))
		return reply_text(MHD_HTTP_FORBIDDEN,
				  "the Host header must be localhost or a loopback address");
	if (server->token && strcmp(path, "/healthz") != 0 && !has_token(server, connection))
		return reply_text(MHD_HTTP_UNAUTHORIZED,
				  "send the header 'Authorization: Bearer TOKEN'; in a browser, "
				  "give the token as the password, with any name");
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply_text(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is answered");

	struct request request = { path, argument, connection,
				   .wants_html = strstr(header(connection, MHD_HTTP_HEADER_ACCEPT),
							"text/html") };

	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, find_unknown,
				  &request.unknown_argument);
	return routes_answer(server->routes, &request);
}

/* It answers at the end of the headers, so a body is never read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **request_state)
{
	struct server *server = context;
	struct reply reply = decide(server, connection, path, method);
	struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
		g_bytes_get_size(reply.body), (void *)g_bytes_get_data(reply.body, NULL),
		(MHD_ContentReaderFreeCallback)g_bytes_unref, reply.body);

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY,
				server->page_policy);
	if (reply.status == MHD_HTTP_UNAUTHORIZED) {
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
					BASIC "realm=\"hotmap\", charset=\"UTF-8\"");
	}
	if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result queued = MHD_queue_response(connection, reply.status, response);

	MHD_destroy_response(response);
	return queued;
}

bool server_start(struct server *server, struct routes *routes, GError **error)
{
	g_autofree char *address = address_of_socket(server->fd);

	server->routes = routes;
	server->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, server->fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)MAX_REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, SILENT_SECONDS,
		MHD_OPTION_END);
	if (!server->daemon)
		return error_errno(error, "cannot serve on %s", address);
	server->fd = -1;
	notice("serving http://%s/", address);
	return true;
}

void server_destroy(struct server *server)
{
	g_clear_pointer(&server->daemon, MHD_stop_daemon);
	close_fd(&server->fd);
	g_free(server->page_policy);
	g_free(server->token);
	g_free(server);
}
