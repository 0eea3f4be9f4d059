// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>
#include "buffers/units.h"

struct reason reason_for_no_unit(const struct cpu_unit *unit, uint32_t cpu)
{
	struct reason reason = {
		.status = PERFAUX_UNSUPPORTED,
		.detail = "the recording describes no trace unit for the CPU",
	};

	if (unit)
		reason.detail = unit->refusal;
	else if (cpu == PERFAUX_NONE)
		reason.detail =
			"the CPUs' trace units differ: record with --sample-cpu";
	return reason;
}

/*
 * How good @unit's right to its ID is, in trace that @publisher's sink collected; 0 for
 * none. An ID is unique only within a sink. One that the kernel has not announced is
 * the recorder's guess, perhaps for a CPU that never traced.
 */
static int right_to_id(const struct cpu_unit *unit,
		       const struct cpu_unit *publisher)
{
	bool same_sink = publisher && publisher->sink == unit->sink;

	if (!unit->trace.format ||
	    (publisher && publisher->sink && unit->sink && !same_sink))
		return 0;
	return 1 + unit->started + 2 * (unit == publisher) +
	       4 * unit->id_announced + 2 * (unit->id_announced && same_sink);
}

static void choose_units(const struct fragment *fragment, const struct env *env,
			 struct fragment_parts *out)
{
	const struct cpu_unit *publisher = fragment->cpu == PERFAUX_NONE ?
						   NULL :
						   env_unit(env, fragment->cpu);

	vec_for_each(unit, &env->units) {
		uint32_t id = unit->trace.id % NR_UNIT_IDS;
		const struct cpu_unit *rival = out->units[id];

		if (right_to_id(unit, publisher) >
		    (rival ? right_to_id(rival, publisher) : 0)) {
			out->units[id] = unit;
			out->parts[id].unit = &unit->trace;
		}
	}
}

int fragment_split(struct fragment *fragment, const struct env *env,
		   struct fragment_parts *out, struct byte_account *dropped)
{
	const struct cpu_unit *unit = env_unit(env, fragment->cpu);
	struct unit_bytes *only = out->parts;
	int ret = 0;

	out->count = 0;
	if (unit && !unit->trace.format) {
		byte_account_add(dropped, reason_for_no_unit(unit, unit->cpu),
				 fragment->size);
	} else if (fragment->traits.interleaved) {
		memset(out, 0, sizeof(*out));
		out->count = NR_UNIT_IDS;
		choose_units(fragment, env, out);
		ret = env->format->split(fragment->bytes, fragment->size,
					 out->parts, dropped);
	} else if (!unit) {
		byte_account_add(dropped,
				 reason_for_no_unit(NULL, fragment->cpu),
				 fragment->size);
	} else {
		*only = (struct unit_bytes){ .unit = &unit->trace };
		only->bytes.at = fragment->bytes;
		only->bytes.len = only->bytes.cap = fragment->size;
		out->units[out->count++] = unit;
		fragment->bytes = NULL;
	}
	out->nr_writers = 0;
	for (size_t i = 0; i < out->count; i++)
		out->nr_writers += !!out->parts[i].bytes.len;
	free(fragment->bytes);
	fragment->bytes = NULL;
	return ret;
}
