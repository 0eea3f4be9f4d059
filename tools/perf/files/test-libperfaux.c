// SPDX-License-Identifier: GPL-2.0
#include <perfaux.h>

int main(void)
{
	return !perfaux_version();
}
