/* Flat records with named columns, written one by one as CSV or as the objects of a JSON array. */
#pragma once

#include <json.h>
#include <stdint.h>
#include <stdio.h>

#include "analysis/rows.h"
#include "output/common/writer.h"

enum records_form {
	RECORDS_CSV,
	RECORDS_CSV_HEADER, /* the names instead of the values; the next record is RECORDS_CSV */
	RECORDS_JSON,	    /* each on a line of its own */
	RECORDS_JSON_LINE,  /* all on one line */
};

struct records {
	FILE *stream;
	enum records_form form;
	const char *time; /* if set, each CSV record starts with it */
	size_t count;
	size_t column;
};

/* NULL is an empty cell, or null. */
void records_text(struct records *records, const char *name, const char *text);
/* `number` is valid in both forms as it is. */
void records_number(struct records *records, const char *name, const char *number);
void records_count(struct records *records, const char *name, uint64_t count);
/* An empty cell, or null, if the whole is 0. */
void records_ratio(struct records *records, const char *name, double part, double whole);
void records_end(struct records *records);

/* The rows that CSV and JSON hold; docs/outputs.md has their columns. */
void records_write_rows(struct records *records, const struct profile *profile,
			const struct view *view);

/* Writes the value without line breaks, and frees it. */
void json_print(json_object *value, FILE *stream);
/* NULL gives null. */
json_object *json_text(const char *text);
