// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kselftest.h"

static unsigned int results, failures;

void tap_result(bool passed)
{
	failures += !passed;
	printf("%s %u ", passed ? "ok" : "not ok", ++results);
}

void ksft_finished(void)
{
	exit(failures ? KSFT_FAIL : KSFT_PASS);
}
