# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

# MUTANTS='NAME...' runs only those.
SLOW_SUITES += mutants
mutants: selftest-programs vm-build
	$(RUN_TESTS) 'set -f; tools/mutants/mutants $(MUTANTS)'

# A change to the series must not leave a mutant behind.
LINTS += lint-mutants
lint-mutants:
	$(call say,LINT,mutants)
	$(Q)tools/mutants/mutants --diff >/dev/null
