// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "window/dated_code.h"

struct space *dated_space(const struct tasks *tasks,
			  const struct moment *moment)
{
	struct space *now = tasks_space(tasks, moment->pid);

	if (moment->exact)
		return space_at(now, moment->time);
	return now && now->born > moment->time ? NULL : now;
}

int dated_code_lookup(struct code_finder *finder, const struct tasks *tasks,
		      const struct moment *moment,
		      const struct perfaux_context *context, uint64_t addr,
		      struct perfaux_code *code, struct reason *why)
{
	const struct space *now = tasks->kernel, *then = now;
	const struct mapping *map;
	bool in_doubt;

	if (!is_kernel(addr)) {
		now = tasks_space(tasks, moment->pid);
		then = dated_space(tasks, moment);
	}
	/* Only the thread's own changes are bound to fall between its timestamps. */
	map = space_find(now, addr);
	in_doubt = (now && !then) ||
		   (map && map->since > moment->time &&
		    (!moment->exact || map->tid != moment->tid || now == then));
	if (!in_doubt && code_lookup(finder, space_find(then, addr), context,
				     moment->pid, addr, code))
		return 1;
	*why = code_explain(in_doubt ? now : then, tasks->kernel, addr);
	return 0;
}
