#include "input/trace/sideband.h"

#include "base/quantity.h"

/* perf describes a trace before all else. */
#define MOST_EARLY_BYTES (64 * KIB)
#define FAILURE "cannot keep what its trace needs in a temporary file"

void sideband_init(struct sideband *sideband)
{
	*sideband = (struct sideband){ g_byte_array_new() };
}

void sideband_deinit(struct sideband *sideband)
{
	g_byte_array_unref(sideband->early);
	g_clear_pointer(&sideband->file, fclose);
}

bool sideband_keep_all(struct sideband *sideband, GError **error)
{
	sideband->file = tmpfile();
	if (!sideband->file)
		return error_errno(error, FAILURE);
	if (sideband->early->len)
		fwrite(sideband->early->data, sideband->early->len, 1, sideband->file);
	return true;
}

bool sideband_is_kept(const struct sideband *sideband)
{
	return sideband->file || sideband->early->len < MOST_EARLY_BYTES;
}

static void append(struct sideband *sideband, const void *bytes, size_t size)
{
	if (sideband->file)
		fwrite(bytes, 1, size, sideband->file);
	else
		g_byte_array_append(sideband->early, bytes, size);
}

void sideband_add(struct sideband *sideband, const struct sideband_head *head, const void *body)
{
	append(sideband, head, sizeof(*head));
	append(sideband, body, head->size);
}

bool sideband_rewind(struct sideband *sideband, GError **error)
{
	return (fflush(sideband->file) == 0 && !ferror(sideband->file) &&
		fseeko(sideband->file, 0, SEEK_SET) == 0) ||
	       error_errno(error, FAILURE);
}

bool sideband_next(struct sideband *sideband, struct sideband_record *record)
{
	return fread(&record->head, sizeof(record->head), 1, sideband->file) == 1 &&
	       fread(record->body, 1, record->head.size, sideband->file) == record->head.size;
}

void sideband_peek(struct sideband *sideband, unsigned int count,
		   bool (*visit)(const struct sideband_record *record, void *context),
		   void *context)
{
	g_autofree struct sideband_record *record = g_new(struct sideband_record, 1);
	off_t place = ftello(sideband->file);

	while (count-- && sideband_next(sideband, record) && visit(record, context))
		continue;
	fseeko(sideband->file, place, SEEK_SET);
}
