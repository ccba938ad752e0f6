/* The terminal, through ncurses. It is put back as it was on any exit but SIGKILL. */
#pragma once

#include "top/screen.h"

struct terminal;

/* Takes over the terminal on standard input and output. There can be only one. */
struct terminal *terminal_open(GError **error);
void terminal_close(struct terminal *terminal);
DEFINE_AUTOPTR(terminal, terminal_close)

/* Readable when a key was pressed. */
int terminal_fd(const struct terminal *terminal);
/* The next key, or false if none is waiting. A resize comes as the key 0. */
bool terminal_read_key(struct terminal *terminal, uint32_t *key);
/* After Ctrl-C, SIGTERM or a hang-up. These interrupt a poll. */
bool terminal_wants_stop(const struct terminal *terminal);
void terminal_draw(struct terminal *terminal, struct browser *browser);

/*
 * Points those of the standard descriptors that are terminals at /dev/null, or back, so that a
 * command that starts meanwhile can neither take keys nor write over the view.
 */
bool terminal_hide(struct terminal *terminal, bool hidden, GError **error);
