/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */

/*
 * WITH() is a part of the scenario and BROKEN() a planted bug, both chosen in
 * cases.ini. spec/run numbers the names in switches.h and passes a case's
 * numbers in the environment, so that one compiled verifier runs every case.
 */
#include "switches.h"

int scenario;
byte variant;

#define WITH(name)	(scenario & WITH_##name)
#define BROKEN(name)	(variant == VARIANT_##name)

#define read_switches()							\
	c_code {							\
		now.scenario = atoi(getenv("SCENARIO"));		\
		now.variant = atoi(getenv("VARIANT"));			\
	}

#define say(text)							\
	printf("@%d %d %d %d %d|", _pid, gate, tracing, sink_on, handle);\
	printf(text); printf("\n")

#define violated(text)							\
	printf("!"); printf(text); printf("\n"); assert(false)

/* One shared access. An interrupt can come before it or after it. */
#define STEP(text, effect)	d_step { effect; say(text) }

/* The same, on the hardware or the context, which need an owner. */
#define TOUCH(text, effect)	d_step { touch(); effect; say(text) }

#define IF(cond, effect)	if :: (cond) -> effect :: else fi

/* An assertion at this point, and one that holds in every state. */
#define CHECK(cond, text)	IF(!(cond), violated(text))
#define ALWAYS(cond, text)	:: d_step { !(cond) -> violated(text) }

/* Something that the correct model must be able to do. */
#define EXAMPLE(name, cond)	CHECK(!(variant == VARIANT_##name && (cond)), #name)
