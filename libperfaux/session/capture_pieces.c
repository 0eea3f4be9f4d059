// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Collects the pieces of a capture's trace until its sample comes. */
#include "buffers/buffer.h"
#include "session/session.h"

#define MAX_HELD (4ULL << 30)

static int add_bytes(struct perfaux *pa, const struct record *record,
		     struct perfaux_error *err)
{
	struct captures *captures = &pa->captures;
	struct buffer *buffer;

	if (captures->held + record->trace.size > MAX_HELD)
		return fail(
			err, -EFBIG,
			"over %llu MiB of captured trace waits for its samples",
			MAX_HELD >> 20);
	buffer = table_need(&captures->buffers, record->tid, sizeof(*buffer));
	if (!buffer)
		return fail_nomem(err);
	captures->held -= buffer->held;
	if (buffer_add(buffer, &record->trace, &pa->dropped))
		return fail_nomem(err);
	captures->held += buffer->held;
	return 0;
}

/* A piece that lacks bytes is kept empty, so that no older one passes for the last. */
static int add_piece(struct perfaux *pa, const struct record *record)
{
	const struct reason stray = { .status = PERFAUX_NOT_DECODED,
				      .detail = "no AUX record published it" };
	const struct trace_format *format = pa->source->env.format;
	struct captures *captures = &pa->captures;
	struct buffer *buffer = table_get(&captures->buffers, record->tid);
	uint64_t start = record->aux.offset;
	uint64_t end = start + min_u64(record->aux.size, ~start - 7);
	struct fragment piece = { .buffer_tid = record->tid,
				  .pid = record->pid,
				  .tid = record->tid,
				  .cpu = record->cpu,
				  .one_task = true };

	if (!vec_reserve(&captures->pieces, captures->pieces.len + 1))
		return -ENOMEM;
	if (buffer) {
		captures->held -= buffer->held;
		buffer_drop(buffer, start, format, stray, &pa->dropped);
		if (buffer->first && buffer_start(buffer) == start &&
		    !(piece.bytes = buffer_take(buffer, end, &piece.size)))
			return -ENOMEM;
		buffer_drop(buffer, (end + 7) / 8 * 8, format, stray,
			    &pa->dropped);
		captures->held += buffer->held + piece.size;
		if (!buffer->first)
			buffer_free(
				table_remove(&captures->buffers, record->tid));
	}
	piece.traits.lost_end = piece.size != record->aux.size;
	captures->pieces.at[captures->pieces.len++] = piece;
	return 0;
}

int captures_update(struct perfaux *pa, const struct record *record,
		    struct perfaux_error *err)
{
	if (record->type == PERF_RECORD_AUXTRACE)
		return add_bytes(pa, record, err);
	if (record->type == PERF_RECORD_AUX && add_piece(pa, record))
		return fail_nomem(err);
	return 0;
}

void captures_drop_pieces(struct captures *captures)
{
	vec_for_each(piece, &captures->pieces) {
		captures->held -= piece->size;
		free(piece->bytes);
	}
	captures->pieces.len = 0;
}

void captures_free(struct captures *captures)
{
	captures_drop_pieces(captures);
	vec_free(&captures->pieces);
	table_for_each(slot, &captures->buffers)
		buffer_free(slot->value);
	table_free(&captures->buffers);
}
