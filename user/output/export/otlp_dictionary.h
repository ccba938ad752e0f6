/* The tables that all profiles of an OTLP request share. Equal entries are kept once. */
#pragma once

#include <stdio.h>

#include "profile/otlp/attributes.h"

struct otlp_dictionary;

struct otlp_dictionary *otlp_dictionary_create(void);
/* Writes it as the request's field, and frees it. */
void otlp_dictionary_finish(struct otlp_dictionary *dictionary, FILE *stream);

void otlp_write_message(const ProtobufCMessage *message, FILE *stream);
/* The text, or the number if that is NULL. It borrows the text. */
Otlp__Value otlp_value(const char *text, uint64_t number);

/* Each adds the thing if it is new, and returns its index; NULL gives 0. */
int32_t otlp_dictionary_string(struct otlp_dictionary *dictionary, const char *text);
int32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary, const struct stack *stack);

/* The indexes of the attributes of one thing. */
struct otlp_attributes {
	struct otlp_dictionary *dictionary;
	GArray *indexes; /* int32_t; they are appended */
};

void otlp_attributes_add(const struct otlp_attributes *attributes, const char *key,
			 Otlp__Value value);
/* These add nothing for NULL or 0. */
void otlp_attributes_add_text(const struct otlp_attributes *attributes, const char *key,
			      const char *text);
void otlp_attributes_add_number(const struct otlp_attributes *attributes, const char *key,
				uint64_t number);
