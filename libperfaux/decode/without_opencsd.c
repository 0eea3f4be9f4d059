// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Stands in for the OpenCSD back end in a build with OPENCSD=0. */
#include "decode/backend.h"

int opencsd_new(struct backend **backend, struct flow *flow,
		const struct perfaux_unit *unit, struct perfaux_error *err)
{
	(void)backend;
	(void)flow;
	(void)unit;
	return fail(err, -EOPNOTSUPP,
		    "this needs OpenCSD, and libperfaux was built without it");
}
