/* The agent's HTTP server: who may ask, and how much. Each connection has its own thread. */
#pragma once

#include "agent/routes.h"

struct server;

/* Binds now. An address other than loopback is refused without a token_path. */
struct server *server_create(const char *address, const char *token_path, GError **error);
bool server_start(struct server *server, struct routes *routes, GError **error);
/* Waits for the answers that are being made. */
void server_destroy(struct server *server);
