/* The process's record of tickets: which are in flight, and how the rest ended. It outlives every
 * context. Only failures need room: every one is remembered, and the latest keep their causes. */
#ifndef GF_TICKET_TABLE_H
#define GF_TICKET_TABLE_H

#include "object/op.h"

/* Both run under the operation's context's lock. Settling sets its status. */
ferry_status gf_ticket_table_admit(gf_op *op);
void gf_ticket_table_settle(gf_op *op, const char *cause);

/* Changes the route of an operation in flight, which other threads may be describing. */
void gf_ticket_table_reroute(gf_op *op, ferry_route route, const char *reason);

/* The ticket's status, with ferry_last_error() set for a failure. While that is FERRY_PENDING,
 * `*op` is a new reference to its operation, and otherwise NULL. */
ferry_status gf_ticket_table_find(ferry_ticket ticket, gf_op **op);

/* The first notes that the user has been given the ticket's failure. The second tells whether that
 * has happened for `root`, or for any operation that failed because of it. */
void gf_ticket_table_mark_reported(ferry_ticket ticket);
bool gf_ticket_table_was_reported(ferry_ticket root);

/* The root of a ticket's failure, or 0 if that has been reported. */
ferry_ticket gf_ticket_table_unreported_root(ferry_ticket ticket);

ferry_status gf_ticket_table_describe(ferry_ticket ticket, ferry_ticket_info *info);

bool gf_ticket_table_issued(ferry_ticket ticket);
unsigned gf_ticket_table_context_id(ferry_ticket ticket);

#endif
