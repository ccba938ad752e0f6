#include "output/picture/html.h"

#include "output/picture/html_data.h"

static const char script[] = {
#include "web/page.js.bytes"
	0
};

static const char style[] = {
#include "web/page.css.bytes"
	0
};

static const char body[] = {
#include "web/page.html.bytes"
	0
};

char *html_digest(const char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* Only our own script and style apply, and nothing can be fetched or sent. */
char *html_security_policy(void)
{
	g_autofree char *script_digest = html_digest(script);
	g_autofree char *style_digest = html_digest(style);

	return g_strdup_printf("default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; "
			       "img-src data:; base-uri 'none'; form-action 'none'",
			       script_digest, style_digest);
}

void html_write_head(const char *title, const char *policy, const char *css, FILE *stream)
{
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>%s</title>\n<link rel=\"icon\" href=\"data:,\">\n"
		"<style>%s</style>\n</head>\n<body>\n",
		policy, title, css);
}

void html_begin(FILE *stream)
{
	g_autofree char *policy = html_security_policy();

	html_write_head("hotmap", policy, style, stream);
	fputs(body, stream);
}

void html_add_profile(const struct profile *profile, const struct view *view, FILE *stream)
{
	fputs("<script type=\"application/json\" class=\"profile\">", stream);
	html_data_write(profile, view, stream);
	fputs("</script>\n", stream);
}

void html_end(json_object *agent, FILE *stream)
{
	if (agent) {
		fputs("<script type=\"application/json\" id=\"agent\">{", stream);
		html_write_members(agent, stream);
		fputs("</script>\n", stream);
	}
	fprintf(stream, "<script type=\"module\">%s</script>\n</body>\n</html>\n", script);
}

bool html_write(const struct profile *profile, const struct view *view, FILE *stream,
		GError **error)
{
	html_begin(stream);
	html_add_profile(profile, view, stream);
	html_end(NULL, stream);
	return true;
}
